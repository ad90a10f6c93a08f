"""A thread's checkpoints in one namespace, newest first, read as far as someone needs them."""

import difflib
import functools
import sys
import threading
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple, Self

from explorer.errors import BadInput, NotFound, Remedy
from explorer.history.checkpoint import Checkpoint, Versions
from explorer.history.checkpoint_ids import CheckpointIds, form_one_line
from explorer.history.schedule import Fired, GraphFacts, fired_between
from explorer.history.secrets import ThreadSecrets
from explorer.history.step import Step, read_step
from explorer.history.times import parse_time, time_of_id
from explorer.storage.store import STATUS_CHANNELS, CheckpointRow, Store, ThreadKey
from explorer.worker.conventions import START

_FIRST_PAGE, _PAGE = 48, 256
_FIRST_FETCHED, _FETCHED = 8, 40  # where the store `pages_history`, and each step brings its whole state
_SHORT_IDS = (13, 18, 23)  # where the groups of a UUID end
_WHOLE_TIME = 18
_STILL_WRITTEN = 3  # a task's writes may land just after the next checkpoint


class _Child(NamedTuple):
    """What is kept of a checkpoint until its parent has been read."""

    step: Step
    seen: dict[str, Versions]
    versions: Versions
    """Of the keys that have a value."""


