"""Reduces threads that are done, and old enough, to what their final state needs."""

import contextlib
from collections import Counter
from datetime import timedelta

import msgspec

from explorer.errors import Refusal
from explorer.history.threads import describe_threads
from explorer.housekeeping.progress import Progress, unwatched
from explorer.housekeeping.surplus import (
    Surplus,
    count_checkpoints,
    deferring_named_blobs,
    find_surplus,
    in_groups,
    is_older,
)
from explorer.storage.batches import weighed_batches
from explorer.storage.maintenance import CommitUnconfirmed, Deleter, RowGroup, ThreadVersion
from explorer.storage.store import Capability, Store, ThreadKey, require

BYTES_AT_ONCE = 2**22


class Cut(msgspec.Struct, gc=False):
    version: ThreadVersion
    checkpoints: int
    bytes: int
    deferred_bytes: int


class PrunePlan(msgspec.Struct):
    older_than: timedelta
    cuts: list[Cut]
    """Largest first."""
    kept: dict[str, int]
    """How many threads stay as they are: by status or, if done, as `recent`, `minimal` or `unreadable`."""

    @property
    def checkpoints(self) -> int:
        return sum(cut.checkpoints for cut in self.cuts)

    @property
    def bytes(self) -> int:
        return sum(cut.bytes for cut in self.cuts)

    @property
    def deferred_bytes(self) -> int:
        return sum(cut.deferred_bytes for cut in self.cuts)


class Pruned(msgspec.Struct):
    threads: int
    checkpoints: int
    bytes: int
    moved: list[str]
    """The threads that were written to since the plan, and were left from then on."""
    protected: list[str]
    """The threads whose rows the database did not let go."""
    error: str | None
    """What stopped the prune after it had begun to delete."""

    @property
    def is_complete(self) -> bool:
        return not self.protected and self.error is None


def plan_prune(store: Store, older_than: timedelta, progress: Progress = unwatched) -> PrunePlan:
    """Only reads. Progress counts threads."""
    require(store, Capability.PRUNE)
    keys, done = sorted(store.thread_keys()), 0
    cuts: list[Cut] = []
    kept: Counter[str] = Counter()
    for group in in_groups(keys):
        progress(done, len(keys))
        old = []
        for key, thread in zip(group, describe_threads(store, group), strict=True):
            if thread.status == "done" and is_older(thread.updated_at, older_than):
                old.append(key)
            else:
                kept["recent" if thread.status == "done" else thread.status] += 1
        found = _surplus(store, old)
        cuts += [
            Cut(one.version, count_checkpoints(one.parts), one.size, one.deferred_bytes) for one in found if one.parts
        ]
        kept.update(minimal=sum(not one.parts for one in found), unreadable=len(old) - len(found))
        done += len(group)
    return PrunePlan(older_than, sorted(cuts, key=lambda cut: -cut.bytes), dict(+kept))


def prune(store: Store, plan: PrunePlan, progress: Progress = unwatched) -> Pruned:
    """Deletes in small transactions, so it can stop at any point and be run again. Progress counts bytes."""
    planned = {cut.version.thread_id: cut.version for cut in plan.cuts}
    keys = sorted(ThreadKey(*version[:4]) for version in planned.values())
    total = plan.bytes
    with contextlib.closing(store.deleter()) as deleter:
        deleting = _Deleting(deleter)
        try:
            for group in in_groups(keys):
                unmoved = [one for one in _surplus(store, group) if one.version == planned[one.version.thread_id]]
                deleting.versions = {one.version.thread_id: one.version for one in unmoved}
                deleting.moved += [key.thread_id for key in group if key.thread_id not in deleting.versions]
                parts = (part for one in unmoved for part in one.parts)
                for batch in weighed_batches(parts, lambda part: part.size, BYTES_AT_ONCE):
                    progress(deleting.bytes, total)
                    deleting.delete(batch)
        except CommitUnconfirmed as refusal:
            return deleting.outcome(f"{refusal} The last transaction is not counted, but may have deleted more.")
        except Refusal as refusal:
            if not deleting.reduced:  # a refusal tells the caller that nothing has changed
                raise
            return deleting.outcome(str(refusal))
    return deleting.outcome()


class _Deleting:
    def __init__(self, deleter: Deleter) -> None:
        self._deleter = deleter
        self.versions: dict[str, ThreadVersion] = {}
        """How each thread must stand for its next parts to go."""
        self.moved: list[str] = []
        self.protected: list[str] = []
        self.reduced: set[str] = set()
        self.checkpoints = self.bytes = 0

    def delete(self, batch: list[RowGroup]) -> None:
        parts = [part for part in batch if part.thread_id in self.versions]
        if not parts:
            return
        left = self._deleter.delete([self.versions[thread_id] for thread_id in {p.thread_id for p in parts}], parts)
        self.moved += sorted(left.moved)
        self.protected += sorted(left.protected)
        for thread_id in left.moved | left.protected:
            del self.versions[thread_id]
        for part in parts:
            if version := self.versions.get(part.thread_id):
                self.reduced.add(part.thread_id)
                self.bytes += part.size
                if part.kind == "checkpoint":
                    self.checkpoints += 1
                    self.versions[part.thread_id] = version._replace(checkpoints=version.checkpoints - 1)

    def outcome(self, error: str | None = None) -> Pruned:
        threads = len(self.reduced.difference(self.moved, self.protected))
        return Pruned(threads, self.checkpoints, self.bytes, self.moved, self.protected, error)


def _surplus(store: Store, keys: list[ThreadKey]) -> list[Surplus]:
    if not keys:
        return []
    sizes, thread_ids = store.sizes(), [key.thread_id for key in keys]
    unnamed = sizes.unnamed_blobs(thread_ids)
    return [deferring_named_blobs(one, unnamed) for one in find_surplus(store, keys, sizes.row_groups(thread_ids))]
