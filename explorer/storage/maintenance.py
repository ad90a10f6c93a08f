"""What size, prune, delete and vacuum need from a backend that supports them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import msgspec

from explorer.errors import CannotWrite

BlobKey = tuple[str, str, str, str]
"""A thread id, a namespace, a channel and a version."""

HUGE_WEIGHT = 2**24
_ROW_WEIGHT = 512

PARTLY_DELETED = "partly deleted: run forge-explorer delete again"
"""The type given to the head of a thread that cannot go in one transaction. The head goes last.

No serializer knows it, so LangGraph raises an error with these words and does not load half a thread.
"""


class RowGroup(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Rows that are deleted together: a checkpoint with its writes, writes without a checkpoint, or a blob."""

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


class ThreadVersion(NamedTuple):
    """Changes whenever a checkpoint or a write is added to the thread."""

    thread_id: str
    head_id: str | None
    latest_id: str | None
    checkpoints: int
    head_writes: int


class Sizes(Protocol):
    """How many bytes the rows take."""

    packs_values: bool
    """Whether a checkpoint's values are inside its row, where `values` cannot tell them apart."""

    def on_disk(self) -> int:
        """With indexes and free pages."""

    def row_groups(self, thread_ids: Sequence[str]) -> list[RowGroup]: ...

    def threads_without_checkpoints(self) -> list[str]:
        """Those of which only writes or values are left."""

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        """The shared values that no checkpoint names."""

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]: ...


class Skipped(NamedTuple):
    """The threads of which a transaction deleted nothing."""

    moved: set[str]
    """They were written to after their version was taken."""
    protected: set[str]
    """The database kept some of their rows without an error, as row-level security does."""


class CommitUnconfirmed(CannotWrite):
    """Some rows may have gone: a commit was not confirmed, or the last of several steps failed."""


class Deleter(Protocol):
    def delete(self, expected: Sequence[ThreadVersion], groups: Sequence[RowGroup]) -> Skipped:
        """One transaction, in which all of a thread's groups go or none."""

    def close(self) -> None: ...


class ThreadRows(NamedTuple):
    """All that is stored under a thread's id, in every namespace. It changes with any write."""

    thread_id: str
    checkpoints: int
    other_rows: int
    size: int
    latest_id: str

    @property
    def weight(self) -> int:
        """The work of deleting it, in bytes."""
        return self.size + (self.checkpoints + self.other_rows) * _ROW_WEIGHT

    @property
    def is_huge(self) -> bool:
        """Whether one transaction could keep SQLite's lock for long. It is erased by itself."""
        return self.weight > HUGE_WEIGHT


class Eraser(Protocol):
    def count(self, thread_ids: Sequence[str]) -> list[ThreadRows]:
        """Of those that have any row. It only reads."""

    def erase(self, expected: Sequence[ThreadRows]) -> Skipped:
        """All of a thread's rows go or none. Where that takes several steps, it is PARTLY_DELETED meanwhile."""

    def empty_log(self) -> bool:
        """Whether the write-ahead log, which holds old pages, could be emptied."""

    def close(self) -> None: ...


class Vacuum(Protocol):
    """Rewrites a local database, to give its free pages back to the disk."""

    def used_bytes(self) -> int: ...

    def scratch_folders(self) -> Sequence[Path]:
        """Each needs room for a copy of the used bytes meanwhile."""

    def run(self, tick: Callable[[], object]) -> None:
        """`tick` may raise to cancel, which leaves the database as it was."""
