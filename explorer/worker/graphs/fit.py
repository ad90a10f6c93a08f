"""How a thread and today's graph differ. LangGraph itself would silently run nothing, or drop values."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from langgraph.checkpoint.base import CheckpointTuple, copy_checkpoint

from .. import compat
from ..conventions import EDGE_TO, END, INTERRUPT, JOIN, RETURN, SENDS, START, join_ends, node_names
from ..deploys.task_moves import stored_tasks
from ..errors import Refused, refusing
from ..protocol import Drift
from ..remedies import Advice, Remedy
from ..saving.content import sends_in
from ..saving.handlers import handler_ids
from . import likely
from .channels import is_delta
from .loading import Graph
from .snapshot import Snapshot, read_snapshot
from .thread import LoadedThread

FIRST_STABLE_FORMAT = 3
"""Older checkpoints named other triggers, so today's task ids do not match their rows."""


@dataclass
class Fit:
    snapshot: Snapshot | None
    """None if the graph is foreign and cannot even load the checkpoint."""
    drifts: list[Drift]
    foreign: str | None = None
    """Why this seems to be another graph altogether, and not the thread's own after a change."""
    distance: int = 0
    """How many of the thread's names the graph lacks. Of several graphs, the nearest is the thread's."""

    @property
    def hints(self) -> list[Advice]:
        """The renames that would make a foreign graph fit: all that a small graph has may have been renamed."""
        one_kind = len({drift.kind for drift in self.drifts} & {"node", "key"}) == 1
        return [drift.advice for drift in self.drifts if one_kind and drift.likely]


def compare(thread: LoadedThread, ns: str = "", checkpoint_id: str | None = None, *, results: bool = True) -> Fit:
    """Covers the checkpoint, the subgraphs that have begun below it, and the graphs around it.

    Without `results`, what its tasks have stored does not count, as for an action that runs them again.
    """
    with refusing("the checkpoint cannot be loaded"):
        head = thread.heads.head()
    stored = _Names(thread.graph, head) if head else None
    foreign = stored.foreign() if stored else None
    try:
        start = read_snapshot(thread, ns, checkpoint_id)
    except Refused:
        if stored and foreign:
            return Fit(None, [], foreign)
        raise
    bare = dataclasses.replace(start, saved=start.saved._replace(pending_writes=[]), tasks=[])
    drifts = list(drifts_at(start if results else bare))
    for outer, outer_id in start.saved.metadata.get("parents", {}).items() if ns else ():
        drifts += _Names(*_graph_and_row(read_snapshot(thread, outer, outer_id))).drifts(outer)
    if not start.tasks and start.saved.metadata.get("source") == "input":
        foreign = foreign or "it would not take the stored input"
    if any(drift.kind == "results" and drift.name == START for drift in drifts):
        foreign = foreign or "the stored results belong to none of its tasks"  # as those of the functional API
    distance = sum(drift.kind not in ("state", "required") for drift in drifts)
    distance += len(stored.gone_nodes + stored.gone_keys) if stored else 0
    return Fit(start, [*drifts, *class_drifts(thread)], foreign, distance)


def class_drifts(thread: LoadedThread) -> Iterator[Drift]:
    """Those met in all that has been loaded so far."""
    for (module, name), fields in (thread.serde.gone or {}).items():
        old, new = f"{module}.{name}", likely.class_for(module, name, fields)
        text = f"The thread holds a {old}, which is not a data class that the graph's code imports. "
        text += f"It is likely {new} now." if new else "If it is still there, import it in the graph's module."
        yield Drift("class", old, "breaks", Advice(text, Remedy.RENAME_CLASS, f"{old}={new or 'MODULE.CLASS'}"), new)
    for loss in dict.fromkeys(thread.serde.losses or ()):
        yield Drift("field", loss, "drops", Advice(f"A class has changed: {loss}."))


def stale_channels(graph: Graph, checkpoint: Any) -> list[str]:
    return [name for name in checkpoint["channel_versions"] if name not in graph.channels and name != SENDS]


