"""Finds text in values, errors and questions. Each value is reported once, where it first appears."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from explorer.analysis.search_sieve import worth_searching
from explorer.history import channels
from explorer.history.checkpoint import Checkpoint
from explorer.history.secrets import ThreadSecrets
from explorer.history.state_reader import StateReader
from explorer.history.step import Step, read_step
from explorer.history.task_ids import is_bookkeeping_id
from explorer.history.timeline import Timeline
from explorer.history.writes import WriteReader
from explorer.storage.batches import weighed_batches
from explorer.storage.store import FOLDED_CHECKPOINTS, MAX_ROW_BYTES, Blob, CheckpointRow, Store, ThreadKey
from explorer.values.decode import decode, shared_prefix, split_list
from explorer.values.error_text import readable_error
from explorer.values.finding import Match, Needle
from explorer.values.large import fingerprint
from explorer.values.model import Object, Value, item_id
from explorer.values.paths import Path
from explorer.values.preview import counted
from explorer.worker.conventions import ERROR, INTERRUPT, NULL_TASK, RETURN, START, UNFOLDED

_PROGRESS_EVERY = 32


class Hit(msgspec.Struct, gc=False):
    thread_id: str
    ns: str
    checkpoint_id: str
    step: int | None
    path: Path
    """Into the state; or, for what a task left, `__error__`, `__interrupt__` or the channel that it wrote."""
    excerpt: str
    task_id: str | None = None


class Unread(NamedTuple):
    """A thread that could be searched only in part, or not at all."""

    thread_id: str
    kinds: list[str]
    """Such as `encrypted` and `pickled`."""


def describe_unread(unread: Iterable[Unread]) -> str:
    """One sentence, or none if everything was read."""
    threads: dict[str, list[str]] = {}
    for thread_id, kinds in unread:
        for kind in kinds:
            threads.setdefault(kind, []).append(thread_id)
    parts = (
        f"{kind} values in "
        + (f"thread {ids[0]!r}" if len(ids) == 1 else f"{counted(len(ids), 'thread')}, such as {ids[0]!r}")
        for kind, ids in sorted(threads.items())
    )
    return f"Could not read, and so did not search: {'; '.join(parts)}." if threads else ""


def search(store: Store, keys: Sequence[ThreadKey], text: str) -> Iterator[Hit | Unread | float]:
    """Each thread's hits, then what it could not read. Between them comes the share of checkpoints searched."""
    needle, total, passed = Needle(text), sum(key.checkpoints for key in keys), 0
    for batch in weighed_batches(keys, attrgetter("checkpoints"), FOLDED_CHECKPOINTS):
        checkpoints = sum(key.checkpoints for key in batch)
        for found in _in_threads(store, worth_searching(store, batch, text), needle):
            yield min((passed + min(found, checkpoints)) / total, 1.0) if isinstance(found, int) else found
        passed += checkpoints
        yield passed / (total or 1)


def _in_threads(store: Store, thread_ids: Sequence[str], needle: Needle) -> Iterator[Hit | Unread | int]:
    """Now and then it also gives the number of checkpoints so far."""
    thread: _ThreadSearch | None = None
    count = 0
    for row in store.scan(thread_ids):
        if thread is None or row.thread_id != thread.thread_id:
            yield from thread.finish() if thread else ()
            thread = _ThreadSearch(store, row.thread_id, needle)
        yield from thread.add(row)
        if count % _PROGRESS_EVERY == 0:
            yield count
        count += 1  # noqa: SIM113  (enumerate would keep the row)
        del row  # it may be huge, and so may the next
    yield from thread.finish() if thread else ()


class _ListScan:
    """One list channel from step to step. Only items past the unchanged start are looked at."""

    def __init__(self) -> None:
        self.items: list[Value] = []
        self._found: list[tuple[int, int]] = []
        self._copies: dict[int, int] = {}

    def advance(self, items: list[Value]) -> int:
        start, self.items = shared_prefix(self.items, items), items
        while self._found and self._found[-1][0] >= start:
            self._copies[self._found.pop()[1]] -= 1
        return start

    def identity(self, index: int, item: Value, match: Match) -> int:
        """The same when an item moves, and different for a second item with the same text."""
        content = hash((match.path[0], item_id(item), match.path[2:], match.text))
        self._found.append((index, content))
        self._copies[content] = self._copies.get(content, 0) + 1
        return hash((content, self._copies[content]))


