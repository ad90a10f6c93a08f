"""Deletes in small transactions, so that a prune can stop at any point and be run again."""

import contextlib
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter

import msgspec

from explorer.errors import Refusal
from explorer.housekeeping.prune.prunable import prunable_now, thread_batches
from explorer.progress import ProgressCallback
from explorer.storage.batches import weighed_batches
from explorer.storage.maintenance import CommitUnconfirmed, Deleter, RowGroup, ThreadVersion
from explorer.storage.packed import packed, packed_sorted
from explorer.storage.store import Store, ThreadKey

BYTES_AT_ONCE = 2**22


class Pruned(msgspec.Struct):
    """What a prune deleted."""

    threads: int
    checkpoints: int
    bytes: int
    moved: list[str]
    """The threads that were written to since the plan, and were skipped from then on."""
    protected: list[str]
    """The threads whose rows the database did not allow to be deleted."""
    error: str | None
    """What stopped the prune after it had begun to delete."""
    disk_bytes: int | None = None
    """The file's size after a vacuum."""
    vacuum_error: str | None = None
    """Why the vacuum failed, after rows were deleted."""

    @property
    def is_complete(self) -> bool:
        return not self.protected and self.error is None and self.vacuum_error is None


def delete_rows(
    store: Store, versions: Iterable[ThreadVersion], total: int, progress: ProgressCallback, keep: int | None = None
) -> Pruned:
    """Prunes the threads that still have these versions. Progress counts bytes, of `total`."""
    in_order = packed_sorted(versions, ThreadVersion, attrgetter("thread_id"))
    keys, upcoming = packed((ThreadKey._make(version[:4]) for version in in_order), ThreadKey), iter(in_order)
    with contextlib.closing(store.deleter()) as deleter:
        deletion = _Deletion(deleter)
        try:
            for threads in thread_batches(keys):
                planned = {version.thread_id: version for version in islice(upcoming, len(threads))}
                found = prunable_now(store, threads, keep)
                unmoved = [one for one in found if one.version == planned[one.version.thread_id]]
                deletion.versions = {one.version.thread_id: one.version for one in unmoved}
                deletion.moved += [key.thread_id for key in threads if key.thread_id not in deletion.versions]
                rows = (group for one in unmoved for group in one.rows)
                for batch in weighed_batches(rows, lambda group: group.size, BYTES_AT_ONCE):
                    progress(deletion.bytes, total)
                    deletion.delete(batch)
        except CommitUnconfirmed as refusal:
            return deletion.outcome(f"{refusal} The last transaction is not counted, but may have deleted more.")
        except Refusal as refusal:
            if not deletion.reduced:  # a refusal tells the caller that nothing has changed
                raise
            return deletion.outcome(str(refusal))
    return deletion.outcome()


class _Deletion:
    def __init__(self, deleter: Deleter) -> None:
        self._deleter = deleter
        self.versions: dict[str, ThreadVersion] = {}
        """The version that each thread must still have for its next rows to be deleted."""
        self.moved: list[str] = []
        self.protected: list[str] = []
        self.reduced: set[str] = set()
        self.checkpoints = self.bytes = 0

    def delete(self, batch: list[RowGroup]) -> None:
        rows = [group for group in batch if group.thread_id in self.versions]
        if not rows:
            return
        skipped = self._deleter.delete([self.versions[thread_id] for thread_id in {p.thread_id for p in rows}], rows)
        self.moved += sorted(skipped.moved)
        self.protected += sorted(skipped.protected)
        for thread_id in skipped.moved | skipped.protected:
            del self.versions[thread_id]
        for group in rows:
            if version := self.versions.get(group.thread_id):
                self.reduced.add(group.thread_id)
                self.bytes += group.size
                if group.kind == "checkpoint":
                    self.checkpoints += 1
                    self.versions[group.thread_id] = version._replace(checkpoints=version.checkpoints - 1)

    def outcome(self, error: str | None = None) -> Pruned:
        threads = len(self.reduced.difference(self.moved, self.protected))
        return Pruned(threads, self.checkpoints, self.bytes, self.moved, self.protected, error)