def _graph_and_row(snapshot: Snapshot) -> tuple[Graph, CheckpointTuple]:
    return snapshot.graph, snapshot.saved


class _Names:
    """The nodes, keys and joins that one checkpoint names, held against its graph's."""

    def __init__(self, graph: Graph, saved: CheckpointTuple) -> None:
        self.graph, self.saved, self.checkpoint = graph, saved, copy_checkpoint(saved.checkpoint)
        compat.migrate_checkpoint(graph, self.checkpoint)
        values, versions = self.checkpoint["channel_values"], self.checkpoint["channel_versions"]
        self.rows = [(channel, value) for _, channel, value in saved.pending_writes or []]
        written = [channel for channel, _ in self.rows]
        counters: Any = saved.metadata.get("counters_since_delta_snapshot") or {}
        self.folded = (counters.keys() & versions.keys()) - values.keys()
        given = values.get(START) if isinstance(values.get(START), dict) else {}
        self.held = {
            *written,
            *self.folded,
            *(name for name in values if not name.startswith(JOIN) or self._arrived(name)),
        }
        """The channels that have a value, or are about to get one."""
        self.channels = list(dict.fromkeys([*versions, *written]))
        sends = sends_in([values.get(SENDS, ()), *(value for channel, value in self.rows if channel == SENDS)])
        self.due = {name.removeprefix(EDGE_TO) for name in self.held if name.startswith(EDGE_TO)} | set(sends)
        self.joins = [name for name in self.channels if name.startswith(JOIN) and name not in graph.channels]
        self.joined = {node for name in self.joins if name in self.held for node in join_ends(name)}
        # A `@task` has an entry too, but an empty one.
        ran = [name for name, seen in self.checkpoint["versions_seen"].items() if seen]
        led_to = [name.removeprefix(EDGE_TO) for name in self.channels if name.startswith(EDGE_TO)]
        self.nodes = {name for name in (*ran, *led_to, *sends) if not name.startswith("__")}
        self.keys = [name for name in self.channels if ":" not in name and not name.startswith("__")]
        self.used = {*self.keys, *(given or ())}
        self.gone_nodes = sorted((self.nodes | self.joined) - graph.nodes.keys())
        self.gone_keys = sorted(set(self.keys) - graph.channels.keys() - self.nodes)

    def _arrived(self, join: str) -> bool:
        value = self.checkpoint["channel_values"][join]
        return bool(value[0] if isinstance(value, list | tuple) and len(value) == 2 else value)

    def foreign(self) -> str | None:
        own = {name for name in self.nodes if "." not in name}  # an agent's middleware comes and goes
        if 2 * len(own & self.graph.nodes.keys()) < len(own):
            return f"it has no node {_listed(self.gone_nodes)}"
        if self.gone_keys and len(self.gone_keys) == len(self.keys):
            return f"its state has no key {_listed(self.gone_keys)}"
        if others := [
            name for name in stale_channels(self.graph, self.checkpoint) if name.startswith("__") and ":" not in name
        ]:
            return f"its state has no key {_listed(others)}"  # such as a functional-API workflow's
        return None

    def drifts(self, ns: str, required: tuple[str, ...] = ()) -> Iterator[Drift]:
        """`required` are the keys that the graph's schema needs, and that have no value."""
        within = "/".join(node_names(ns))
        keys = list(self._keys(within, required))
        yield from self._nodes(within)
        yield from keys
        for name in self.joins:
            *_, target = ends = join_ends(name)
            waits = name in self.held and not set(ends) & set(self.gone_nodes)
            text = f"{_graph(within)} lacks the edge {name!r}" + (", at which the thread waits." if waits else ".")
            advice = Advice(text, Remedy.RENAME_NODE, f"{_scoped(within, target)}={target}")
            yield Drift("edge", name, "breaks" if waits else "none", advice, None, within, self._stalls(name))
        for name in (name for name in required if name not in {drift.likely for drift in keys}):
            text = f"{_graph(within)} now requires the key {name!r}, which the thread lacks."
            yield Drift("required", name, "breaks", Advice(text, Remedy.SET_KEY, _scoped(within, name)), None, within)
        for name in self.folded & self.graph.channels.keys():
            if not is_delta(self.graph.channels[name]):
                text = f"The thread keeps {name!r} in a DeltaChannel, and this graph would read it as empty."
                yield Drift("channel", name, "breaks", Advice(text), None, within)

    def _nodes(self, within: str) -> Iterator[Drift]:
        fresh = [name for name in self.graph.nodes if name not in self.nodes and not name.startswith("__")]
        values = self.checkpoint["channel_values"]
        is_scheduled = {*sends_in([values.get(SENDS, ())]), *(name.removeprefix(EDGE_TO) for name in values)}
        for name in sorted(
            self.gone_nodes, key=lambda name: (likely.lacks_namesake(name, fresh), name not in self.due)
        ):
            is_due, scoped = name in self.due, _scoped(within, name)
            # A finished task's rows may lead to it, too.
            last = likely.last_to_run(self.checkpoint) if name in is_scheduled else sorted(is_scheduled & self.nodes)
            asks = is_due and name in is_scheduled and self._may_have_asked(name)
            possible = likely.nodes_for(name, self.graph, fresh, last if is_due else [], self.joins, asks=asks)
            new = possible[0] if len(possible) == 1 else None
            fresh = [each for each in fresh if each != new]
            why = "is due" if is_due else "a join waits for" if name in self.joined else "the thread has run"
            text = f"{_graph(within)} has no node {name!r}, which {why}."
            if asks and not new:
                text += " Its question is unanswered, and without the node the run goes on unasked."
            advice = Advice(f"{text} It is likely {new!r} now." if new else text, Remedy.RENAME_NODE, f"{scoped}={new}")
            if len(possible) > 1:
                text += f" It may be one of {_listed(possible)} now."
                advice = Advice(text, Remedy.RENAME_NODE, f"{scoped}=NODE")
            elif (
                not new
                and is_due
                and name in is_scheduled
                and not within
                and len(last) == 1
                and last[0] in self.graph.nodes
            ):
                advice = Advice(text, Remedy.GO_ON_AFTER, last[0])
            elif not new:
                advice = Advice(text, Remedy.DROP_NODE, f"{scoped}={END}")
            breaks = is_due or name in self.joined
            yield Drift("node", name, "breaks" if breaks else "none", advice, new, within, self._stalls(EDGE_TO + name))

    def _may_have_asked(self, node: str) -> bool:
        saved = self.saved._replace(checkpoint=self.checkpoint)
        others = {task.id_at(saved) for task in stored_tasks(saved) if task.name != node}
        return any(row[1] == INTERRUPT and row[0] not in others for row in saved.pending_writes or [])

    def _keys(self, within: str, required: tuple[str, ...]) -> Iterator[Drift]:
        fresh = [name for name in self.graph.stream_channels_list if name not in self.used]
        for name in sorted(self.gone_keys, key=lambda name: likely.lacks_namesake(name, fresh)):
            effect: Literal["breaks", "drops", "none"] = "drops" if name in self.held else "none"
            text, scoped = f"{_graph(within)}'s state has no key {name!r}", _scoped(within, name)
            value = self.checkpoint["channel_values"].get(name)
            new = likely.key_for(name, value, self.graph, fresh, required) if effect == "drops" else None
            if new and (new in required or likely.is_alike(name, new)):  # a node would miss the value
                effect, advice = "breaks", Advice(f"{text}. It is likely {new!r} now.", Remedy.RENAME_KEY)
            elif new:
                advice = Advice(f"{text}, so its value is dropped, unless it is {new!r} now.", Remedy.RENAME_KEY)
            else:
                advice = Advice(
                    f"{text}, so its value is dropped." if effect == "drops" else f"{text}.", Remedy.REMOVE_KEY
                )
            fresh = [each for each in fresh if each != new]
            advice = advice._replace(subject=f"{scoped}={new}" if new else scoped)
            yield Drift("key", name, effect, advice, new, within, self._stalls(name))

    def _stalls(self, channel: str) -> bool:
        """LangGraph stops at a breakpoint while any channel is unseen, and marks only the graph's own as seen."""
        version = self.checkpoint["channel_versions"].get(channel)
        seen = self.checkpoint["versions_seen"].get(INTERRUPT, {}).get(channel)
        return bool(self.graph.interrupt_before_nodes) and version is not None and seen != version


