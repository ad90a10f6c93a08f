"""Where the bytes are, by thread and by state key, and what a prune would free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

import msgspec

from explorer.analysis.items import measure_items
from explorer.errors import CannotRead
from explorer.history.channels import is_state
from explorer.history.checkpoint import Checkpoint
from explorer.history.step import Status
from explorer.history.threads import describe_threads
from explorer.housekeeping.progress import ProgressCallback, no_progress
from explorer.housekeeping.prune.leftovers import leftovers
from explorer.housekeeping.prune.prunable import find_prunable, is_older, thread_batches
from explorer.housekeeping.units import span
from explorer.storage.maintenance import ChannelBytes
from explorer.storage.store import Capability, Store, ThreadKey, require

AGES = tuple(timedelta(days) for days in (30, 7, 1, 0))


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
    threads: list[ThreadSize]
    prune: list[PruneEstimate]
    leftovers: dict[str, int]
    """By thread id, the bytes of rows whose thread has no checkpoint. No other figure counts them."""
    stray_bytes: int
    """Of `bytes`, those in writes whose thread is there, but not their checkpoint."""
    store: dict[str, int] | None = None
    """The `items` and `bytes` of the long-term Store, if there is one that may be read."""


def measure_size(store: Store, progress: ProgressCallback = no_progress) -> SizeReport:
    """Keys and threads come largest first. Progress counts checkpoints."""
    require(store, Capability.SIZE)
    keys = sorted(store.thread_keys())
    measurer = _Measurer(store, lambda done: progress(min(done, total), total))
    total = sum(key.checkpoints for key in keys)
    threads = [thread for batch in thread_batches(keys) for thread in measurer.threads(batch)]
    threads.sort(key=lambda thread: -thread.bytes)
    values, writes = measurer.in_checkpoints, measurer.in_writes
    by_key = [KeySize(key, size, values[key], writes[key]) for key, size in (values + writes).most_common()]
    stored = sum(thread.bytes for thread in threads)
    other = stored - sum(key.bytes for key in by_key)
    left = {version.thread_id: sum(group.size for group in rows) for version, rows in leftovers(store)}
    estimates = [_estimate(threads, age) for age in AGES]
    return SizeReport(
        measurer.sizes.on_disk(), stored, other, by_key, threads, estimates, left, measurer.stray_bytes, _items(store)
    )


def _items(store: Store) -> dict[str, int] | None:
    with suppress(CannotRead):  # a role may have rights on the checkpoint tables alone
        if table := store.item_table():
            size = measure_items(table)
            return {"items": size.items, "bytes": size.bytes}
    return None


def _estimate(threads: Sequence[ThreadSize], age: timedelta) -> PruneEstimate:
    sizes = [t.prunable_bytes for t in threads if t.prunable_bytes and is_older(t.updated_at, age)]
    return PruneEstimate(span(age), len(sizes), sum(sizes))


class _Measurer:
    def __init__(self, store: Store, report: Callable[[int], object]) -> None:
        self._store, self._report = store, report
        self.sizes = store.sizes()
        self.in_checkpoints: Counter[str] = Counter()
        self.in_writes: Counter[str] = Counter()
        self.stray_bytes = self._done = 0

    def threads(self, keys: list[ThreadKey]) -> Iterator[ThreadSize]:
        self._report(self._done)
        ids = [key.thread_id for key in keys]
        rows = self.sizes.row_groups(ids)
        totals: Counter[str] = Counter()
        for group in rows:
            totals[group.thread_id] += group.size
        self.stray_bytes += sum(group.size for group in rows if group.kind == "writes")
        by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
        values = self._packed_values(ids) if self.sizes.packs_values else self.sizes.values(ids)
        for found, overall in ((values, self.in_checkpoints), (self.sizes.writes(ids), self.in_writes)):
            for thread_id, channel, size in found:
                if size and is_state(channel):
                    by_key[thread_id][channel] += size
                    overall[channel] += size
        prunable = find_prunable(self._store, keys, rows) if Capability.PRUNE in self._store.capabilities else ()
        spare = {found.version.thread_id: found.size for found in prunable}
        for thread in describe_threads(self._store, keys):
            name = thread.thread_id
            own = dict(by_key[name].most_common())
            yield ThreadSize(
                name, thread.status, thread.checkpoints, thread.updated_at, totals[name], spare.get(name, 0), own
            )
        self._done += sum(key.checkpoints for key in keys)

    def _packed_values(self, thread_ids: list[str]) -> Iterator[ChannelBytes]:
        for count, row in enumerate(self._store.scan(thread_ids)):
            if count % 64 == 0:
                self._report(self._done + count)
            checkpoint = Checkpoint(row)
            for channel in checkpoint.state_channels():
                _, data = checkpoint.blob(channel) or ("", None)
                yield ChannelBytes(row.thread_id, channel, len(data or b""))
