"""What a finished thread holds beyond its final state. `size` adds it up, and `prune` deletes it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from explorer.history import times
from explorer.history.checkpoint import Checkpoint
from explorer.history.step import read_step
from explorer.housekeeping.needs import Undecidable, needed
from explorer.storage.batches import weighed_batches
from explorer.storage.maintenance import BlobKey, RowGroup, ThreadVersion
from explorer.storage.store import Store, ThreadKey

_CHECKPOINTS_AT_ONCE = 4000


class Surplus(NamedTuple):
    version: ThreadVersion
    parts: list[RowGroup]
    """In the order of deleting. Newest first and values last, so that whatever is left at any point still reads."""
    deferred_bytes: int = 0
    """In spare values that are left for the next prune."""

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def is_older(time: str | None, age: timedelta) -> bool:
    """An unknown time is not old."""
    moment = times.parse_time(time)
    return moment is not None and times.now() - moment >= age


def count_checkpoints(parts: Iterable[RowGroup]) -> int:
    return sum(part.kind == "checkpoint" for part in parts)


def in_groups(keys: Iterable[ThreadKey]) -> Iterator[list[ThreadKey]]:
    """As many threads as can be weighed at once."""
    return weighed_batches(keys, lambda key: key.checkpoints, _CHECKPOINTS_AT_ONCE)


def find_surplus(store: Store, keys: Sequence[ThreadKey], parts: Iterable[RowGroup]) -> Iterator[Surplus]:
    """Passes over a thread that is not done, or whose needs cannot be told."""
    by_thread: dict[str, list[RowGroup]] = {}
    for part in parts:
        by_thread.setdefault(part.thread_id, []).append(part)
    key_of = {key.thread_id: key for key in keys}
    for row in store.heads(keys):
        head, key = Checkpoint(row), key_of[row.thread_id]
        own = by_thread.get(key.thread_id, [])
        if head.problem or read_step(head).status != "done" or count_checkpoints(own) != key.checkpoints:
            continue
        try:
            spare = _spare(store, head, own, key.latest_id)
        except Undecidable:
            continue
        yield Surplus(
            ThreadVersion(key.thread_id, row.checkpoint_id, key.latest_id, key.checkpoints, len(row.writes)), spare
        )


def deferring_named_blobs(surplus: Surplus, unnamed: Container[BlobKey]) -> Surplus:
    """Keeps a value for one prune longer than the checkpoints that name it.

    An application that is replaying one of them may have stored nothing yet, so no row tells of it. The checkpoint
    that it stores later names the values that it did not change, and does not store them again.
    """
    due = [p for p in surplus.parts if p.kind != "blob" or (p.thread_id, p.ns, p.name, p.version) in unnamed]
    return Surplus(surplus.version, due, surplus.size - sum(part.size for part in due))


def _spare(store: Store, head: Checkpoint, parts: list[RowGroup], latest_id: str) -> list[RowGroup]:
    namespaces: dict[str, set[str]] = {"": set()}
    for part in parts:
        if part.kind == "checkpoint":
            namespaces.setdefault(part.ns, set()).add(part.name)
    kept: set[tuple[str, str, str]] = set()
    for checkpoint in needed(store, head, namespaces):
        ns = checkpoint.row.ns
        kept.add((ns, checkpoint.row.checkpoint_id, ""))
        kept.update((ns, channel, str(version)) for channel, version in checkpoint.versions.items())
    spare = [
        part
        for part in parts
        # A running application's writes can arrive before their checkpoint.
        if (part.ns, part.name, part.version) not in kept and (part.kind == "blob" or part.name <= latest_id)
    ]
    return sorted(spare, key=lambda part: (part.kind != "blob", part.name), reverse=True)