def drifts_at(snapshot: Snapshot, lacking: tuple[str, ...] = ()) -> Iterator[Drift]:
    """`lacking` are required keys beyond those that the due tasks miss."""
    """Also in the subgraphs that have begun. Classes are left to `class_drifts`."""
    names, within = _Names(*_graph_and_row(snapshot)), "/".join(node_names(snapshot.ns))
    found = list(names.drifts(snapshot.ns, lacking + _lacking_keys(snapshot)))
    yield from found
    if snapshot.state_error and not any(
        drift.kind in ("required", "key") and drift.effect == "breaks" for drift in found
    ):
        advice = Advice(f"The graph rejects the stored state: {snapshot.state_error}.", Remedy.EDIT_STATE)
        yield Drift("state", "", "breaks", advice, None, within)
    if not any(drift.kind in ("node", "edge") and drift.effect == "breaks" for drift in found):
        for name in _rewired(snapshot)[:1]:
            text = f"The stored results belong to none of the tasks: the edges into {name!r} differ."
            advice = Advice(text, Remedy.RENAME_NODE, f"{_scoped(within, name)}={name}")
            yield Drift("results", name, "breaks", advice, None, within)
    for channel, value in snapshot.saved.checkpoint["channel_values"].items():
        node, is_deferred = channel.removeprefix(EDGE_TO), isinstance(value, list | tuple)
        today = snapshot.graph.channels.get(channel)
        if node != channel and today is not None and is_deferred != hasattr(today, "finished"):
            text = f"The node {node!r} is {'no longer' if is_deferred else 'now'} deferred."
            advice = Advice(text, Remedy.RENAME_NODE, f"{_scoped(within, node)}={node}")
            yield Drift("channel", node, "breaks", advice, None, within)
    for task in snapshot.tasks:
        for call in () if task.output else task.calls:
            yield from drifts_at(call)


