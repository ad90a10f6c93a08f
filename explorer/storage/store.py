"""What a store can do, and the rows that it hands over."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import Enum
from itertools import chain, islice
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import msgspec

from explorer.errors import Advice, Unsupported
from explorer.worker.conventions import ERROR, INTERRUPT, SENDS, TRIGGER_PREFIXES

if TYPE_CHECKING:
    from explorer.storage.items import ItemTable
    from explorer.storage.maintenance import Deleter, Eraser, Sizes, Vacuum

T = TypeVar("T")

MAX_ROW_BYTES = 256 * 2**20
"""A larger blob is not read at all: its `data` is None."""

SMALL_WRITE_BYTES = 2**14
"""Up to this size, the writes of a whole batch of checkpoints are read at once."""

FOLDED_CHECKPOINTS = 4000
"""A longer thread is not given to `BareBlobs`, whose query can be neither cancelled nor followed."""

SCHEDULING_CHANNELS = (*TRIGGER_PREFIXES, SENDS)
"""Prefixes of the channels whose values decide what runs next."""

STATUS_CHANNELS = (ERROR, INTERRUPT)
"""The writes whose values a timeline shows."""

STEP_METADATA = ("step", "source", "parents", "writes", "counters_since_delta_snapshot")
"""The metadata keys that change from step to step."""

Key = tuple[str, str, str]
"""A thread id, a namespace and a checkpoint id."""

Blob = tuple[str, bytes | msgspec.Raw | None]
"""A serializer's type name and its bytes. The bytes are None where they were not asked for."""


class ThreadKey(NamedTuple):
    """What is known about a thread without reading a checkpoint."""

    thread_id: str
    head_id: str | None  # the highest checkpoint id of the root graph; None if only subgraph rows are left
    latest_id: str  # the highest in any namespace
    checkpoints: int  # only an estimate where the store `runs_graphs`


class Span(msgspec.Struct, frozen=True):
    """The thread ids from `start` up to `end`, in the store's own order. None is no bound."""

    start: str | None = None
    end: str | None = None


class Narrowing(msgspec.Struct, frozen=True):
    """Facts about the rows of every thread that a caller could choose. A store may ignore any of them."""

    head_writes: tuple[str, ...] = ()
    """Its head has a write to one of these STATUS_CHANNELS."""
    unfinished: bool = False
    """It has no head, or one that is old, damaged, has a write or a Send, or has a value in a trigger channel."""
    metadata: Mapping[str, Collection[str | int | float | bool | None]] = {}
    """Its head's metadata has each key, or the object that a dotted key leads into. A text, flag, null or whole
    number there is one of the values."""
    since_id: str | None = None
    """Its latest id is no lower, or is no UUID of version 6."""


class WriteRow(msgspec.Struct, gc=False):
    task_id: str
    task_path: str
    idx: int
    channel: str
    type: str
    data: bytes | None
    is_unordered: bool = False
    """For an error: the store cannot tell whether it came before or after its task's question."""


class ReportedTask(NamedTuple):
    id: str | None
    name: str | None
    send_index: int | None


class Reported(NamedTuple):
    """What is due at a checkpoint, as a server has worked it out with the graph."""

    tasks: Sequence[ReportedTask]
    complete: bool
    written: Collection[str] = ()
    """The keys that the step before wrote. Their versions stay the same where their values do."""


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
    reported: Reported | None = None
    """Set by a store that has no trigger channels from which the tasks could be derived."""
    is_brief: bool = False
    """Its `data` lacks the state's values, and all versions. It still tells whether the input was ever read."""


class ServerRun(NamedTuple):
    """A run as a server has recorded it, beside the checkpoints."""

    run_id: str
    status: str | None
    graph_id: str | None
    context: bytes | None  # JSON
    error: bytes | None  # JSON or text


class Changes(Protocol):
    def poll(self) -> Collection[str] | None:
        """The ids of the threads written to since the last poll, or None if anything may have changed."""


BareCheckpoint = tuple[str, bytes | None, int]
"""A thread id, a checkpoint, and its bytes together with its metadata's."""

BareWrite = tuple[str, bytes | None, str]
"""A thread id, a value and its channel."""


class BareBlobs(Protocol):
    """Whole threads at little more than the cost of their bytes, for a pass that needs nothing else of a row.

    `fold` gets one thread's rows, with None for a blob that is large or is not plain msgpack. It runs inside a query,
    and maybe again. A thread that is missing from the result must be read as rows.
    """

    def fold_checkpoints(
        self, thread_ids: Sequence[str], fold: Callable[[Iterator[BareCheckpoint]], T]
    ) -> dict[str, T]:
        """Namespace by namespace, oldest first. Their values are inside."""

    def fold_writes(self, thread_ids: Sequence[str], fold: Callable[[Iterator[BareWrite]], T]) -> dict[str, T]:
        """Writes of None are left out."""

    def root_only(self, thread_ids: Sequence[str]) -> set[str]:
        """The threads whose rows all belong to checkpoints of the root graph."""