class Timeline:
    def __init__(self, store: Store, thread_id: str, ns: str = "") -> None:
        self.store, self.thread_id, self.ns = store, thread_id, ns
        self.listed = CheckpointIds(store, thread_id, ns, _FIRST_FETCHED + 1)
        if not self.listed.so_far:
            raise _nothing_there(store, thread_id, ns)
        self.steps: list[Step] = []
        """Those loaded so far. It only ever grows, so another thread may read it meanwhile."""
        self.secrets = ThreadSecrets(store, thread_id)
        self.delta_channels: set[str] = set()
        self.fired: dict[str, Fired] = {}
        """For each checkpoint whose next step is stored, the nodes that it woke."""
        self.branch_points: set[str] = set()
        """The checkpoints with several children, among those loaded."""
        self._a_child: dict[str, str] = {}
        self._went_on: set[str] = set()
        self._is_long = not self.listed.is_whole
        self._by_id: dict[str, Step] = {}
        self._facts = GraphFacts()
        self._learned_late = False
        self._children: dict[str, list[_Child]] = {}
        self._shared: dict[frozenset[str], frozenset[str]] = {}
        self._requested = 0
        self._coming: Iterator[CheckpointRow] | None = None
        self._is_read_by_others = False
        self._lock = threading.Lock()

    @property
    def ids(self) -> list[str]:
        """All of them, which on a server's URL fetches the whole history. `listed` takes only what is needed."""
        return self.listed.first(None)

    @property
    def is_loaded(self) -> bool:
        return self.listed.is_whole and self._requested == len(self.listed.so_far)

    @property
    def head(self) -> Step:
        while not self.steps and self.load_more():
            pass
        if not self.steps:
            raise _nothing_there(self.store, self.thread_id, self.ns)
        return self.settled(self.steps[0].checkpoint_id) or self.steps[0]

    def load_more(self) -> bool:
        """Reads one more page, and returns whether there was one."""
        with self._lock:
            first, later = (_FIRST_FETCHED, _FETCHED) if self.store.pages_history else (_FIRST_PAGE, _PAGE)
            end = self._requested + (later if self.steps else first)
            page = self.listed.first(end + 1)[self._requested : end]  # one more, for the last step's parent
            steps = self._read(page)
            self._describe_orphans(page)
            self.steps += steps
            if self._learned_late and self.listed.is_whole and self._requested + len(page) == len(self.ids):
                # An older branch named a join, or the entrypoint, that the newer checkpoints did not.
                self._learned_late = False
                self.steps[:] = self._read(self.ids)
            self._requested += len(page)
            return bool(page)

    def load(self) -> list[Step]:
        self._read_ahead()
        while self.load_more():
            pass
        return self.steps

    def stream(self) -> Iterator[Step]:
        """What `load` returns. The caller can work on the first steps while other processes read the later ones."""
        self._read_ahead()
        self.load_more()
        # An older branch may change the newer steps.
        if not self._is_read_by_others or not form_one_line(self.store.parent_ids(self.thread_id, self.ns)):
            self.load()
        position = 0
        while position < len(self.steps) or self.load_more():
            page = self.steps[position:]
            position += len(page)
            yield from page

    def _read_ahead(self) -> None:
        self.listed.first(None)  # in a few large requests
        with self._lock:
            if self._coming is None and not self.is_loaded:
                self._coming = iter(self._outlines(self.ids[self._requested :]))

    def _outlines(self, ids: list[str]) -> Iterable[CheckpointRow]:
        """A subclass may have a faster way to these rows, and may leave out their state."""
        return ()

    def settled(self, checkpoint_id: str) -> Step | None:
        """Like `get`, with the same answer however much has been loaded."""
        step = self.get(checkpoint_id)
        if step and needs_older_steps(step):
            self.load()
        return self.get(checkpoint_id)

    def __contains__(self, checkpoint_id: object) -> bool:
        return self.listed.find(checkpoint_id) is not None

    def position(self, checkpoint_id: str) -> int:
        """Its index in `ids`."""
        if (position := self.listed.find(checkpoint_id)) is None:
            raise KeyError(checkpoint_id)
        return position

    def get(self, checkpoint_id: str | None) -> Step | None:
        while checkpoint_id in self and checkpoint_id not in self._by_id and self.load_more():
            pass
        return self._by_id.get(checkpoint_id or "")

    def find(self, prefix: str) -> Step:
        if (step := self.settled(self.full_id(prefix))) is None:
            raise NotFound(f"Checkpoint {prefix!r} has just been deleted.")
        return step

    def full_id(self, prefix: str) -> str:
        """The id itself, or the only one that begins so."""
        prefix = prefix.strip()
        found = [prefix] if prefix in self else self.listed.beginning_with(prefix)
        if len(found) > 1:
            examples = ", ".join(map(self.short_id, found[:3]))
            raise BadInput(f"{len(found)} checkpoints begin with {prefix!r}, such as {examples}. Give more of the id.")
        if not found:
            where = f"namespace {self.ns!r} of thread" if self.ns else "thread"
            raise NotFound(f"There is no checkpoint {prefix!r} in {where} {self.thread_id!r}.{self._elsewhere(prefix)}")
        return found[0]

    def _elsewhere(self, prefix: str) -> str:
        """An id that was copied from a subagent's timeline is easily given without its namespace."""
        if len(prefix) >= _SHORT_IDS[0]:
            for ns in self.store.namespaces(self.thread_id):
                if any(each.startswith(prefix.lower()) for each in self.store.checkpoint_ids(self.thread_id, ns)):
                    return f" It is in namespace {ns!r}." if ns else " It is in the root graph."
        return ""

    def short_id(self, checkpoint_id: str) -> str:
        """A beginning of the id that `find` accepts."""
        return checkpoint_id[: self.short_id_length]

    @functools.cached_property
    def short_id_length(self) -> int:
        if self._is_long:  # the older ids are not known, but each has a time of its own
            return _WHOLE_TIME
        is_enough = (n for n in _SHORT_IDS if len({found[:n] for found in self.ids}) == len(self.ids))
        return next(is_enough, max(map(len, self.ids)))

    def ancestors(self, step: Step) -> Iterator[Step]:
        """The step itself, then its parent, and so on, until a parent is missing or comes round again."""
        visited = set()
        current: Step | None = step
        while current and current.checkpoint_id not in visited:
            visited.add(current.checkpoint_id)
            yield current
            current = self.get(current.parent_checkpoint_id)

    def descendants(self, step: Step) -> list[Step]:
        """What followed the step on the newest branch that goes through it, oldest first."""
        below, tip = {step.checkpoint_id}, step
        for later in reversed(self.steps[: self.position(step.checkpoint_id)]):
            if later.parent_checkpoint_id in below:
                below.add(later.checkpoint_id)
                tip = later
        return list(takewhile(lambda later: later.checkpoint_id != step.checkpoint_id, self.ancestors(tip)))[::-1]

    def refreshed(self) -> Self:
        """The timeline as it is now. Only new checkpoints, and those that may have gained writes, are read again."""
        fresh = type(self)(self.store, self.thread_id, self.ns)
        if self.store.pages_history:  # the store holds what was read, and nothing reads on unasked
            while len(fresh.steps) < len(self.steps) and fresh.load_more():
                pass
            return fresh
        if not self.is_loaded or any(checkpoint_id not in fresh for checkpoint_id in self.ids):
            return fresh
        new = [checkpoint_id for checkpoint_id in fresh.ids if checkpoint_id not in self]
        parents = (row.parent_id for row in self.store.checkpoints(self.thread_id, self.ns, new))
        stale = {*new, *parents, *self.ids[:_STILL_WRITTEN]}
        fresh._facts, fresh.fired, fresh.delta_channels = self._facts, dict(self.fired), set(self.delta_channels)
        fresh._by_id, fresh._went_on = dict(self._by_id), set(self._went_on)
        fresh.branch_points, fresh._a_child = set(self.branch_points), dict(self._a_child)
        fresh._read([checkpoint_id for checkpoint_id in fresh.ids if checkpoint_id in stale])
        fresh.steps = [fresh._by_id[checkpoint_id] for checkpoint_id in fresh.ids if checkpoint_id in fresh._by_id]
        fresh._requested = len(fresh.ids)
        return fresh

    def _read(self, ids: list[str]) -> list[Step]:
        rows: Iterable[CheckpointRow] = self._arrived(ids) or self.store.checkpoints(self.thread_id, self.ns, ids)
        # A loop would hold one row while it reads the next, and both may be huge.
        return list(map(self._add, map(Checkpoint, rows)))

    def _arrived(self, ids: list[str]) -> list[CheckpointRow] | None:
        """The next page, if other processes read it. They are dismissed after the last one, or if a row has gone."""
        rows = list(islice(self._coming or (), len(ids)))
        is_as_asked = [row.checkpoint_id for row in rows] == ids
        self._is_read_by_others |= bool(rows)
        if self._coming and (not is_as_asked or ids[-1:] == self.ids[-1:]):
            self._coming = iter(())
        return rows if is_as_asked else None

    def _describe_orphans(self, page: list[str]) -> None:
        """Reads the parents that lie beyond this page, so that no step is seen without its `ran` and `seconds`."""
        in_page = set(page)
        parents = [
            parent_id
            for parent_id, children in self._children.items()
            if parent_id in self and any(child.step.checkpoint_id in in_page for child in children)
        ]
        for row in self.store.checkpoints(self.thread_id, self.ns, parents) if parents else ():
            checkpoint = Checkpoint(row)
            parent = read_step(checkpoint, self._facts)
            parent.created_at = parent.created_at or time_of_id(row.checkpoint_id)
            for child, fired in _compare(checkpoint, self._children[row.checkpoint_id]):
                _describe_origin(child, parent, fired)

    def _add(self, checkpoint: Checkpoint) -> Step:
        checkpoint_id = checkpoint.row.checkpoint_id
        if self._facts.learn(checkpoint) and self._by_id and not self.is_loaded:
            self._learned_late = True
        self.delta_channels.update(checkpoint.delta_channels)
        children = _compare(checkpoint, self._children.pop(checkpoint_id, []))
        for child, fired in children:
            # With durability="exit" a child is several steps on, and may have begun with new input instead.
            if checkpoint.step is None or child.step == checkpoint.step + 1:
                self.fired[checkpoint_id] = {**self.fired.get(checkpoint_id, {}), **fired}
            if START not in fired or START in checkpoint.filled:
                self._went_on.add(checkpoint_id)
        step = read_step(checkpoint, self._facts, self.fired.get(checkpoint_id), went_on=checkpoint_id in self._went_on)
        if any(write.channel in STATUS_CHANNELS for write in checkpoint.row.writes):
            step.mask(self.secrets.known(checkpoint.row.metadata))
        step.created_at = step.created_at or time_of_id(checkpoint_id)
        filled = frozenset(checkpoint.filled)
        step.filled = self._shared.setdefault(filled, filled)
        if earlier := self._by_id.get(checkpoint_id):
            step.ran, step.seconds, step.changed = earlier.ran, earlier.seconds, earlier.changed
        for child, fired in children:
            _describe_origin(child, step, fired)
        if parent_id := step.parent_checkpoint_id:
            if self._a_child.setdefault(parent_id, checkpoint_id) != checkpoint_id:
                self.branch_points.add(parent_id)
            if checkpoint.is_readable:
                versions = self._state_versions(checkpoint, filled)
                self._children.setdefault(parent_id, []).append(_Child(step, checkpoint.seen, versions))
        self._by_id[checkpoint_id] = step
        return step

    def _state_versions(self, checkpoint: Checkpoint, filled: frozenset[str]) -> Versions:
        # Emptying an ephemeral channel gives it a new version too, and is no change.
        versions = checkpoint.versions
        state = {
            key: versions[key] for key in checkpoint.of_state(versions) if key in filled or key in self.delta_channels
        }
        if reported := checkpoint.row.reported:
            state.update((key, checkpoint.row.checkpoint_id) for key in reported.written if key in state)
        return state


