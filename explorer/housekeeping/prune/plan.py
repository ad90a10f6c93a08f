"""Chooses the threads to prune. Nothing is deleted until the plan is run."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from explorer.errors import BadInput, Refusal
from explorer.history.threads import describe_threads
from explorer.housekeeping.prune.delete import Pruned, delete_rows
from explorer.housekeeping.prune.leftovers import are_older, leftovers
from explorer.housekeeping.prune.prunable import count_checkpoints, is_older, prunable_now, thread_batches
from explorer.housekeeping.prune.vacuum import VacuumPlan, plan_vacuum, run_vacuum
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.maintenance import ThreadVersion
from explorer.storage.packed import packed_sorted
from explorer.storage.store import Capability, Store, ThreadKey, require


class ThreadToPrune(msgspec.Struct, gc=False):
    thread_id: str
    checkpoints: int
    """How many will be deleted."""
    bytes: int
    deferred_bytes: int
    version: ThreadVersion


@dataclass(frozen=True)
class PrunePlan:
    """What a prune would delete. `run` deletes it."""

    older_than: timedelta | None
    """None for any age with `keep`, and for a plan that only vacuums."""
    threads: Sequence[ThreadToPrune]
    """Largest first."""
    kept: dict[str, int]
    """How many threads stay as they are: by status or, if done, as `recent`, `minimal` or `unreadable`."""
    vacuum: VacuumPlan | None
    _store: Store = field(repr=False)
    keep: int | None = None
    """How many checkpoints each thread keeps, whatever its status. None reduces finished threads alone."""
    folded: int = 0
    """How many threads keep older checkpoints too, since a DeltaChannel's value is computed from them."""

    @property
    def checkpoints(self) -> int:
        return sum(thread.checkpoints for thread in self.threads)

    @property
    def bytes(self) -> int:
        return sum(thread.bytes for thread in self.threads)

    @property
    def deferred_bytes(self) -> int:
        """In old values that only the next prune deletes, since a running replay may still need them."""
        return sum(thread.deferred_bytes for thread in self.threads)

    @property
    def will_vacuum(self) -> bool:
        """False also where the vacuum is only a command for the administrator."""
        return self.vacuum is not None and self.vacuum.command is None

    @property
    def is_empty(self) -> bool:
        """Whether `run` would change nothing."""
        return not (self.threads or self.will_vacuum)

    def run(
        self, progress: ProgressCallback = no_progress, *, before_vacuum: Callable[[Pruned], object] | None = None
    ) -> Pruned:
        """Deletes, and then vacuums if that was planned. A thread that has moved since the plan is skipped.

        A `Refusal` means that nothing was deleted; a later failure is in the result, whose `is_complete` is then
        False. Progress counts bytes, and is 0 of 0 during the vacuum.
        """
        if self.is_empty:
            return Pruned(0, 0, 0, [], [], None)
        pruned = delete_rows(self._store, (thread.version for thread in self.threads), self.bytes, progress, self.keep)
        if not (self.will_vacuum and pruned.is_complete):
            return pruned
        if before_vacuum:
            before_vacuum(pruned)
        try:
            return replace(pruned, disk_bytes=run_vacuum(self._store, progress))
        except Refusal as refusal:
            if not pruned.bytes:
                raise
            return replace(pruned, vacuum_error=str(refusal))


def make_prune_plan(
    store: Store,
    older_than: timedelta | None,
    vacuum: bool,
    progress: ProgressCallback,
    among: Collection[str] | None = None,
    keep: int | None = None,
) -> PrunePlan:
    require(store, Capability.PRUNE)
    if keep is not None and keep < 1:
        raise BadInput("A thread keeps 1 checkpoint or more. To keep none, delete it.")
    if older_than is None and keep is None:
        if not vacuum:
            raise BadInput("Say what to prune: give an age, or how many checkpoints to keep.")
        return PrunePlan(None, [], {}, plan_vacuum(store), store)
    kept: Counter[str] = Counter()
    found = _threads_to_prune(store, older_than, keep, among, kept, progress)
    threads = packed_sorted(found, ThreadToPrune, lambda thread: -thread.bytes)
    vacuum_plan = plan_vacuum(store, sum(thread.bytes for thread in threads)) if vacuum else None
    folded = kept.pop("folded", 0)
    return PrunePlan(older_than, threads, dict(+kept), vacuum_plan, store, keep, folded)


def _threads_to_prune(
    store: Store,
    older_than: timedelta | None,
    keep: int | None,
    among: Collection[str] | None,
    kept: Counter[str],
    progress: ProgressCallback,
) -> Iterator[ThreadToPrune]:
    """The others are counted in `kept`, which also counts the `folded` ones."""
    keys, done = packed_sorted(store.thread_keys(among), ThreadKey), 0
    for batch in thread_batches(keys):
        progress(done, len(keys))
        old = []
        for key, thread in zip(batch, describe_threads(store, batch), strict=True):
            if keep is None and thread.status != "done":
                kept[thread.status] += 1
            elif older_than is not None and not is_older(thread.updated_at, older_than):
                kept["recent"] += 1
            else:
                old.append(key)
        found = prunable_now(store, old, keep)
        yield from [
            ThreadToPrune(one.version.thread_id, count_checkpoints(one.rows), one.size, one.deferred_bytes, one.version)
            for one in found
            if one.rows
        ]
        kept.update(minimal=sum(not one.rows for one in found), unreadable=len(old) - len(found))
        kept.update(folded=sum(one.is_folded for one in found))
        done += len(batch)
    yield from [
        ThreadToPrune(version.thread_id, 0, sum(group.size for group in rows), 0, version)
        for version, rows in (leftovers(store) if among is None else ())
        if older_than is not None and are_older(rows, older_than)
    ]
