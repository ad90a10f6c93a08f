"""Where the bytes are, by thread and by state key, and what a prune would free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from operator import itemgetter

import msgspec

from explorer.analysis.items import measure_items
from explorer.errors import CannotRead
from explorer.history.channels import is_state
from explorer.history.checkpoint import Checkpoint
from explorer.history.step import Status
from explorer.history.threads import describe_threads
from explorer.housekeeping.prune.leftovers import leftovers
from explorer.housekeeping.prune.prunable import by_thread, is_older, prunable_of, thread_batches
from explorer.housekeeping.units import span
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.maintenance import ChannelBytes, RowGroup
from explorer.storage.packed import packed, packed_sorted
from explorer.storage.store import Capability, CheckpointRow, Store, ThreadKey, require

AGES = tuple(timedelta(days) for days in (30, 7, 1, 0))
_BATCHES_ALONE = 4  # with no more than these, other processes would save less than they take to start


class ThreadSize(msgspec.Struct, gc=False):
    thread_id: str
    status: Status
    checkpoints: int
    updated_at: str | None
    bytes: int
    prunable_bytes: int
    keys: dict[str, int]
    """The bytes of each state key."""


class KeySize(msgspec.Struct):
    key: str
    bytes: int
    in_checkpoints: int
    in_writes: int


class PruneEstimate(msgspec.Struct):
    older_than: str
    threads: int
    bytes: int


class SizeReport(msgspec.Struct):
    disk_bytes: int
    """With indexes and free pages."""
    bytes: int
    """Checkpoints, metadata, values and writes, as they are stored."""
    other_bytes: int
    """Those of no state key: versions, metadata, inputs, Sends, errors, and checkpoints that cannot be read."""
    keys: list[KeySize]
    threads: Sequence[ThreadSize]
    prune: list[PruneEstimate]
    leftovers: dict[str, int]
    """By thread id, the bytes of rows whose thread has no checkpoint. No other figure counts them."""
    stray_bytes: int
    """Of `bytes`, those in writes whose thread is there, but not their checkpoint."""
    store: dict[str, int] | None = None
    """The `items` and `bytes` of the long-term Store, if there is one that may be read."""


class Measured(msgspec.Struct):
    """The sizes of one batch of threads."""

    threads: list[ThreadSize]
    in_checkpoints: dict[str, int]
    in_writes: dict[str, int]
    stray_bytes: int


Spread = Callable[[list[Sequence[ThreadKey]]], Iterator[Measured]]
"""Has other processes call `measure_threads` for each batch, and gives the results in order."""


def measure_size(store: Store, progress: ProgressCallback = no_progress, spread: Spread | None = None) -> SizeReport:
    """Keys and threads come largest first. Progress counts checkpoints."""
    require(store, Capability.SIZE)
    values, writes, stray_bytes = Counter[str](), Counter[str](), 0

    def measured_threads() -> Iterator[ThreadSize]:
        nonlocal stray_bytes
        for measured in _measure_batches(store, progress, spread):
            values.update(measured.in_checkpoints)
            writes.update(measured.in_writes)
            stray_bytes += measured.stray_bytes
            yield from measured.threads

    threads = packed_sorted(measured_threads(), ThreadSize, lambda thread: -thread.bytes)
    by_key = [KeySize(key, size, values[key], writes[key]) for key, size in (values + writes).most_common()]
    stored = sum(thread.bytes for thread in threads)
    other = stored - sum(key.bytes for key in by_key)
    left = {version.thread_id: sum(group.size for group in rows) for version, rows in leftovers(store)}
    on_disk = store.sizes().on_disk()
    return SizeReport(on_disk, stored, other, by_key, threads, _estimates(threads), left, stray_bytes, _items(store))


def _measure_batches(store: Store, progress: ProgressCallback, spread: Spread | None) -> Iterator[Measured]:
    keys = packed_sorted(store.thread_keys(), ThreadKey)
    batches, done, total = thread_batches(keys), 0, sum(key.checkpoints for key in keys)

    def report(more: int = 0) -> None:
        progress(min(done + more, total), total)

    if spread and len(batches) > _BATCHES_ALONE:
        results = spread(batches)
    else:
        results = (measure_threads(store, batch, report) for batch in batches)
    for batch in batches:
        report()
        yield next(results)
        done += sum(key.checkpoints for key in batch)


def measure_threads(
    store: Store, keys: Sequence[ThreadKey], report: Callable[[int], object] = lambda _: None
) -> Measured:
    """`report` gets the checkpoints read so far, and may raise to cancel."""
    sizes, ids = store.sizes(), [key.thread_id for key in keys]
    rows = sizes.row_groups(ids)
    measured = Measured([], {}, {}, sum(group.size for group in rows if group.kind == "writes"))
    by_key: defaultdict[str, dict[str, int]] = defaultdict(dict)
    values = _packed_values(store, rows, report) if sizes.packs_values else sizes.values(ids)
    for found, overall in ((values, measured.in_checkpoints), (sizes.writes(ids), measured.in_writes)):
        for thread_id, channel, size in found:
            if size and is_state(channel):
                by_key[thread_id][channel] = by_key[thread_id].get(channel, 0) + size
                overall[channel] = overall.get(channel, 0) + size
    own, key_of, spare = by_thread(rows), {key.thread_id: key for key in keys}, dict.fromkeys(ids, 0)

    def noting_prunable(head: CheckpointRow) -> CheckpointRow:
        if found := prunable_of(store, key_of[head.thread_id], head, own[head.thread_id]):
            spare[head.thread_id] = found.size
        return head

    heads = map(noting_prunable, store.heads(keys)) if Capability.PRUNE in store.capabilities else None
    for thread in describe_threads(store, keys, heads):
        name = thread.thread_id
        total = sum(group.size for group in own[name])
        largest_first = dict(sorted(by_key[name].items(), key=itemgetter(1), reverse=True))
        measured.threads.append(
            ThreadSize(
                name, thread.status, thread.checkpoints or 0, thread.updated_at, total, spare[name], largest_first
            )
        )
    return measured


def _packed_values(store: Store, rows: list[RowGroup], report: Callable[[int], object]) -> Iterator[ChannelBytes]:
    keys = [
        (thread_id, ns, name)
        for thread_id, ns, kind, name, _, _ in rows
        if kind == "checkpoint" and type(ns) is type(name) is str
    ]
    sizes: defaultdict[tuple[str, str], int] = defaultdict(int)
    for count, row in enumerate(store.rows_with_values(keys)):
        if count % 64 == 0:
            report(count)
        checkpoint = Checkpoint(row)
        for channel in checkpoint.state_channels():
            _, data = checkpoint.blob(channel) or ("", None)
            sizes[row.thread_id, channel] += len(data or b"")
    return (ChannelBytes(*key, size) for key, size in sizes.items())


def _items(store: Store) -> dict[str, int] | None:
    with suppress(CannotRead):  # a role may have rights on the checkpoint tables alone
        if table := store.item_table():
            size = measure_items(table)
            return {"items": size.items, "bytes": size.bytes}
    return None


def _estimates(threads: Sequence[ThreadSize]) -> list[PruneEstimate]:
    estimates: list[PruneEstimate] = []
    old = packed((thread for thread in threads if thread.prunable_bytes), ThreadSize)
    for age in sorted(AGES):
        old = packed((thread for thread in old if is_older(thread.updated_at, age)), ThreadSize)
        estimates.insert(0, PruneEstimate(span(age), len(old), sum(thread.prunable_bytes for thread in old)))
    return estimates
