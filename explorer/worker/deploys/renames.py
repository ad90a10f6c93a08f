"""Which of the user's renames apply in which subgraph, and what they make of stored objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..conventions import END, node_names
from ..errors import Refused
from ..graphs.likely import field_names
from ..graphs.loading import Graph
from ..graphs.tool_agents import all_subgraphs
from ..protocol import Rename
from ..saving.content import with_objects
from ..saving.serializers import data_class


@dataclass
class Level:
    """The renames in one graph or subgraph. A node that becomes END, or a key that becomes None, is dropped."""

    graph: Graph | None
    nodes: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str | None] = field(default_factory=dict)


class Renames:
    def __init__(self, graph: Graph, given: Sequence[Rename], removed: list[str]) -> None:
        """`removed` are keys. Like a node, a key may follow the names of its subgraphs, as in `review/note`."""
        self._graphs = [graph, *(inner for _, inner in all_subgraphs(graph))]
        self._nodes = {each.old: each.new for each in given if each.kind == "node"}
        self._keys: dict[str, str | None] = {each.old: each.new for each in given if each.kind == "key"}
        self._keys |= dict.fromkeys(removed)
        self._classes = {each.old: each.new for each in given if each.kind == "class"}
        self.applied: dict[tuple[str, str], str | None] = {}
        """The new name, by the kind and the old name, of all that the thread turned out to hold."""
        self.lingering: set[tuple[str, str]] = set()
        """The old names that the thread still lists, but that hold nothing."""

    @property
    def moves_tasks(self) -> bool:
        return bool(self._nodes)

    def unknown_targets(self, kind: str) -> list[str]:
        """The new names that no graph has."""
        given = self._nodes if kind == "node" else self._keys
        wanted = [new for old, new in given.items() if new not in (None, END) and (kind, old) not in self.applied]
        return [str(new) for new in wanted if not any(new in _names(graph, kind) for graph in self._graphs)]

    def at(self, ns: str, graph: Graph | None) -> Level:
        if graph is None:
            return Level(None)
        within = "/".join(node_names(ns))
        return Level(
            graph, self._choose("node", self._nodes, within, graph), self._choose("key", self._keys, within, graph)
        )

    def _choose(self, kind: str, given: dict[str, Any], within: str, graph: Graph) -> dict[str, Any]:
        """A bare name counts where it is gone. Only if it is gone nowhere does it count where both names exist."""
        chosen, names = {}, _names(graph, kind)
        for old, new in given.items():
            scope, _, name = old.rpartition("/")
            if new not in (None, END) and new not in names:
                continue
            if within and scope == within:
                chosen[name] = new
            elif old not in names or (new is not None and not self._is_gone_somewhere(kind, old, new)):
                chosen.setdefault(old, new)
        return chosen

    def _is_gone_somewhere(self, kind: str, old: str, new: str) -> bool:
        every = (_names(graph, kind) for graph in self._graphs)
        return new != END and any(new in names and old not in names for names in every)

    def note(self, kind: str, old: str, new: str | None, ns: str, *, matters: bool = True) -> None:
        scoped = "/".join((*node_names(ns), old))
        given = kind, scoped if scoped in (self._nodes if kind == "node" else self._keys) else old
        if matters:
            self.applied[given] = new
        else:
            self.lingering.add(given)

    def in_objects(self, value: Any) -> Any:
        """The value with its classes renamed, and the fields that their classes have lost."""
        return with_objects(value, self._object) if self._classes or self._keys else value

    def _object(self, module: str, name: str, fields: Any) -> tuple[str, str, Any]:
        old = f"{module}.{name}"
        if new := self._classes.get(old) or (module in self._classes and f"{self._classes[module]}.{name}"):
            module, _, name = new.rpartition(".")
            if not data_class(module, name):
                raise Refused(f"{new} is not a data class that the graph's code imports.", kind="BadInput")
            self.applied["class", old] = new
        if isinstance(fields, dict) and fields.keys() & self._keys.keys():
            known = field_names(data_class(module, name))
            lost = {key: to for key, to in self._keys.items() if key in fields and known and key not in known}
            lost = {key: to for key, to in lost.items() if to is None or (to in known and to not in fields)}
            self.applied |= {("key", key): to for key, to in lost.items()}
            fields = renamed_keys(fields, lost)
        return module, name, fields


def renamed_keys(entries: dict[Any, Any], names: dict[str, str | None]) -> dict[Any, Any]:
    return {names.get(key, key): value for key, value in entries.items() if names.get(key, key) is not None}


def _names(graph: Graph, kind: str) -> Any:
    return graph.nodes if kind == "node" else graph.channels
