"""What a store must provide, and the rows that it hands over."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec

MAX_ROW_BYTES = 256 * 2**20
"""A larger blob is not read at all: its `data` is None."""

SENDS_CHANNEL = "__pregel_tasks"

TRIGGER_PREFIXES = ("branch:", "join:", "start:", "__start__:")

SCHEDULING_CHANNELS = (*TRIGGER_PREFIXES, SENDS_CHANNEL)
"""Prefixes of the channels whose values decide what runs next."""

STATUS_CHANNELS = ("__error__", "__interrupt__")
"""The writes whose values a timeline shows."""

Key = tuple[str, str, str]
"""A thread id, a namespace and a checkpoint id."""

Blob = tuple[str, bytes | msgspec.Raw | None]
"""A serializer's type name and its bytes. The bytes are None where they were not asked for."""


class ThreadKey(NamedTuple):
    """What an index can tell about a thread."""

    thread_id: str
    head_id: str | None  # the highest checkpoint id of the root graph; None if only subgraph rows are left
    latest_id: str  # the highest in any namespace
    checkpoints: int


class Span(msgspec.Struct, frozen=True):
    """The thread ids from `start` up to `end`, in the store's own order. None is no bound."""

    start: str | None = None
    end: str | None = None


class WriteRow(msgspec.Struct, gc=False):
    task_id: str
    task_path: str
    idx: int
    channel: str
    type: str
    data: bytes | None


class CheckpointRow(msgspec.Struct, gc=False):
    thread_id: str
    ns: str
    checkpoint_id: str
    parent_id: str | None
    type: str
    data: bytes | None
    metadata: bytes | None
    writes: Sequence[WriteRow] = ()
    """In the order in which they were written. Those to STATUS_CHANNELS always have their data."""
    channels: Mapping[str, Blob] | None = None
    """Channel values that the store keeps outside `data`. SCHEDULING_CHANNELS always have their bytes."""
    fault: str | None = None
    """Why the database could not deliver this row."""


class Changes(Protocol):
    def poll(self) -> Collection[str] | None:
        """The ids of the threads written to since the last poll, or None if anything may have changed."""


class Store(Protocol):
    """Read-only, safe to share between threads, and never holding a transaction while the caller works."""

    name: str
    """Safe to display: it holds no password."""

    def spans(self, most: int) -> list[Span]:
        """The threads in parts of about equal size, if several processes would list them sooner than one."""

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        """Every thread, or those among some ids or in one of `spans`, in no particular order."""

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        """The row of each `head_id`, in no particular order. Its `channels` may lack those of the state."""

    def namespaces(self, thread_id: str) -> dict[str, int]:
        """The number of checkpoints in each of a thread's namespaces."""

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        """Highest first."""

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        """The rows that still exist, in the order of `ids` and in bounded memory. `channel` is read as well."""

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        """One row with the bytes of every channel and every write."""

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        """Thread by thread and oldest first, in all namespaces, with every value but only STATUS_CHANNELS' writes."""

    def channel_writes(self, thread_id: str, ns: str, ids: Sequence[str], channel: str) -> dict[str, list[WriteRow]]:
        """One channel's writes, with their data, by checkpoint id."""

    def watch(self) -> Changes:
        """Starts to follow what other processes write."""

    def close(self) -> None: ...
