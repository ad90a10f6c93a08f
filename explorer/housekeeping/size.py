"""Where the bytes are, by thread and by state key, and what a prune would free."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

import msgspec

from explorer.analysis.items import measure_items
from explorer.errors import CannotRead
from explorer.housekeeping.prune.leftovers import leftovers
from explorer.housekeeping.prune.prunable import is_older, thread_batches
from explorer.housekeeping.thread_sizes import Measured, ThreadSize, measure_threads
from explorer.housekeeping.units import span
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.packed import packed, packed_sorted
from explorer.storage.store import Capability, Store, ThreadKey, require

AGES = tuple(timedelta(days) for days in (30, 7, 1, 0))
_BATCHES_ALONE = 4  # with no more than these, other processes would save less than they take to start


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


Spread = Callable[[list[Sequence[ThreadKey]]], Iterator[Measured]]
"""Has other processes call `measure_threads` for each batch, and gives the results in order."""


def measure_size(
    store: Store,
    progress: ProgressCallback = no_progress,
    spread: Spread | None = None,
    keys: Sequence[ThreadKey] | None = None,
) -> SizeReport:
    """Keys and threads come largest first. Progress counts checkpoints. `keys` are those of all threads."""
    require(store, Capability.SIZE)
    values, writes, stray_bytes = Counter[str](), Counter[str](), 0

    def measured_threads() -> Iterator[ThreadSize]:
        nonlocal stray_bytes
        for measured in _measure_batches(store, keys, progress, spread):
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


def _measure_batches(
    store: Store, known: Sequence[ThreadKey] | None, progress: ProgressCallback, spread: Spread | None
) -> Iterator[Measured]:
    keys = packed_sorted(known or store.thread_keys(), ThreadKey)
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
