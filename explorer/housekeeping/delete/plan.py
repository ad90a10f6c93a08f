"""Chooses the threads to erase. Nothing is deleted until the plan is run."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Protocol

import msgspec
from msgspec.structs import replace

from explorer.errors import BadInput, Refusal
from explorer.history.choosing import ThreadFilter, choose_keys, stream_threads
from explorer.history.metadata import has_values, read_metadata
from explorer.history.threads import ThreadSummary
from explorer.history.timeline import missing_thread
from explorer.housekeeping.delete.wiping import Wiping, plan_wiping, wipe
from explorer.housekeeping.prune.delete import BYTES_AT_ONCE
from explorer.housekeeping.prune.leftovers import are_older, leftovers
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.batches import BATCH, batches, pages, weighed_batches
from explorer.storage.maintenance import PARTLY_DELETED, CommitUnconfirmed, Eraser, ThreadRows
from explorer.storage.packed import packed, packed_sorted
from explorer.storage.store import Capability, Store, require


class Activity(Protocol):
    """What the application is doing."""

    def may_be_running(self, threads: Sequence[ThreadSummary]) -> set[str]: ...

    def is_in_use(self) -> bool: ...


class ThreadToDelete(msgspec.Struct, gc=False):
    rows: ThreadRows
    summary: ThreadSummary | None
    """None where only leftover rows remain."""


class Deleted(msgspec.Struct):
    threads: list[str] = []
    checkpoints: int = 0
    bytes: int = 0
    running: list[str] = []
    """Skipped, since the application may be running them."""
    moved: list[str] = []
    """Skipped, since they were written to after the plan."""
    protected: list[str] = []
    """The database did not allow their rows to be deleted."""
    written_again: list[str] = []
    """Deleted, but the application has stored new rows under their ids."""
    error: str | None = None
    """What stopped it after it had begun to delete."""
    bytes_remain: str | None = None
    """Why the deleted bytes may still be on the disk. None if the file and its -wal are clear of them."""

    @property
    def is_complete(self) -> bool:
        return not (self.running or self.moved or self.protected or self.written_again or self.error)


@dataclass(frozen=True)
class DeletePlan:
    """What would be erased. `run` erases it."""

    threads: Sequence[ThreadToDelete]
    running: list[str]
    """Chosen, but left alone, since the application may be running them."""
    missing: list[str]
    """The ids that were named, and have no rows."""
    matched_earlier: list[str]
    """Not chosen, since they have the wanted metadata only before their head."""
    wiping: Wiping
    store: Store = field(repr=False)

    @property
    def checkpoints(self) -> int:
        return sum(thread.rows.checkpoints for thread in self.threads)

    @property
    def bytes(self) -> int:
        return sum(thread.rows.size for thread in self.threads)

    def run(self, progress: ProgressCallback = no_progress) -> Deleted:
        """A `Refusal` means that nothing was deleted. Progress counts bytes, and is 0 of 0 during a vacuum."""
        deleted = Deleted(running=list(self.running))
        with closing(self.store.eraser()) as eraser:
            try:
                self._erase(eraser, deleted, progress)
            except CommitUnconfirmed as refusal:
                deleted.error = f"{refusal} The last transaction is not counted, but may have deleted more."
            except Refusal as refusal:
                if not deleted.threads:
                    raise
                deleted.error = str(refusal)
            if deleted.error:
                deleted.bytes_remain = "It stopped before it had cleared the deleted bytes from the disk."
            elif deleted.threads:
                deleted.bytes_remain = wipe(self.store, eraser, self.wiping, progress)
        return deleted

    def _erase(self, eraser: Eraser, deleted: Deleted, progress: ProgressCallback) -> None:
        total, planned = self.bytes, packed_sorted((thread.rows for thread in self.threads), ThreadRows)
        small = weighed_batches((rows for rows in planned if not rows.is_huge), attrgetter("weight"), BYTES_AT_ONCE)
        for batch in chain(small, ([rows] for rows in planned if rows.is_huge)):
            progress(deleted.bytes, total)
            moved, protected = eraser.erase(batch)
            deleted.moved += sorted(moved)
            deleted.protected += sorted(protected)
            for rows in batch:
                if rows.thread_id not in moved and rows.thread_id not in protected:
                    deleted.threads.append(rows.thread_id)
                    deleted.checkpoints += rows.checkpoints
                    deleted.bytes += rows.size
        deleted.written_again = sorted(_with_rows(eraser, deleted.threads))


def make_delete_plan(
    store: Store, chosen: ThreadFilter, activity: Activity, vacuum: bool | None, progress: ProgressCallback
) -> DeletePlan:
    require(store, Capability.DELETE)
    if not chosen:
        raise BadInput("Say which threads to delete: name them, or choose them by status, metadata or age.")
    summaries = packed(stream_threads(store, chosen), ThreadSummary)
    with_checkpoints = {key.thread_id for key in store.thread_keys(chosen.ids)} if chosen.ids else set()
    unlisted = [thread_id for thread_id in chosen.ids or () if thread_id not in with_checkpoints]
    left, running = _chosen_leftovers(store, chosen, unlisted), list[str]()

    def going(eraser: Eraser) -> Iterator[ThreadToDelete]:
        found = chain(((each.thread_id, each) for each in summaries), ((thread_id, None) for thread_id in left))
        for number, batch in enumerate(pages(found, BATCH)):
            progress(number * BATCH, len(summaries) + len(left))
            counted = {rows.thread_id: rows for rows in eraser.count([thread_id for thread_id, _ in batch])}
            present = [ThreadToDelete(counted[name], summary) for name, summary in batch if name in counted]
            active = _running(present, activity)
            running.extend(active)
            yield from (thread for thread in present if thread.rows.thread_id not in active)

    with closing(store.eraser()) as eraser:
        with_rows = set(_with_rows(eraser, left)) if unlisted else set()
        missing = [thread_id for thread_id in unlisted if thread_id not in with_rows]
        if missing and len(missing) == len(chosen.ids or ()):
            raise missing_thread(store, missing[0])
        threads = packed(going(eraser), ThreadToDelete)
    size = sum(thread.rows.size for thread in threads)
    wiping = plan_wiping(store, size, vacuum, activity.is_in_use) if threads else Wiping(None)
    return DeletePlan(threads, sorted(running), missing, _matched_earlier(store, chosen, summaries), wiping, store)


def _running(threads: list[ThreadToDelete], activity: Activity) -> set[str]:
    moved, unmoved = set(), []
    for thread in threads:
        summary = thread.summary
        if summary and summary.status == "unknown" and PARTLY_DELETED in (summary.error or ""):
            continue
        if thread.rows.checkpoints != (summary.checkpoints if summary else 0):
            moved.add(thread.rows.thread_id)
        elif summary:
            unmoved.append(summary)
    return moved | activity.may_be_running(unmoved)


def _with_rows(eraser: Eraser, thread_ids: Sequence[str]) -> Iterator[str]:
    return (rows.thread_id for batch in batches(thread_ids) for rows in eraser.count(batch))


def _chosen_leftovers(store: Store, chosen: ThreadFilter, named: list[str]) -> list[str]:
    """Rows without a checkpoint have no status and no metadata, so only an id or an age can choose them."""
    if chosen.status or chosen.where or chosen.since is not None or chosen.limit:
        return []
    if chosen.older_than is None:
        return [thread_id for thread_id in named if thread_id.isprintable()]
    found = leftovers(store, None if chosen.ids is None else named)
    return [version.thread_id for version, rows in found if are_older(rows, chosen.older_than)]


def _matched_earlier(store: Store, chosen: ThreadFilter, found: Sequence[ThreadSummary]) -> list[str]:
    """An edit, or a run with another config, leaves a head without the metadata. Whoever erases a user must know."""
    if not chosen.where or chosen.limit:
        return []
    ids = {thread.thread_id for thread in found}
    others = [key.thread_id for key in choose_keys(store, replace(chosen, where={})) if key.thread_id not in ids]
    stored = store.run_metadata(others, thorough=True)
    return sorted({thread_id for thread_id, metadata in stored if has_values(read_metadata(metadata), chosen.where)})