def needs_older_steps(step: Step) -> bool:
    """Rows that belong to no known task may be those of a join or an entrypoint that only an older branch names."""
    return (step.has_input and not step.complete) or any(task.may_be_any_node for task in step.unmatched_tasks)


def _compare(parent: Checkpoint, children: list[_Child]) -> list[tuple[Step, Fired]]:
    """Sets each child's `changed`. Returns those that a run made, each with the nodes that ran."""
    if parent.is_readable:
        for step, _, versions in children:
            changed = (key for key, version in versions.items() if parent.versions.get(key) != version)
            step.changed = tuple(map(sys.intern, changed))
    return [
        (step, fired_between(parent.seen, seen) if parent.is_readable else {})
        for step, seen, _ in children
        if step.source == "loop"
    ]


def _describe_origin(child: Step, parent: Step, fired: Fired) -> None:
    sent = (str(task.name) for task in parent.tasks if task.send_index is not None)
    child.ran = (*sent, *fired)
    began, ended = parse_time(parent.created_at), parse_time(child.created_at)
    if began and ended and ended >= began:
        child.seconds = (ended - began).total_seconds()


def _nothing_there(store: Store, thread_id: str, ns: str) -> NotFound:
    if namespaces := store.namespaces(thread_id):
        listed = ", ".join(map(repr, _nearest(ns, list(namespaces)) or list(namespaces)[:3]))
        if not ns:
            cause = f"Thread {thread_id!r} has checkpoints only in other namespaces."
            return NotFound(cause, Remedy.OTHER_NAMESPACE, listed)
        return NotFound(f"Thread {thread_id!r} has no checkpoints in namespace {ns!r}. Try {listed}.")
    return missing_thread(store, thread_id)


