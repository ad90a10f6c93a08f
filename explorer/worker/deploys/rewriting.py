"""Rewrites one stored checkpoint and its rows, as today's graph would have stored them. No object is rebuilt."""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple

from ..conventions import EDGE_TO, END, ERROR_HANDLED, JOIN, NO_WRITES, SENDS, START, join_ends
from ..errors import Refused
from ..saving.content import content, sends_in, with_objects
from .renames import Level, Renames, renamed_keys
from .task_moves import Row


class Rewriting:
    def __init__(self, saved: CheckpointTuple, ns: str, level: Level, renames: Renames) -> None:
        self._saved, self._ns, self._level, self._renames = saved, ns, level, renames
        self._today = level.graph.channels if level.graph else {}

    def node(self, name: str) -> str:
        return self._level.nodes.get(name, name)

    def channel(self, name: str) -> str | None:
        """None for one that is dropped."""
        if name.startswith(EDGE_TO):
            node = self.node(name.removeprefix(EDGE_TO))
            return None if node == END else EDGE_TO + node
        return self._join(name) if name.startswith(JOIN) else self._level.keys.get(name, name)

    def _join(self, name: str) -> str | None:
        """Today's join into the same node, or the plain edge that has taken its place."""
        if not set(join_ends(name)) & self._level.nodes.keys():
            return name
        *sources, target = map(self.node, join_ends(name))
        joins = [each for each in self._today if each.startswith(JOIN) and join_ends(each)[-1] == target]
        equal = [each for each in joins if set(join_ends(each)[:-1]) == set(sources) - {END}]
        if len(equal or joins) > 1:
            raise Refused(
                f"Several joins lead to {target!r}, and none is that of {', '.join(sources)}.", kind="BadInput"
            )
        return next(iter(equal or joins), None if target == END else EDGE_TO + target)

    def checkpoint(self, next_version: Callable[[Any], Any], dropped: set[str]) -> Any:
        """The `dropped` keys lose their values."""
        old = self._saved.checkpoint
        stored, versions = old["channel_values"], old["channel_versions"]
        # Postgres finds a value by its channel and version, so a changed one needs a new version.
        fresh = next_version(max(versions.values(), default=None))
        values, new_versions, origins = {}, {}, dict[str, str]()
        for name in sorted(dict.fromkeys([*versions, *stored]), key=self._holds):  # one with a value wins
            new = self.channel(name)
            self._note(name)
            if new is None or name in dropped:
                continue
            if new in origins and self._holds(origins[new]) and new in self._level.keys.values():
                raise Refused(
                    f"Both {origins[new]!r} and {name!r} have a value, and one would be lost.", kind="BadInput"
                )
            origins[new], is_changed = name, new != name
            if name in stored and self._stays_set(name, new):
                values[new] = self._value(name, new, stored[name])
                is_changed = is_changed or values[new] is not stored[name]
            if name in versions:
                new_versions[new] = fresh if is_changed else versions[name]
        seen: dict[str, Any] = {}
        for node, channels in old["versions_seen"].items():
            for new, name in origins.items() if self.node(node) != END else ():
                if name in channels:
                    is_current = channels[name] == versions.get(name)
                    seen.setdefault(self.node(node), {})[new] = new_versions[new] if is_current else channels[name]
        changed = {"channel_values": values, "channel_versions": new_versions, "versions_seen": seen}
        return {**old, **changed, "updated_channels": None}

    def metadata(self) -> Any:
        metadata: Any = dict(self._saved.metadata)
        if counters := metadata.get(key := "counters_since_delta_snapshot"):
            metadata[key] = renamed_keys(counters, self._level.keys)
        return metadata

    def rows(self, rows: list[Row]) -> list[Row]:
        return [(task_id, *self._row(channel, value)) for task_id, channel, value in rows]

    def _row(self, channel: str, value: Any) -> tuple[str, Any]:
        self._note(channel, is_held=True)
        new = self.channel(channel)
        if channel == SENDS:
            value = next(iter(self._sends([value])), None)
        if new is None or (channel == SENDS and value is None):
            return NO_WRITES, None  # the task still counts as finished
        if channel.startswith(JOIN) and new.startswith(JOIN):
            return (new, self.node(value)) if self.node(value) in join_ends(new)[:-1] else (NO_WRITES, None)
        if channel.startswith(JOIN):
            return new, None
        return new, self.node(value) if channel == ERROR_HANDLED else self._renames.in_objects(value)

    def _holds(self, name: str) -> bool:
        counters: Any = self._saved.metadata.get("counters_since_delta_snapshot") or {}
        if name not in self._saved.checkpoint["channel_values"]:
            return name in counters and name in self._saved.checkpoint["channel_versions"]
        return not name.startswith(JOIN) or bool(self._arrived(name))

    def _note(self, channel: str, *, is_held: bool = False) -> None:
        """A name that only lingers changes nothing, unless it would keep the thread at a breakpoint."""
        level = self._level
        matters = bool(is_held or self._holds(channel) or (level.graph and level.graph.interrupt_before_nodes))
        if channel in level.keys:
            self._renames.note("key", channel, level.keys[channel], self._ns, matters=matters)
        nodes = join_ends(channel) if channel.startswith(JOIN) else [channel.partition(EDGE_TO)[2]]
        for node in level.nodes.keys() & nodes:
            self._renames.note("node", node, level.nodes[node], self._ns, matters=matters)

    def _arrived(self, join: str) -> set[str]:
        value = content(self._saved.checkpoint["channel_values"][join])
        return set((value[0] if type(value) is list else value).arguments)

    def _stays_set(self, name: str, new: str) -> bool:
        """A join that has become a plain edge makes its node due only if nothing is missing."""
        if not name.startswith(JOIN) or new.startswith(JOIN):
            return True
        arrived = self._arrived(name)
        return bool(arrived) and all(node in arrived or self.node(node) == END for node in join_ends(name)[:-1])

    def _value(self, name: str, new: str, value: Any) -> Any:
        if name == SENDS:
            return self._sends(value) if self._level.graph else self._renames.in_objects(value)
        if name == START:
            return self._input(self._renames.in_objects(value), self._level)
        if not name.startswith((EDGE_TO, JOIN)):
            return self._renames.in_objects(value)
        if not self._level.nodes.keys() & (join_ends(name) if name.startswith(JOIN) else [name.removeprefix(EDGE_TO)]):
            return value
        # A deferred node's channel also says whether the run has nothing else to do.
        is_ready = value[1] if type(value) in (list, tuple) else True
        held = set(map(self.node, self._arrived(name))) & set(join_ends(new)[:-1]) if new.startswith(JOIN) else None
        return [held, is_ready] if hasattr(self._today[new], "finished") else held

    def _sends(self, sends: list[Any]) -> list[Any]:
        kept = []
        for send, node in zip(sends, sends_in(sends), strict=True):
            self._note(EDGE_TO + node, is_held=True)
            if self.node(node) != END:
                kept.append(with_objects(self._renames.in_objects(send), self._send))
        return kept

    def _send(self, module: str, name: str, arguments: Any) -> tuple[str, str, Any]:
        if (module, name) != ("langgraph.types", "Send"):
            return module, name, arguments
        old, given, *rest = arguments
        node, level = self.node(old), self._level
        target = level.graph.nodes.get(node) if level.graph else None
        if target and target.subgraphs:  # the input is that of the subgraph
            level = self._renames.at(f"{self._ns}|{node}", target.subgraphs[0])  # type: ignore[arg-type]
        if isinstance(given, dict) and given.get("__type") == "tool_call_with_context":
            given = {**given, "state": self._input(given.get("state"), level)}
        return module, name, [node, self._input(given, level), *rest]

    def _input(self, given: Any, level: Level) -> Any:
        if not isinstance(given, dict) or not (found := given.keys() & level.keys.keys()):
            return given
        for key in found:
            self._renames.note("key", key, level.keys[key], self._ns)
        return renamed_keys(given, level.keys)
