"""What happens during a run. A task's `name` is its node's, after those of the subgraphs around it: `review/ask`."""

from typing import Literal, NamedTuple

import msgspec

from explorer.values.model import Value


class TaskStarted(msgspec.Struct, frozen=True, tag="task_started", tag_field="kind"):
    task_id: str
    name: str


class TaskFinished(msgspec.Struct, frozen=True, tag="task_finished", tag_field="kind"):
    task_id: str
    name: str
    seconds: float


class TaskFailed(msgspec.Struct, frozen=True, tag="task_failed", tag_field="kind"):
    task_id: str
    name: str
    seconds: float
    error: str
    traceback: str
    """Empty for a subgraph whose inner task has shown it."""


class TaskPaused(msgspec.Struct, frozen=True, tag="task_paused", tag_field="kind"):
    task_id: str
    name: str
    seconds: float
    asks: bool


class Printed(msgspec.Struct, frozen=True, tag="printed", tag_field="kind"):
    text: str


class Token(msgspec.Struct, frozen=True, tag="token", tag_field="kind"):
    task_id: str
    name: str
    text: str


class CheckpointStored(msgspec.Struct, frozen=True, tag="checkpoint_stored", tag_field="kind"):
    ns: str
    checkpoint_id: str
    step: int | None


class Copied(msgspec.Struct, frozen=True, tag="copied", tag_field="kind"):
    """How much of the history has reached a new thread."""

    checkpoints: int


class Question(NamedTuple):
    id: str
    name: str
    value: Value


class Outcome(msgspec.Struct, frozen=True):
    """The last event of every run."""

    thread_id: str
    status: Literal["done", "interrupted", "paused", "stored", "failed", "killed", "collided"]
    reason: Literal["step", "until", "breakpoint", "max_steps", "recursion_limit", "cancelled"] | None = None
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

    @property
    def ok(self) -> bool:
        return self.status not in ("failed", "killed", "collided") and not self.undelivered


RunEvent = TaskStarted | TaskFinished | TaskFailed | TaskPaused | Printed | Token | CheckpointStored | Copied
Event = RunEvent | Outcome
