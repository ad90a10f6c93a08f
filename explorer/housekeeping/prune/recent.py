"""Which checkpoints a thread's last few are read from, whatever its status."""

from collections.abc import Collection, Iterator, Mapping

from explorer.history.checkpoint import Checkpoint
from explorer.history.step import read_step
from explorer.housekeeping.prune.needed import possible_deltas, readable, with_delta_ancestors
from explorer.storage.store import Store


def recent_checkpoints(
    store: Store, thread_id: str, namespaces: Mapping[str, Collection[str]], keep: int
) -> Iterator[Checkpoint]:
    """The last `keep` of the root graph, the subgraphs that ran from them, and what all of these are folded from."""
    last = sorted(namespaces[""])[-keep:]
    tasks: set[str | None] = set()
    for checkpoint in _with_ancestors(store, thread_id, "", last, namespaces[""]):
        if checkpoint.row.checkpoint_id >= last[0]:
            tasks.update(task.id for task in read_step(checkpoint).all_tasks)
        yield checkpoint
    for ns in filter(None, namespaces):
        ids = sorted(namespaces[ns])
        earlier = sum(checkpoint_id < last[0] for checkpoint_id in ids)
        if ":" not in ns:  # it keeps its own memory, and its next call goes on from its last checkpoint
            ids = ids[max(earlier - 1, 0) :]
        elif earlier == len(ids) and tasks.isdisjoint(part.partition(":")[2] for part in ns.split("|")):
            continue
        yield from _with_ancestors(store, thread_id, ns, ids, namespaces[ns])


def _with_ancestors(
    store: Store, thread_id: str, ns: str, ids: list[str], present: Collection[str]
) -> Iterator[Checkpoint]:
    """`ids` are oldest first, so a checkpoint seldom needs an ancestor that its parent did not."""
    covered: dict[str | None, set[str]] = {}
    for row in store.checkpoints(thread_id, ns, ids):
        checkpoint = readable(row)
        deltas = possible_deltas(checkpoint).difference(checkpoint.filled)
        if deltas <= covered.get(row.parent_id, set()):
            yield checkpoint
        else:
            yield from with_delta_ancestors(store, checkpoint, present)
        covered[row.checkpoint_id] = deltas.union(checkpoint.filled)
        # Before format 4, Postgres reads a checkpoint's Sends from its parent's writes.
        if checkpoint.format < 4 and row.parent_id and checkpoint.sends_blob():
            yield from map(readable, store.checkpoints(thread_id, ns, [row.parent_id]))
