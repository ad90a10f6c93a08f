"""Which nodes are due at a checkpoint. LangGraph does not store this, but it follows from the channels."""

import functools
from collections.abc import Collection, Mapping

import msgspec

from explorer.history.channels import is_state, triggered_node
from explorer.history.checkpoint import Checkpoint
from explorer.history.sends import sent_nodes
from explorer.storage.store import Blob
from explorer.values.decode import decode
from explorer.values.model import Opaque, Value
from explorer.worker.conventions import EDGE_TO, INPUT, INTERRUPT, JOIN, SENDS, START, TRIGGER_PREFIXES

Fired = Mapping[str, tuple[str, ...]]
"""Nodes that ran, each with the channels that woke it."""

_NOT_NODES = (INPUT, INTERRUPT)  # LangGraph's own entries in `versions_seen`
_NONE = (b"\xc0", b"null")
_UNDEFINED = b'{"lc":2,"type":"undefined"}'  # LangGraph.js stores this in the empty channel of a deferred node


class WaitingJoin(msgspec.Struct, frozen=True):
    node: str
    missing: tuple[str, ...]


class Schedule(msgspec.Struct, gc=False):
    sends: list[str]
    triggered: dict[str, tuple[str, ...]]
    joins: list[WaitingJoin]
    complete: bool
    """False where other nodes may be due as well."""


class GraphFacts:
    """What a thread's checkpoints together reveal about its graph, and a single one may not."""

    def __init__(self) -> None:
        self.triggers: dict[str, set[str]] = {}
        self.nodes: set[str] = set()
        self.entry: str | None = None
        """The node that reads the input: `__start__` in a StateGraph, the entrypoint in the functional API."""
        self._channels: set[str] = set()

    def learn(self, checkpoint: Checkpoint) -> bool:
        """Returns whether that may change the ids or names of tasks that were derived before."""
        matters = False
        for channel in checkpoint.versions.keys() - self._channels:
            self._channels.add(channel)
            if node := triggered_node(channel):
                self.triggers.setdefault(node, set()).add(channel)
                self.nodes.add(node)
                matters |= channel.startswith(JOIN)
        if checkpoint.format == 2:  # its task ids hash plain edges, which only the woken node records
            self.nodes.update(checkpoint.seen)
            for node, seen in checkpoint.seen.items():
                self.triggers.setdefault(node, set()).update(seen)
        if self.entry is None:
            self.entry = entry_node(checkpoint)
            matters |= self.entry is not None
        return matters


def has_ended(checkpoint: Checkpoint) -> bool:
    """A quick, sufficient test for most heads: a StateGraph of a current format, with no value but its state."""
    filled = checkpoint.filled
    if checkpoint.format < 4 or checkpoint.row.writes or START not in checkpoint.seen or not _only_state(*filled):
        return False
    return SENDS not in filled or _is_empty_list(checkpoint.blob(SENDS))  # as in every agent that has called a tool


def _is_empty_list(blob: Blob | None) -> bool:
    return blob is not None and blob[0] == "msgpack" and bytes(blob[1] or b"") == b"\x90"


@functools.lru_cache(maxsize=256)
def _only_state(*channels: str) -> bool:
    return all(is_state(channel) or channel == SENDS for channel in channels)


def entry_node(checkpoint: Checkpoint) -> str | None:
    if START in checkpoint.seen:
        return START
    readers = (node for node, seen in checkpoint.seen.items() if START in seen and node not in _NOT_NODES)
    return next(readers, None) if checkpoint.format > 1 else None  # in format 1, several nodes may read the input


def fired_between(before: Mapping[str, Mapping[str, Value]], after: Mapping[str, Mapping[str, Value]]) -> Fired:
    """The nodes that consumed a trigger between a checkpoint and its child, from their `versions_seen`."""
    fired = {}
    for node, seen in after.items():
        earlier = before.get(node, {})
        if seen == earlier or node in _NOT_NODES:
            continue
        # A release that goes on from format 1 or 2 renames the triggers, and keeps their versions.
        renamed = [earlier[name] for name in earlier.keys() - seen.keys()]
        new = (name for name, version in seen.items() if version and earlier.get(name) != version)
        if channels := tuple(name for name in new if seen[name] not in renamed):
            fired[node] = channels
    return fired