class _ThreadSearch:
    def __init__(self, store: Store, thread_id: str, needle: Needle) -> None:
        self._store, self.thread_id, self._needle = store, thread_id, needle
        self._secrets = ThreadSecrets(store, thread_id)
        self._reported: set[int] = set()
        self._lists: defaultdict[str, _ListScan] = defaultdict(_ListScan)
        self._last_blobs: dict[str, object] = {}
        self._readers: dict[str, tuple[StateReader, WriteReader]] = {}
        self._unfolded: set[str] = set()
        self._unapplied: dict[tuple[str, str | None], bool] = {}
        """Checkpoints with input or writes that no state holds, and whether the run went on from them."""

    def add(self, row: CheckpointRow) -> Iterator[Hit]:
        checkpoint = Checkpoint(row)
        if not checkpoint.is_readable:
            self._needle.note(checkpoint.problem)
        state_channels = checkpoint.state_channels()
        parent = (row.ns, row.parent_id)
        if checkpoint.source == "loop" and parent in self._unapplied:
            if START in checkpoint.seen:
                del self._unapplied[parent]
            else:  # the functional API keeps its input, and what its calls return, out of the state
                self._unapplied[parent] = True
        if len(state_channels) < len(checkpoint.filled):
            self._unapplied[row.ns, row.checkpoint_id] = False
        for channel in state_channels:
            blob = checkpoint.blob(channel)
            if blob and (known := fingerprint(blob)) != self._last_blobs.get(channel):
                self._last_blobs[channel] = known
                for match in self._in_blob(channel, blob):
                    yield self._hit(checkpoint, match)
        for channel in checkpoint.delta_channels:
            if channel not in checkpoint.filled:
                yield from (self._hit(checkpoint, match) for match in self._in_delta(row, channel))
        if row.writes:
            yield from self._in_errors_and_questions(checkpoint)

    def finish(self) -> Iterator[Hit | Unread]:
        """Input and output that a later checkpoint took up were found there. This searches the rest."""
        for (ns, checkpoint_id), went_on in self._unapplied.items():
            if whole := self._store.whole_checkpoint(self.thread_id, ns, str(checkpoint_id)):
                yield from self._in_unapplied(Checkpoint(whole), went_on)
        if unread := self._needle.unread:
            yield Unread(self.thread_id, sorted({label.kind for label in unread}))
            unread.clear()

    def _in_blob(self, channel: str, blob: Blob) -> list[Match]:
        wire, data = blob
        items = None if channel in self._unfolded else split_list(wire, data)
        if items is None:
            return self._in_decoded(channel, decode(wire, data)) if self._needle.may_be_in(wire, data) else []
        return self._in_list(channel, items, wire)

    def _in_delta(self, row: CheckpointRow, channel: str) -> list[Match]:
        if row.ns not in self._readers:
            timeline = Timeline(self._store, self.thread_id, row.ns)
            self._readers[row.ns] = StateReader(timeline), WriteReader(timeline)
        states, writes = self._readers[row.ns]
        if not row.parent_id or row.parent_id not in states.timeline:
            return []
        # The timeline is read, and the value folded, only once a write may hold the text.
        written = writes.whole(row.parent_id, channel, MAX_ROW_BYTES)
        if not any(self._needle.may_be_in(write.type, write.data) for write in written):
            return []
        steps = list(filter(None, [states.timeline.get(row.checkpoint_id)]))
        return self._in_decoded(channel, next((value for _, value in states.channel_at(steps, channel)), None))

    def _in_decoded(self, channel: str, value: Value) -> list[Match]:
        if isinstance(value, Object) and value.type == UNFOLDED:
            self._unfolded.add(channel)
        if channel in self._unfolded:  # what was written comes again in each snapshot, under another path
            return [
                match for match in self._needle.matches(value, (channel,)) if self._is_new(hash((channel, match.text)))
            ]
        if isinstance(value, list):
            return self._in_list(channel, value)
        return self._in_value(value, (channel,))

    def _in_list(self, channel: str, items: list[Value], wire: str | None = None) -> list[Match]:
        """With `wire`, the items are not decoded yet."""
        scan, found = self._lists[channel], []
        for index in range(scan.advance(items), len(items)):
            item = items[index]
            if wire:
                item = decode(wire, item) if self._needle.may_be_in(wire, item) else None
            if item is not None:
                matches = self._needle.matches(item, (channel, index))
                found += [match for match in matches if self._is_new(scan.identity(index, item, match))]
        return found

    def _in_value(self, value: Value, path: Path, owner: str | None = None) -> list[Match]:
        return [match for match in self._needle.matches(value, path) if self._is_new(hash((owner, match)))]

    def _in_errors_and_questions(self, checkpoint: Checkpoint) -> Iterator[Hit]:
        for write in checkpoint.row.writes:
            if write.channel == ERROR:  # a task has only the label of an error that cannot be read
                self._needle.note(decode(write.type, write.data))
        step = read_step(checkpoint)
        if not self._mentions(step):
            return
        step.mask(self._secrets.known(checkpoint.row.metadata))
        for task in step.all_tasks:
            matches = self._in_value(task.error, (ERROR,), task.id)
            if task.error and not any(self._needle.matches(task.error, ())):  # as it is shown, without its escapes
                matches = self._in_value(readable_error(task.error), (ERROR,), task.id)
            for interrupt in task.interrupts:
                # A question from a subgraph is stored again at each level above it, under the same id.
                matches += self._in_value(interrupt.value, (INTERRUPT,), interrupt.id or task.id)
            yield from (self._hit(checkpoint, match, task.id) for match in matches)

    def _mentions(self, step: Step) -> bool:
        said = [
            [task.error, task.error and readable_error(task.error), *(asked.value for asked in task.interrupts)]
            for task in step.all_tasks
        ]
        return any(self._needle.matches(said, ()))

    def _in_unapplied(self, checkpoint: Checkpoint, went_on: bool) -> Iterator[Hit]:
        if blob := checkpoint.blob(START):
            yield from (self._hit(checkpoint, match) for match in self._in_value(decode(*blob), (START,)))
        for write in checkpoint.row.writes:
            is_left = write.channel == RETURN if went_on else channels.is_state(write.channel)
            # An edit's rows are in the checkpoint that it made, but those of a `Command` still wait.
            is_output = is_left and (write.task_id == NULL_TASK or not is_bookkeeping_id(checkpoint, write.task_id))
            if is_output and self._needle.may_be_in(write.type, write.data):
                matches = self._in_value(decode(write.type, write.data), (write.channel,), write.task_id)
                yield from (self._hit(checkpoint, match, write.task_id) for match in matches)

    def _is_new(self, identity: int) -> bool:
        is_new = identity not in self._reported
        self._reported.add(identity)
        return is_new

    def _hit(self, checkpoint: Checkpoint, match: Match, task_id: str | None = None) -> Hit:
        row = checkpoint.row
        excerpt = self._needle.excerpt(match)
        return Hit(row.thread_id, row.ns, row.checkpoint_id, checkpoint.step, match.path, excerpt, task_id)
