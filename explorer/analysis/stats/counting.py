"""Reads each row of a thread once, oldest first, and gathers its facts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from explorer.analysis.stats.facts import Fact, digest
from explorer.analysis.stats.messages import Messages, Place
from explorer.analysis.stats.runs import Before, Runs
from explorer.history import channels
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import GraphFacts, has_ended
from explorer.storage.store import CheckpointRow, Store
from explorer.values.decode import decode
from explorer.values.paths import lookup
from explorer.worker.conventions import RETURN, START, node_names

_NEVER = "~"  # sorts after every checkpoint id
_WRITES_AT_ONCE = 32
_REVIEWER = "HumanInTheLoopMiddleware"
_READABLE = ("msgpack", "json", "null", "bytes", "bytearray")


def count_threads(
    store: Store, thread_ids: Sequence[str], on_row: Callable[[], object] = lambda: None
) -> Iterator[Fact]:
    """`on_row` may raise to cancel."""
    for thread_id, rows in groupby(store.scan(thread_ids), attrgetter("thread_id")):
        count = ThreadCount(store, thread_id)
        for row in rows:
            count.add(row)
            on_row()
        count.finish()
        yield from count.facts()


class ThreadCount:
    def __init__(self, store: Store, thread_id: str) -> None:
        self._store, self._thread_id = store, thread_id
        self.messages, self.runs = Messages(), Runs()
        self._latest: dict[str, Before] = {}
        self._places: dict[tuple[str, str], Place | None] = {}
        """By namespace and checkpoint: where its writes went, if they have."""
        self._ended: set[str] = set()
        self._unusual: set[str] = set()
        self._only_in_writes: defaultdict[str, set[str]] = defaultdict(set)
        self._agents: dict[str, str] = {}
        self._inside: dict[str, tuple[str, ...]] = {"": ()}
        self._is_partly_unreadable = False

    def add(self, row: CheckpointRow) -> None:
        checkpoint, ns = Checkpoint(row), row.ns
        if not checkpoint.is_readable:
            self._is_partly_unreadable = True
            return
        if ns and ns not in self._latest:
            agent = lookup(decode("json", row.metadata), ["lc_agent_name"])
            self._agents[ns] = agent if isinstance(agent, str) else ""
        ran = self.runs.add(checkpoint, self._before(row))
        self._latest[ns] = latest = Before.of(checkpoint)
        is_input = checkpoint.source == "input" or ran == [START]
        is_review = len(ran) == 1 and ran[0].startswith(_REVIEWER)
        place = Place(row.checkpoint_id, row.parent_id or row.checkpoint_id, ns, is_input, is_review)
        self._places[ns, row.checkpoint_id] = None
        if self._places.get((ns, place.written_at), place) is None and row.parent_id:
            self._places[ns, row.parent_id] = place
        if latest.has_trouble or checkpoint.source in ("fork", "update"):
            self._unusual.add(row.checkpoint_id)
        elif has_ended(checkpoint):
            self._ended.add(row.checkpoint_id)
        if checkpoint.delta_channels:
            self._only_in_writes[ns].update(checkpoint.delta_channels)
        if START not in checkpoint.seen and checkpoint.source == "loop":  # the functional API
            self._only_in_writes[ns].add(RETURN)
        for channel in checkpoint.state_channels():
            if blob := checkpoint.blob(channel):
                self._is_partly_unreadable |= blob[0] not in _READABLE
                self.messages.add_state(place, channel, blob)

    def _before(self, row: CheckpointRow) -> Before | None:
        latest = self._latest.get(row.ns)
        if latest and latest.checkpoint_id == row.parent_id:
            return latest
        if row.parent_id is None or (row.ns, row.parent_id) not in self._places:
            return None
        found = self._store.checkpoints(self._thread_id, row.ns, [row.parent_id])
        return next((Before.of(Checkpoint(parent)) for parent in found), None)

    def finish(self) -> None:
        """Reads the writes that no state holds, and the tasks that the checkpoints alone do not explain."""
        by_namespace = defaultdict(list)
        graphs: defaultdict[str, GraphFacts] = defaultdict(GraphFacts)
        for ns, checkpoint_id in self._places:
            by_namespace[ns].append(checkpoint_id)
            is_continued = checkpoint_id in self.runs.continued
            if checkpoint_id not in self._unusual and (is_continued or checkpoint_id in self._ended):
                continue
            if row := self._store.whole_checkpoint(self._thread_id, ns, checkpoint_id):
                checkpoint = Checkpoint(row)
                graphs[ns].learn(checkpoint)
                self.runs.add_tasks(checkpoint, graphs[ns])
                for write in () if is_continued else row.writes:
                    if channels.is_state(write.channel):
                        self.messages.add_write(self._place(ns, checkpoint_id), (write.type, write.data))
        for ns, names in self._only_in_writes.items():
            for channel in names:
                self._add_writes(ns, by_namespace[ns], channel)

    def _add_writes(self, ns: str, ids: Sequence[str], channel: str) -> None:
        for start in range(0, len(ids), _WRITES_AT_ONCE):
            found = self._store.channel_writes(self._thread_id, ns, ids[start : start + _WRITES_AT_ONCE], channel)
            for checkpoint_id, writes in found.items():
                for write in writes:
                    self.messages.add_write(self._place(ns, checkpoint_id), (write.type, write.data))

    def _place(self, ns: str, checkpoint_id: str) -> Place:
        return self._places[ns, checkpoint_id] or Place(_NEVER, checkpoint_id, ns)

    def inside(self, ns: str) -> tuple[str, ...]:
        """The nodes around a namespace. An agent that a tool calls goes by its own name."""
        if ns not in self._inside:
            outer, _, last = ns.rpartition("|")
            around, names = self.inside(outer), node_names(last)
            agent = self._agents.get(ns)
            self._inside[ns] = (*around, *([agent] if agent and names == ["tools"] else names))
        return self._inside[ns]

    def facts(self) -> Iterator[Fact]:
        yield from self.runs.facts(self.inside)
        yield from self.messages.facts(self.inside)
        for ns, checkpoint_id, _, task, sent in self.runs.raised:
            if tool := sent or (task.name == "tools" and self.messages.only_call_at(ns, checkpoint_id)):
                yield Fact("tool error", digest("raised", checkpoint_id, task.id), tool)
        if self.runs.has_unstored_steps:
            yield Fact("unstored", digest("unstored", self._thread_id))
        if self._is_partly_unreadable:
            yield Fact("unreadable", digest("unreadable", self._thread_id))
