"""The values at a checkpoint, and those that its tasks wrote."""

import functools
from dataclasses import dataclass, field

from explorer.history.tasks import Task
from explorer.storage.store import WriteRow
from explorer.values.decode import decode
from explorer.values.large import LARGE
from explorer.values.model import ABSENT, Opaque, Value
from explorer.worker.conventions import CONTROL, START


class Write:
    def __init__(self, row: WriteRow) -> None:
        self.channel = row.channel
        self._blob = (row.type, row.data)
        if len(row.data or b"") >= LARGE:  # decoded, it shares its text with the state that it went into
            self.value, self._blob = decode(*self._blob), (row.type, None)

    @functools.cached_property
    def value(self) -> Value:
        return decode(*self._blob)


@dataclass
class State:
    values: dict[str, Value] = field(default_factory=dict)
    input: Value = ABSENT
    """What the run was started with, at an input checkpoint."""
    metadata: Value = field(default_factory=dict)
    """Not masked."""
    writes: dict[str, list[Write]] = field(default_factory=dict)
    """By task id, control writes included."""
    sent: list[Value] = field(default_factory=list)
    problem: Opaque | None = None
    guessed: dict[str, int] = field(default_factory=dict)
    """The DeltaChannels whose value depends on the reducer, which is not stored, each with its number of writes."""

    @property
    def tree(self) -> dict[str, Value]:
        """Everything that a path can reach."""
        return self.values if self.input is ABSENT else {START: self.input, **self.values}

    def output_of(self, task_id: str | None) -> list[Write]:
        return [write for write in self.writes.get(str(task_id), ()) if write.channel not in CONTROL]

    def input_of(self, task: Task) -> Value:
        """A Send's own input."""
        known = task.send_index is not None and task.send_index < len(self.sent)
        return self.sent[task.send_index or 0] if known else ABSENT