def read_schedule(checkpoint: Checkpoint, entry: str | None, fired: Fired | None, edits: Collection[str]) -> Schedule:
    """`fired` is what ran next, if a child checkpoint shows it. `edits` are the channels that a `Command` wrote."""
    sends_blob = checkpoint.sends_blob()
    sends = sent_nodes(sends_blob) if sends_blob else []
    schedule = Schedule(sends or [], {}, [], complete=checkpoint.is_readable and sends is not None)
    # A graph without __start__ is a bare Pregel, whose nodes listen to channels of any name.
    has_unstored_edges = START not in checkpoint.versions and entry is None and bool(checkpoint.versions)
    for channel in checkpoint.filled:
        if channel == START:
            if entry is None:  # a StateGraph's own start, or the functional API's entrypoint
                has_unstored_edges = True
            else:
                _wake(schedule, checkpoint, entry, channel)
        elif channel.startswith(TRIGGER_PREFIXES):
            node = triggered_node(channel)
            if node is None:
                has_unstored_edges |= channel.endswith("::then")
            elif _is_available(schedule, checkpoint, node, channel):
                _wake(schedule, checkpoint, node, channel)
        elif checkpoint.format < 3 and channel in checkpoint.seen:
            has_unstored_edges = True
    if has_unstored_edges and fired is None:
        schedule.complete = False
    elif has_unstored_edges and fired:
        _add_unstored(schedule, checkpoint, fired, edits)
    return schedule


def _add_unstored(schedule: Schedule, checkpoint: Checkpoint, fired: Fired, edits: Collection[str]) -> None:
    """Adds the nodes that ran by a plain edge. One that only a `Command(goto=…)` woke was not due here."""
    for node, woken_by in fired.items():
        by_edge = any(name in checkpoint.filled and not triggered_node(name) for name in woken_by)
        renamed_edge = EDGE_TO + node  # what a later release calls it, and also what a `goto` writes
        if by_edge or node in schedule.triggered or (renamed_edge in woken_by and not edits):
            schedule.triggered[node] = woken_by
        elif renamed_edge in woken_by and renamed_edge not in edits:
            schedule.complete = False  # the row of a second `Command` may not have been kept


def _wake(schedule: Schedule, checkpoint: Checkpoint, node: str, channel: str) -> None:
    version, seen = checkpoint.versions.get(channel), checkpoint.seen.get(node)
    try:
        if seen is None or (version and (not seen.get(channel) or version > seen[channel])):
            schedule.triggered[node] = (*schedule.triggered.get(node, ()), channel)
    except TypeError:  # versions of two kinds, which LangGraph cannot compare either
        schedule.complete = False


def _is_available(schedule: Schedule, checkpoint: Checkpoint, node: str, channel: str) -> bool:
    wire, data = checkpoint.blob(channel) or ("null", None)
    if data is not None and memoryview(data) == _UNDEFINED:
        return False
    value = None if data is not None and memoryview(data) in _NONE else decode(wire, data)
    if isinstance(value, Opaque):
        schedule.complete = False
        return False
    released = True
    if type(value) is list and len(value) == 2 and isinstance(value[1], bool):
        value, released = value  # a deferred node waits until the rest of the graph has finished
    if not channel.startswith(JOIN):
        return released
    arrived = {str(name) for name in value} if isinstance(value, list) else set()
    missing = _missing_sources(channel.removeprefix(JOIN).rpartition(":")[0], arrived, checkpoint)
    if arrived and missing:
        schedule.joins.append(WaitingJoin(node, missing))
    return released and not missing


def _missing_sources(sources: str, arrived: set[str], checkpoint: Checkpoint) -> tuple[str, ...]:
    """`sources` is the names joined by `+`, and a name may hold a `+` itself."""
    if len("+".join(arrived)) == len(sources):
        return ()
    parts = sources.split("+")
    known = {*arrived, *filter(None, map(triggered_node, checkpoint.versions))}
    names = []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if "+".join(parts[:n]) in known), 1)
        names.append("+".join(parts[:length]))
        del parts[:length]
    return tuple(name for name in dict.fromkeys(names) if name not in arrived)
