"""What a run reports while it goes on."""

from explorer.runner.events import (
    CheckpointStored,
    Copied,
    Event,
    Outcome,
    Printed,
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
    "TaskFailed",
    "TaskFinished",
    "TaskPaused",
    "TaskStarted",
    "Token",
]
