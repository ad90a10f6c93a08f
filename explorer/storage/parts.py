"""What weighing and deleting need from a database. A `Store` can do neither, and only an `Eraser` can write."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from explorer.errors import Refusal

BlobKey = tuple[str, str, str, str]
"""A thread id, a namespace, a channel and a version."""


class Part(NamedTuple):
    """What is deleted as one: a checkpoint with its writes, writes that have no checkpoint, or a shared value."""

    thread_id: str
    ns: str
    kind: Literal["checkpoint", "writes", "blob"]
    name: str  # a checkpoint id, or a blob's channel
    version: str
    size: int


class ChannelBytes(NamedTuple):
    thread_id: str
    channel: str
    size: int


class Standing(NamedTuple):
    """Differs once anything has been added to a thread."""

    thread_id: str
    head_id: str
    latest_id: str
    checkpoints: int
    head_writes: int


class Scales(Protocol):
    keeps_history: bool
    packs_values: bool
    """Whether a checkpoint's values are inside its row, where `values` cannot tell them apart."""

    def on_disk(self) -> int:
        """With indexes and free pages."""

    def parts(self, thread_ids: Sequence[str]) -> list[Part]: ...

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        """The shared values that no checkpoint names."""

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...


class Left(NamedTuple):
    """The threads of which a transaction deleted nothing."""

    moved: set[str]
    """They no longer stand as expected."""
    protected: set[str]
    """The database passes over some of their rows without an error, as row-level security does."""


class Unconfirmed(Refusal):
    """The connection was lost during a commit, which may or may not have taken effect."""


class Eraser(Protocol):
    def erase(self, expected: Sequence[Standing], parts: Sequence[Part]) -> Left:
        """One transaction, in which all of a thread's parts go or none."""

    def close(self) -> None: ...
