"""What a finished thread holds beyond its final state. `size` adds it up, and `prune` deletes it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from explorer.history import times
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import has_ended
from explorer.history.step import read_step
from explorer.housekeeping.prune.leftovers import leftovers
from explorer.housekeeping.prune.needed import UnreadableCheckpoint, needed_checkpoints
from explorer.housekeeping.prune.recent import recent_checkpoints
from explorer.storage.batches import weighed_slices
from explorer.storage.maintenance import BlobKey, RowGroup, ThreadVersion
from explorer.storage.store import Store, ThreadKey
from explorer.worker.conventions import RESUME

_CHECKPOINTS_AT_ONCE = 4000


class Prunable(NamedTuple):
    version: ThreadVersion
    rows: list[RowGroup]
    """In the order of deleting: newest first and values last, so that a stopped prune leaves readable rows."""
    deferred_bytes: int = 0
    """In values that are no longer needed, but are left for the next prune."""
    is_folded: bool = False
    """More checkpoints stay than were asked for, since a DeltaChannel's value is computed from them."""

    @property
    def size(self) -> int:
        return sum(group.size for group in self.rows)


def is_older(time: str | None, age: timedelta) -> bool:
    """An unknown time is not old."""
    moment = times.parse_time(time)
    return moment is not None and times.now() - moment >= age


def count_checkpoints(rows: Iterable[RowGroup]) -> int:
    return sum(group.kind == "checkpoint" for group in rows)


def thread_batches(keys: Sequence[ThreadKey]) -> list[Sequence[ThreadKey]]:
    """As many threads as can be measured at once."""
    return weighed_slices(keys, lambda key: key.checkpoints, _CHECKPOINTS_AT_ONCE)


def find_prunable(
    store: Store, keys: Sequence[ThreadKey], rows: Iterable[RowGroup], keep: int | None = None
) -> Iterator[Prunable]:
    own, key_of = by_thread(rows), {key.thread_id: key for key in keys}
    heads = map(Checkpoint, store.heads(keys))
    found = (prunable_of(store, key_of[head.row.thread_id], head, own[head.row.thread_id], keep) for head in heads)
    return filter(None, found)


def by_thread(rows: Iterable[RowGroup]) -> defaultdict[str, list[RowGroup]]:
    found = defaultdict[str, list[RowGroup]](list)
    for group in rows:
        found[group.thread_id].append(group)
    return found


def prunable_of(
    store: Store, key: ThreadKey, head: Checkpoint, rows: list[RowGroup], keep: int | None = None
) -> Prunable | None:
    """None for a thread that is changing or has an unreadable checkpoint and, without `keep`, one that is not done."""
    if head.problem or count_checkpoints(rows) != key.checkpoints:
        return None
    if keep is None and not has_ended(head) and read_step(head).status != "done":
        return None
    try:
        spare = _unneeded(store, head, rows, key.latest_id, keep)
    except UnreadableCheckpoint:
        return None
    version = ThreadVersion(key.thread_id, head.row.checkpoint_id, key.latest_id, key.checkpoints, len(head.row.writes))
    staying = count_checkpoints(r for r in rows if not r.ns) - count_checkpoints(r for r in spare if not r.ns)
    return Prunable(version, spare, is_folded=staying > (keep or 1) and bool(head.delta_channels))


def _deferring_named_blobs(prunable: Prunable, unnamed: Container[BlobKey]) -> Prunable:
    """Keeps a value for one prune longer than the checkpoints that name it.

    An application that is replaying one of them may have stored nothing yet, so no row tells of it. The checkpoint
    that it stores later names the values that it did not change, and does not store them again.
    """
    due = [p for p in prunable.rows if p.kind != "blob" or (p.thread_id, p.ns, p.name, p.version) in unnamed]
    return prunable._replace(rows=due, deferred_bytes=prunable.size - sum(group.size for group in due))


def _unneeded(store: Store, head: Checkpoint, rows: list[RowGroup], latest_id: str, keep: int | None) -> list[RowGroup]:
    namespaces: dict[str, set[str]] = {"": set()}
    for group in rows:
        if group.kind == "checkpoint":
            namespaces.setdefault(group.ns, set()).add(group.name)
    kept: set[tuple[str, str, str]] = set()
    needed = (
        needed_checkpoints(store, head, namespaces)
        if keep is None
        else recent_checkpoints(store, head.row.thread_id, namespaces, keep)
    )
    for checkpoint in needed:
        ns = checkpoint.row.ns
        # The explorer files which question each answer belongs to under the task's id, in place of a checkpoint's.
        kept.update(("", write.task_id, "") for write in checkpoint.row.writes if write.channel == RESUME)
        kept.add((ns, checkpoint.row.checkpoint_id, ""))
        kept.update((ns, channel, str(version)) for channel, version in checkpoint.versions.items())
    spare = [
        group
        for group in rows
        # A running application's writes can arrive before their checkpoint.
        if (group.ns, group.name, group.version) not in kept and (group.kind == "blob" or group.name <= latest_id)
    ]
    return sorted(spare, key=lambda group: (group.kind != "blob", group.name), reverse=True)


def prunable_now(store: Store, keys: Sequence[ThreadKey], keep: int | None = None) -> list[Prunable]:
    """What this prune may delete: all that is prunable, except the deferred values."""
    if not keys:
        return []
    sizes, thread_ids = store.sizes(), [key.thread_id for key in keys]
    unnamed = sizes.unnamed_blobs(thread_ids)
    prunable = find_prunable(store, keys, sizes.row_groups(thread_ids), keep)
    found = [_deferring_named_blobs(one, unnamed) for one in prunable]
    return found + [
        Prunable(*left) for left in leftovers(store, [key.thread_id for key in keys if not key.checkpoints])
    ]
