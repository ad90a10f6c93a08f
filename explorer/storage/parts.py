"""What weighing and deleting need from a database. A `Store` can do neither, and only an `Eraser` can write."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, Protocol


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

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...


class Eraser(Protocol):
    def erase(self, expected: Sequence[Standing], parts: Sequence[Part]) -> Collection[str]:
        """One transaction. Returns the threads that no longer stand as expected, whose parts it has left."""

    def close(self) -> None: ...