def _lacking_keys(snapshot: Snapshot) -> tuple[str, ...]:
    if not (snapshot.state_error and snapshot.has_state):
        return ()
    nodes = snapshot.graph.builder.nodes  # type: ignore[attr-defined]
    schemas = [nodes[task.name].input_schema for task in snapshot.tasks if task.name in nodes and not task.send]
    required = (name for schema in schemas for name in required_keys(schema))
    return tuple(dict.fromkeys(name for name in required if name not in snapshot.values))


def required_keys(schema: Any) -> list[str]:
    if dataclasses.is_dataclass(schema):
        return [each.name for each in dataclasses.fields(schema) if each.default is each.default_factory]
    return [name for name, field in getattr(schema, "model_fields", {}).items() if field.is_required()]


def _rewired(snapshot: Snapshot) -> list[str]:
    """The tasks that may have lost their rows, since a task's id depends on the edges into its node."""
    untouched = [task.name for task in snapshot.tasks if not task.rows]
    handlers = handler_ids(snapshot.saved)
    # A `@task` stores its result under an id that only a run can derive.
    is_unmatched = any(
        row[0] not in handlers and (row[1] != RETURN or untouched == [START]) for row in snapshot.unmatched_writes
    )
    is_stable = snapshot.saved.checkpoint["v"] >= FIRST_STABLE_FORMAT
    return untouched if is_unmatched and is_stable and snapshot.is_head and snapshot.has_state else []


def _graph(within: str) -> str:
    return f"The subgraph {within}" if within else "The graph"


def _scoped(within: str, name: str) -> str:
    return f"{within}/{name}".removeprefix("/") if within else name


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
