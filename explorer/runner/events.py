"""What happens during a run: the worker's events, which its protocol defines, and the outcome."""

from typing import NamedTuple

import msgspec

from explorer.errors import Remedy
from explorer.values.model import Value
from explorer.worker.protocol import (
    CheckpointStored,
    Copied,
    PauseReason,
    Printed,
    RunEvent,
    Status,
    TaskFailed,
    TaskFinished,
    TaskPaused,
    TaskStarted,
    Token,
)

__all__ = [
    "CheckpointStored",
    "Copied",
    "Event",
    "Outcome",
    "Printed",
    "Question",
    "RunEvent",
    "TaskFailed",
    "TaskFinished",
    "TaskPaused",
    "TaskStarted",
    "Token",
]


class Question(NamedTuple):
    id: str
    name: str
    value: Value


class Outcome(msgspec.Struct, frozen=True):
    """The last event of every run."""

    thread_id: str
    status: Status
    reason: PauseReason | None = None
    """Why it is paused."""
    checkpoint_id: str | None = None
    steps: int = 0
    next: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    undelivered: tuple[Question, ...] = ()
    """The questions that were answered, but that the run did not ask as they had been shown."""
    error: str | None = None
    traceback: str = ""
    """Empty if a failed task has shown it."""
    remedy: Remedy | None = None
    """What to do about `error`, where the explorer itself stopped a task."""

    @property
    def ok(self) -> bool:
        return self.status not in ("failed", "killed", "collided") and not self.undelivered


Event = RunEvent | Outcome