def outermost_namespace(store: Store, thread_id: str) -> str | None:
    """Of those at the least depth, the one with the newest checkpoint."""
    namespaces = store.namespaces(thread_id)
    depth = min((name.count("|") if name else -1 for name in namespaces), default=0)
    outermost = (name for name in namespaces if name.count("|") == depth)
    return max(outermost, key=lambda name: store.checkpoint_ids(thread_id, name)[:1], default=None)


def find_thread(store: Store, thread_id: str) -> ThreadKey:
    if not (keys := store.thread_keys([thread_id])):
        raise missing_thread(store, thread_id)
    return keys[0]


def missing_thread(store: Store, thread_id: str) -> NotFound:
    known = store.thread_ids()
    nearest = ", ".join(map(repr, _nearest(thread_id, known)))
    cause = f"There is no thread {thread_id!r} in {store.name}."
    if nearest or not known:
        return NotFound(f"{cause} Did you mean {nearest}?" if nearest else f"{cause} It has no threads.")
    return NotFound(cause, Remedy.LIST_THREADS)


def _nearest(wanted: str, names: list[str]) -> list[str]:
    containing = [name for name in names if wanted.casefold() in name.casefold()]
    if containing and wanted:
        return sorted(containing, key=len)[:3]
    # difflib is too slow for a whole fleet, so it sees only the names that share the longest start or end.
    candidates: set[str] = set()
    for direction in (1, -1):
        ordered = sorted(name[::direction] for name in names)
        middle = bisect_left(ordered, wanted[::direction])
        candidates.update(name[::direction] for name in ordered[max(middle - 100, 0) : middle + 100])
    return difflib.get_close_matches(wanted, sorted(candidates), cutoff=0.5)
