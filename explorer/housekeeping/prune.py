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
from explorer.storage.parts import Eraser, Part, Standing, Unconfirmed
from explorer.storage.store import Store, ThreadKey
from explorer.storage.upkeep import open_eraser, open_scales

BYTES_AT_ONCE = 2**22


class Cut(msgspec.Struct, gc=False):
    standing: Standing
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
    if not open_scales(store).keeps_history:
        raise Refusal(f"{store.name} is written by the shallow saver, which keeps no history to prune.")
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
            Cut(one.standing, count_checkpoints(one.parts), one.size, one.deferred_bytes) for one in found if one.parts
        ]
        kept.update(minimal=sum(not one.parts for one in found), unreadable=len(old) - len(found))
        done += len(group)
    return PrunePlan(older_than, sorted(cuts, key=lambda cut: -cut.bytes), dict(+kept))


def prune(store: Store, plan: PrunePlan, progress: Progress = unwatched) -> Pruned:
    """Deletes in small transactions, so it can stop at any point and be run again. Progress counts bytes."""
    planned = {cut.standing.thread_id: cut.standing for cut in plan.cuts}
    keys = sorted(ThreadKey(*standing[:4]) for standing in planned.values())
    total = plan.bytes
    with contextlib.closing(open_eraser(store)) as eraser:
        deleting = _Deleting(eraser)
        try:
            for group in in_groups(keys):
                unmoved = [one for one in _surplus(store, group) if one.standing == planned[one.standing.thread_id]]
                deleting.standings = {one.standing.thread_id: one.standing for one in unmoved}
                deleting.moved += [key.thread_id for key in group if key.thread_id not in deleting.standings]
                parts = (part for one in unmoved for part in one.parts)
                for batch in weighed_batches(parts, lambda part: part.size, BYTES_AT_ONCE):
                    progress(deleting.bytes, total)
                    deleting.erase(batch)
        except Unconfirmed as refusal:
            return deleting.outcome(f"{refusal} The last transaction is not counted, but may have deleted more.")
        except Refusal as refusal:
            if not deleting.reduced:  # a refusal tells the caller that nothing has changed
                raise
            return deleting.outcome(str(refusal))
    return deleting.outcome()


class _Deleting:
    def __init__(self, eraser: Eraser) -> None:
        self._eraser = eraser
        self.standings: dict[str, Standing] = {}
        """How each thread must stand for its next parts to go."""
        self.moved: list[str] = []
        self.protected: list[str] = []
        self.reduced: set[str] = set()
        self.checkpoints = self.bytes = 0

    def erase(self, batch: list[Part]) -> None:
        parts = [part for part in batch if part.thread_id in self.standings]
        if not parts:
            return
        left = self._eraser.erase([self.standings[thread_id] for thread_id in {p.thread_id for p in parts}], parts)
        self.moved += sorted(left.moved)
        self.protected += sorted(left.protected)
        for thread_id in left.moved | left.protected:
            del self.standings[thread_id]
        for part in parts:
            if standing := self.standings.get(part.thread_id):
                self.reduced.add(part.thread_id)
                self.bytes += part.size
                if part.kind == "checkpoint":
                    self.checkpoints += 1
                    self.standings[part.thread_id] = standing._replace(checkpoints=standing.checkpoints - 1)

    def outcome(self, error: str | None = None) -> Pruned:
        threads = len(self.reduced.difference(self.moved, self.protected))
        return Pruned(threads, self.checkpoints, self.bytes, self.moved, self.protected, error)


def _surplus(store: Store, keys: list[ThreadKey]) -> list[Surplus]:
    if not keys:
        return []
    scales, thread_ids = open_scales(store), [key.thread_id for key in keys]
    unnamed = scales.unnamed_blobs(thread_ids)
    return [deferring_named_blobs(one, unnamed) for one in find_surplus(store, keys, scales.parts(thread_ids))]