class Capability(Enum):
    """Each value completes the sentence "This store does not support …"."""

    ROWS = "reading checkpoint rows"
    """As they are stored, which an export needs. A store that `runs_graphs` can be browsed without it."""
    SIZE = "measuring its size"
    PRUNE = "pruning"
    DELETE = "deleting threads"
    VACUUM = "a vacuum"
    TRY = "try, check or capture"
    """The worker can read `location`."""
    RUN = "resume, replay, fork or restore"
    """Through the explorer's worker, which opens `location`, or through the API of a store that `runs_graphs`."""


class Store:
    """A checkpoint database. A backend declares its `capabilities`, and overrides the methods that belong to them.

    It is safe to share between threads, and never holds a transaction while the caller works. Only a `deleter`, an
    `eraser` and a `vacuum` write.
    """

    kind: str
    """The name of its backend, such as `sqlite` or `postgres`."""
    name: str
    """Safe to display: it holds no password."""
    location: str | None
    """What another process would open, or None if none can. It may hold a password."""
    capabilities: frozenset[Capability]
    runs_graphs = False
    """Whether it is a server that reports steps, and runs an action itself."""
    pages_history = False
    """Whether listing a thread's ids or namespaces costs as much as reading all its checkpoints."""
    vacuum_command: str | None = None
    """What an administrator can run, where the explorer does not vacuum."""
    queries_at_once = 1
    """More than one where a query mostly waits for a server."""
    narrows = False
    """Whether `recent_keys` is much sooner for the threads that failed or ask than for all."""
    key_problem: str | None = None
    """Why rows that were read so far could not be decrypted."""

    def way_forward(self, capability: Capability) -> Advice:
        """Why the store lacks a capability, and what to do instead."""
        raise NotImplementedError

    def notice(self) -> str | None:
        """What the user should know before trusting the rows, such as that they lag behind a server."""
        return None

    def close(self) -> None:
        """Releases the connections. The store reconnects if it is used again."""

    def map_large_rows(self) -> None:
        """Reads them faster from now on. Only for a process that may die: it does if the file shrinks meanwhile."""

    def as_stored(self) -> "Store":
        """The store whose rows are not decrypted. Whatever copies rows must read from it."""
        return self

    def encrypts_metadata(self, thread_id: str) -> bool:
        """Rows have their metadata in plain even then, so a copy must treat all of it as secret."""
        return False

    def run_of(self, key: Key) -> ServerRun | None:
        """The run that wrote this checkpoint, in a server's database."""
        return None

    def last_runs(self, thread_ids: Sequence[str]) -> dict[str, ServerRun]:
        return {}

    def item_table(self) -> "ItemTable | None":
        """LangGraph's long-term Store, if the database has one and the backend reads it."""
        return None

    # Capability.ROWS

    def spans(self, most: int) -> list[Span]:
        """The threads in parts of about equal size, if several processes would list them sooner than one."""
        return [Span()]

    def thread_keys(self, among: Collection[str] | Span | None = None) -> Sequence[ThreadKey]:
        """Every thread, or those among some ids or in one of `spans`, in no particular order."""
        raise unsupported(self, Capability.ROWS)

    def thread_ids(self) -> list[str]:
        """Override it where the ids cost much less than the keys."""
        return [key.thread_id for key in self.thread_keys()]

    def recent_keys(self, narrowing: Narrowing) -> Sequence[ThreadKey]:
        """Every thread that the narrowing does not rule out, by `latest_id` from the highest down."""
        return sorted(self.thread_keys(), key=attrgetter("latest_id"), reverse=True)

    def first_keys(self, count: int) -> list[ThreadKey]:
        """Up to so many from the start of all `recent_keys`, if the store finds those much sooner than the rest."""
        return []

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        """The row of each `head_id`, in no particular order. Its `channels` may lack those of the state."""
        raise unsupported(self, Capability.ROWS)

    def brief_heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        """Like `heads`, but a row may be brief. That is enough to see that a run has ended, as most have."""
        return self.heads(threads)

    def heads_with_values(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        """Like `heads`, with the bytes of every channel."""
        rows = (self.whole_checkpoint(key.thread_id, "", key.head_id) for key in threads if key.head_id)
        return filter(None, rows)

    def latest_rows(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        """Like `heads`, for each `latest_id`, in whichever namespace it is. Override it like `oldest_ids`."""
        for key in threads:
            inside = (self.checkpoints(key.thread_id, ns, [key.latest_id]) for ns in self.namespaces(key.thread_id))
            yield from islice(chain.from_iterable(inside), 1)

    def with_subgraphs(self, thread_ids: Sequence[str]) -> set[str]:
        """Those that have a checkpoint outside the root namespace."""
        return {thread_id for thread_id in thread_ids if any(self.namespaces(thread_id))}

    def namespaces(self, thread_id: str) -> dict[str, int]:
        """The number of checkpoints in each of a thread's namespaces."""
        raise unsupported(self, Capability.ROWS)

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        """Highest first."""
        raise unsupported(self, Capability.ROWS)

    def parent_ids(self, thread_id: str, ns: str) -> dict[str, str | None]:
        """By checkpoint id, highest first. Override it where they cost much less than the rows."""
        rows = self.checkpoints(thread_id, ns, self.checkpoint_ids(thread_id, ns))
        return {row.checkpoint_id: row.parent_id for row in rows}

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        """The rows that still exist, in the order of `ids` and in bounded memory. `channel` is read as well."""
        raise unsupported(self, Capability.ROWS)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        """One row with the bytes of every channel and every write."""
        raise unsupported(self, Capability.ROWS)

    def nearly_whole(self, keys: Sequence[Key]) -> Iterator[CheckpointRow]:
        """Like `whole_checkpoint` for each key in turn, but a large write may come without its data."""
        return filter(None, (self.whole_checkpoint(*key) for key in keys))

    def oldest_ids(self, thread_ids: Sequence[str]) -> dict[str, str]:
        """The lowest checkpoint id of each thread's root graph. Override it where one query can serve many threads."""
        return {thread_id: ids[-1] for thread_id in thread_ids if (ids := self.checkpoint_ids(thread_id, ""))}

    def rows_with_values(self, keys: Sequence[Key], channel: str | None = None) -> Iterator[CheckpointRow]:
        """With the bytes of this channel, or of all. Writes may be left out. Override it like `oldest_ids`."""
        return self.nearly_whole(keys)

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        """Thread by thread and oldest first, in all namespaces, with every value but only STATUS_CHANNELS' writes."""
        raise unsupported(self, Capability.ROWS)

    def bare_blobs(self) -> BareBlobs | None:
        """Where that is much faster than `scan`."""
        return None

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        """One channel's writes by checkpoint id. Those of more than `largest` bytes may come without their data."""
        raise unsupported(self, Capability.ROWS)

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        """Each thread's distinct metadata as JSON, in all namespaces, without the STEP_METADATA keys.

        Unless `thorough`, a store may skip older rows that are costly to read.
        """
        raise unsupported(self, Capability.ROWS)

    def watch(self) -> Changes:
        """Starts to follow what other processes write."""
        raise unsupported(self, Capability.ROWS)

    # Where the store `pages_history`

    def page_of_ids(self, thread_id: str, ns: str, before: str | None, count: int) -> tuple[list[str], bool]:
        """The next `count` of `checkpoint_ids`, and whether more follow."""
        raise NotImplementedError

    def namespaces_of_task(self, thread_id: str, ns: str, task_id: str | None, name: str | None) -> list[str]:
        """Those that are named after a task in `ns`, or after the nodes that lead to it."""
        raise NotImplementedError

    def has_namespace(self, thread_id: str, ns: str) -> bool:
        raise NotImplementedError

    def may_have_subgraphs(self, thread_id: str) -> bool:
        raise NotImplementedError

    # Capability.SIZE, PRUNE, DELETE and VACUUM

    def sizes(self) -> "Sizes":
        raise unsupported(self, Capability.SIZE)

    def deleter(self) -> "Deleter":
        """Opens the database a second time, for writing."""
        raise unsupported(self, Capability.PRUNE)

    def eraser(self) -> "Eraser":
        raise unsupported(self, Capability.DELETE)

    def vacuum(self) -> "Vacuum":
        raise unsupported(self, Capability.VACUUM)


def unsupported(store: Store, capability: Capability) -> Unsupported:
    advice = store.way_forward(capability)
    return Unsupported(f"{store.name} does not support {capability.value}. {advice.text}", *advice[1:])


def require(store: Store, capability: Capability) -> None:
    """Raises `Unsupported`, with the way forward, unless the store has the capability."""
    if capability not in store.capabilities:
        raise unsupported(store, capability)
