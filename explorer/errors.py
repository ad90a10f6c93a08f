"""The errors that users are meant to see. Each has a type to catch, a cause, and often a remedy."""

from explorer.worker.remedies import FOR_LIBRARY, Advice, Remedy, Wording

__all__ = [
    "Advice",
    "BadInput",
    "Cancelled",
    "CannotRead",
    "CannotWrite",
    "NotFound",
    "Refusal",
    "Rejected",
    "Remedy",
    "SetupProblem",
    "ThreadBusy",
    "ThreadMoved",
    "Unsupported",
    "Wording",
]


class Refusal(Exception):
    """Bad input, or an action that is not safe. Nothing has been changed.

    `cause` names no option and no key: each face adds its own words for `remedy`.
    """

    def __init__(self, cause: str, remedy: Remedy | None = None, subject: str = "") -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy
        self.advice: tuple[Advice, ...] = (Advice(cause, remedy, subject),)

    def worded(self, wording: Wording) -> str:
        return "\n".join(each.worded(wording) for each in self.advice)

    def __str__(self) -> str:
        return self.worded(FOR_LIBRARY)


class BadInput(Refusal):
    """An argument is malformed, or does not go with another."""


class NotFound(Refusal):
    """There is no such thread, checkpoint, namespace, task or path."""


class CannotRead(Refusal):
    """The database, or a row in it, cannot be read."""


class CannotWrite(Refusal):
    """The database or the file is locked, full or read-only."""


class Unsupported(Refusal):
    """This store, thread, system or release of LangGraph cannot do that."""


class SetupProblem(Refusal):
    """The project, its interpreter or its graph cannot be found or loaded."""


class Rejected(Refusal):
    """The graph or the thread cannot take this edit, answer, result or action."""


class ThreadMoved(Refusal):
    """The thread has changed since it was looked at."""


class ThreadBusy(Refusal):
    """Another explorer is running the thread, or the application may be."""


class Cancelled(Refusal):
    """The user stopped it before anything was written."""
