"""Weighs one batch of threads: in all, by state key, and by what a prune would free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

import msgspec

from explorer.history.channels import is_state
from explorer.history.checkpoint import Checkpoint, stored_values
from explorer.history.step import Status
from explorer.history.threads import describe_threads
from explorer.housekeeping.prune.needed import stands_alone
from explorer.housekeeping.prune.prunable import by_thread, find_prunable, prunable_of
from explorer.storage.maintenance import RowGroup
from explorer.storage.store import FOLDED_CHECKPOINTS, BareCheckpoint, Capability, Store, ThreadKey

_ByChannel = dict[str, dict[str, int]]
"""Bytes by thread id and channel."""


class ThreadSize(msgspec.Struct, gc=False):
    thread_id: str
    status: Status
    checkpoints: int
    updated_at: str | None
    bytes: int
    prunable_bytes: int
    keys: dict[str, int]
    """The bytes of each state key."""


class Measured(msgspec.Struct):
    threads: list[ThreadSize]
    in_checkpoints: dict[str, int]
    in_writes: dict[str, int]
    stray_bytes: int


class _Sums(msgspec.Struct, gc=False):
    checkpoints: int
    size: int
    by_channel: dict[str, int]


def measure_threads(
    store: Store, keys: Sequence[ThreadKey], report: Callable[[int], object] = lambda _: None
) -> Measured:
    """`report` gets the checkpoints read so far, and may raise to cancel."""
    sizes = store.sizes()
    writes = _by_channel(sizes.writes([key.thread_id for key in keys]))
    values, totals = _from_bare_blobs(store, keys)
    others = [key.thread_id for key in keys if key.thread_id not in totals]
    rows = sizes.row_groups(others) if others else []
    if sizes.packs_values:
        values |= _by_channel(_packed_values(store, [row for row in rows if row.thread_id not in values], report))
    else:
        values = _by_channel(sizes.values(others))
    for thread_id in totals:
        totals[thread_id] += sum(writes.get(thread_id, {}).values())

    pruning = _Pruning(store, keys, rows, totals)
    threads = describe_threads(store, keys, pruning.heads() if Capability.PRUNE in store.capabilities else None)
    measured = Measured([], {}, {}, sum(group.size for group in rows if group.kind == "writes"))
    stored = Counter(totals)
    for group in rows:
        stored[group.thread_id] += group.size
    for thread in threads:
        name, by_key = thread.thread_id, dict[str, int]()
        for found, overall in ((values, measured.in_checkpoints), (writes, measured.in_writes)):
            for channel, size in found[name].items() if name in found else ():
                if size and is_state(channel):
                    by_key[channel] = by_key.get(channel, 0) + size
                    overall[channel] = overall.get(channel, 0) + size
        largest_first = dict(sorted(by_key.items(), key=itemgetter(1), reverse=True))
        count, spare = thread.checkpoints or 0, pruning.spare.get(name, 0)
        measured.threads.append(
            ThreadSize(name, thread.status, count, thread.updated_at, stored[name], spare, largest_first)
        )
    return measured


class _Pruning:
    """Works out each thread's `spare` bytes while its head passes by. The threads in `totals` come without `rows`."""

    def __init__(self, store: Store, keys: Sequence[ThreadKey], rows: list[RowGroup], totals: dict[str, int]) -> None:
        self._store, self._keys, self._rows, self._totals = store, keys, by_thread(rows), totals
        self.spare: dict[str, int] = {}

    def heads(self) -> Iterator[Checkpoint]:
        store, key_of, later = self._store, {key.thread_id: key for key in self._keys}, []
        for head in map(Checkpoint, store.heads(self._keys)):
            row, name = head.row, head.row.thread_id
            if name not in self._totals:
                if found := prunable_of(store, key_of[name], head, self._rows[name]):
                    self.spare[name] = found.size
            elif stands_alone(head):
                self.spare[name] = self._totals[name] - len(row.data or b"") - len(row.metadata or b"")
            else:
                later.append(key_of[name])
            yield head
        if later:
            rows = store.sizes().row_groups([key.thread_id for key in later])
            self.spare.update((found.version.thread_id, found.size) for found in find_prunable(store, later, rows))


def _from_bare_blobs(store: Store, keys: Sequence[ThreadKey]) -> tuple[_ByChannel, dict[str, int]]:
    """The values of the usual threads, and the bytes of their checkpoints if they have only a root graph."""
    if not (blobs := store.bare_blobs()):
        return {}, {}
    counts = {key.thread_id: key.checkpoints for key in keys if key.checkpoints <= FOLDED_CHECKPOINTS}
    folded = {name: sums for name, sums in blobs.fold_checkpoints(list(counts), _add_up).items() if sums}
    unchanged = [name for name, sums in folded.items() if sums.checkpoints == counts[name]]
    totals = {name: folded[name].size for name in blobs.root_only(unchanged)}
    return {name: sums.by_channel for name, sums in folded.items()}, totals


def _add_up(checkpoints: Iterator[BareCheckpoint]) -> _Sums | None:
    count, total, by_channel = 0, 0, dict[str, int]()
    for _, data, size in checkpoints:
        if (values := stored_values(data)) is None:
            return None
        count, total = count + 1, total + size
        for channel, raw in values.items():
            by_channel[channel] = by_channel.get(channel, 0) + len(raw)
    return _Sums(count, total, by_channel)


def _packed_values(
    store: Store, rows: list[RowGroup], report: Callable[[int], object]
) -> Iterator[tuple[str, str, int]]:
    keys = [
        (group.thread_id, group.ns, group.name)
        for group in rows
        if group.kind == "checkpoint" and type(group.ns) is type(group.name) is str
    ]
    for count, row in enumerate(store.rows_with_values(keys)):
        if count % 64 == 0:
            report(count)
        checkpoint = Checkpoint(row)
        for channel in checkpoint.state_channels():
            _, data = checkpoint.blob(channel) or ("", None)
            yield row.thread_id, channel, len(data or b"")


def _by_channel(found: Iterable[tuple[str, str, int]]) -> _ByChannel:
    sizes: _ByChannel = defaultdict(dict)
    for thread_id, channel, size in found:
        own = sizes[thread_id]
        own[channel] = own.get(channel, 0) + size
    return sizes
