"""Decodes the state of one step after another."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

from explorer.errors import CannotRead
from explorer.history import channels, delta
from explorer.history.checkpoint import Checkpoint
from explorer.history.sends import sent_inputs
from explorer.history.state import State, Write
from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.storage.store import WriteRow
from explorer.values.decode import ChannelDecoder, decode
from explorer.values.model import ABSENT, Hidden, Opaque, Value
from explorer.worker.conventions import START

_REMEMBERED = 3


class StateReader:
    """Reads neighbouring steps cheaply, by reusing what did not change. Values are shared, so never change one."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._decoders: defaultdict[str, ChannelDecoder] = defaultdict(ChannelDecoder)
        self._states: dict[str, State] = {}
        self._segments: dict[str, tuple[Value, dict[str, list[Value]], str]] = {}
        self._guessed_writes: dict[tuple[str, str], int] = {}
        self._lock = threading.RLock()

    def read(self, step: Step) -> State:
        with self._lock:
            state = self._states.pop(step.checkpoint_id, None) or self._read(step)
            self._states = dict([*self._states.items(), (step.checkpoint_id, state)][-_REMEMBERED:])
            return state

    def readable(self, step: Step) -> State:
        """Like `read`, but a checkpoint that cannot be read is refused, and does not pass for an empty one."""
        state = self.read(step)
        if state.problem and not state.values:
            raise CannotRead(f"Checkpoint {self.timeline.short_id(step.checkpoint_id)} is {state.problem}.")
        return state

    def guessed_writes(self, step: Step, channel: str) -> int:
        """As in `State.guessed`, for a value that has been read."""
        return self._guessed_writes.get((step.checkpoint_id, channel), 0)

    def channel_at(self, steps: Sequence[Step], channel: str) -> Iterator[tuple[Step, Value]]:
        """One channel's value at each step: ABSENT where it has none, and Opaque where the row is unreadable."""
        timeline, by_id = self.timeline, {step.checkpoint_id: step for step in steps}
        rows = iter(timeline.store.checkpoints(timeline.thread_id, timeline.ns, list(by_id), channel))

        def read_next() -> tuple[Step, Value] | None:  # no row outlives its call, since one may be huge
            with self._lock:
                if (row := next(rows, None)) is None:
                    return None
                return by_id[row.checkpoint_id], self._value(by_id[row.checkpoint_id], Checkpoint(row), channel)

        return iter(read_next, None)

    def forget(self) -> None:
        """Frees the values. A timeline is part of a cycle, and would keep them until the next full collection."""
        self._decoders, self._states = defaultdict(ChannelDecoder), {}

    def writes_to(self, steps: Sequence[Step], channel: str) -> dict[str, list[WriteRow]]:
        """By checkpoint id, in the order in which LangGraph applies them."""
        timeline, ids = self.timeline, [step.checkpoint_id for step in steps]
        found = timeline.store.channel_writes(timeline.thread_id, timeline.ns, ids, channel)
        return {key: delta.as_applied(rows) for key, rows in found.items()}

    def _read(self, step: Step) -> State:
        timeline = self.timeline
        row = timeline.store.whole_checkpoint(timeline.thread_id, timeline.ns, step.checkpoint_id)
        if row is None:
            return State(problem=Opaque("unknown", "this checkpoint has been deleted"))
        checkpoint = Checkpoint(row)
        state = State(problem=checkpoint.problem)
        if row.metadata:
            state.metadata = decode("pickle" if row.metadata.startswith(b"\x80") else "json", row.metadata)
        for write in row.writes:
            state.writes.setdefault(write.task_id, []).append(Write(write))
        if blob := checkpoint.sends_blob():
            state.sent = sent_inputs(blob)
        if blob := checkpoint.blob(START):
            state.input = decode(*blob)
        for channel in dict.fromkeys((*checkpoint.state_channels(), *filter(channels.is_state, checkpoint.versions))):
            if (
                not checkpoint.is_node_channel(channel)
                and (value := self._value(step, checkpoint, channel)) is not ABSENT
            ):
                state.values[channel] = value
                if writes := self.guessed_writes(step, channel):
                    state.guessed[channel] = writes
        return state

    def _value(self, step: Step, checkpoint: Checkpoint, channel: str) -> Value:
        if not checkpoint.is_readable:
            return checkpoint.problem
        if blob := checkpoint.blob(channel):
            value = self._decoders[channel].decode(*blob)
            # Of a blob that was too large to fetch, only the version tells whether it was written again.
            is_unfetched = blob[1] is None and isinstance(value, Opaque)
            return Hidden.behind(value, checkpoint.versions.get(channel)) if is_unfetched else value
        if channel in checkpoint.versions and self._is_delta(step, channel):
            value, self._guessed_writes[step.checkpoint_id, channel] = self._fold(step, channel)
            return value
        return ABSENT

    def _is_delta(self, step: Step, channel: str) -> bool:
        # A copied checkpoint has no counters in its metadata, but the one that it continues has.
        for ancestor in self.timeline.ancestors(step):
            if channel in self.timeline.delta_channels or ancestor.source == "loop":
                break
        return channel in self.timeline.delta_channels

    def _fold(self, step: Step, channel: str) -> delta.Folded:
        chain: list[Step] = []
        for ancestor in self.timeline.ancestors(step):
            chain.append(ancestor)
            if ancestor is not step and (channel in ancestor.filled or ancestor.problem):
                break
        oldest = chain[-1]
        base, writes, base_id = self._segments.get(channel, (ABSENT, {}, ""))
        if base_id != oldest.checkpoint_id:
            writes = {}
            if oldest is not step and (channel in oldest.filled or oldest.problem):
                base = self._snapshot(oldest, channel)
            else:
                base = delta.PRUNED if oldest.parent_checkpoint_id and self._was_written(oldest, channel) else ABSENT
            self._segments[channel] = (base, writes, oldest.checkpoint_id)
        unread = [ancestor for ancestor in chain[1:] if ancestor.checkpoint_id not in writes]
        rows = self.writes_to(unread, channel)
        for ancestor in unread:
            writes[ancestor.checkpoint_id] = [decode(w.type, w.data) for w in rows.get(ancestor.checkpoint_id, ())]
        return delta.fold(
            channel, base, [write for ancestor in chain[:0:-1] for write in writes[ancestor.checkpoint_id]]
        )

    def _was_written(self, step: Step, channel: str) -> bool:
        """If not, the checkpoints before this one held nothing of the channel, and are not missed."""
        rows = self.timeline.store.checkpoints(self.timeline.thread_id, self.timeline.ns, [step.checkpoint_id])
        return all(channel in Checkpoint(row).versions for row in rows)

    def _snapshot(self, step: Step, channel: str) -> Value:
        if channel not in step.filled:
            return step.problem
        return next((value for _, value in self.channel_at([step], channel)), delta.PRUNED)
