"""Rows of threads that have no checkpoint: a worker that was still running wrote them after its thread was deleted."""

from collections.abc import Iterator, Sequence

from explorer.history.times import time_of_id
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


def last_written(rows: list[RowGroup]) -> str | None:
    """The time of the newest checkpoint that the writes name. A new thread's first writes can precede it."""
    return time_of_id(max((group.name for group in rows if group.kind == "writes"), default=""))
