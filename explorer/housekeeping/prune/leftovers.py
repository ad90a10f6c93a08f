"""Rows of threads that have no checkpoint: a worker that was still running wrote them after its thread was deleted."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from explorer.history import times
from explorer.storage.batches import batches
from explorer.storage.maintenance import RowGroup, ThreadVersion
from explorer.storage.store import Store


def leftovers(store: Store, thread_ids: Sequence[str] | None = None) -> Iterator[tuple[ThreadVersion, list[RowGroup]]]:
    """A deleter checks the version, so a thread that has gained a checkpoint meanwhile is left alone."""
    sizes = store.sizes()
    for batch in batches(sizes.threads_without_checkpoints() if thread_ids is None else thread_ids):
        by_thread: dict[str, list[RowGroup]] = {}
        for group in sizes.row_groups(batch):
            by_thread.setdefault(group.thread_id, []).append(group)
        for thread_id, rows in by_thread.items():
            if all(group.kind != "checkpoint" for group in rows):
                yield ThreadVersion(thread_id, None, None, 0, 0), rows


def are_older(rows: list[RowGroup], age: timedelta) -> bool:
    """Goes by the newest checkpoint that the writes name, since a new thread's first writes can precede it."""
    now = times.now()
    named = (times.parse_time(times.time_of_id(group.name)) for group in rows if group.kind == "writes")
    # A record of answers is filed under a task's id, which spells no time, or any at all.
    moments = [moment for moment in named if moment and moment < now + timedelta(days=365)]
    # Values are stored in one transaction with their checkpoint, so by themselves they await none.
    return now - max(moments) >= age if moments else all(group.kind == "blob" for group in rows)
