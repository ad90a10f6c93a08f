"""One thing that is wrong with a thread, and its repair."""

from collections.abc import Sequence
from typing import Literal

import msgspec

Code = Literal[
    "loop",
    "conflicting-writes",
    "nul-byte",
    "unanswered-tool-call",
    "orphan-tool-result",
    "duplicate-messages",
    "empty-message",
    "oversized-message",
    "bad-answer",
    "dropped-task",
    "lost-turn",
    "swallowed-error",
]
"""In the order in which they are listed: the likeliest cause first."""


class Mend(msgspec.Struct, frozen=True):
    """One edit of a list of messages. `index` counts in the list as it is stored, before any other edit."""

    operation: Literal["set", "insert", "remove"]
    index: int
    path: str
    text: str = ""
    """The new value, as JSON."""


class Finding(msgspec.Struct, kw_only=True):
    thread_id: str
    ns: str
    checkpoint_id: str
    """Where to look: the head, or the step at which it happened or began."""
    code: Code
    message: str
    path: str | None = None
    repair: str | None = None
    """What a repair would do, or None if there is none."""
    likely: bool = False
    """The rows allow another explanation. The message says so too."""
    blocks: bool = False
    """It is why the thread stands here, so a plain resume would fail or loop again."""
    task_id: str | None = None
    mends: tuple[Mend, ...] = ()
    rerun: bool = False
    """The repair starts the head's tasks over."""
    subject: str = ""
    """Tells one fault from another of its code, where a subgraph and its parent both hold it."""

    def __repr__(self) -> str:
        return f"<Finding {self.code} in {self.thread_id!r}: {self.message}>"


def leading(findings: Sequence[Finding], status: str) -> Finding | None:
    """The one that says more than the thread's own error or question does."""
    telling = (each for each in findings if each.blocks or status == "done" or each.code == "dropped-task")
    return next(telling, None)
