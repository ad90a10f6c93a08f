"""Which checkpoints the final state of a finished thread is read from."""

from collections.abc import Collection, Iterator, Mapping

from explorer.history.channels import is_state
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import has_ended
from explorer.history.step import read_step
from explorer.storage.store import CheckpointRow, Store


class UnreadableCheckpoint(Exception):
    """A checkpoint that matters cannot be read."""


def needed_checkpoints(
    store: Store, head: Checkpoint, namespaces: Mapping[str, Collection[str]]
) -> Iterator[Checkpoint]:
    """`namespaces` holds the ids of each namespace's checkpoints."""
    thread_id = head.row.thread_id
    yield from with_delta_ancestors(store, head, namespaces[""])
    for ns in filter(None, namespaces):
        # A call of a subgraph has a task id after a colon. Without one, the subgraph keeps its own memory.
        if ":" in ns and max(namespaces[ns]) < head.row.checkpoint_id:
            continue
        last = _read(store, thread_id, ns, max(namespaces[ns]))
        if read_step(last).status == "done":
            yield from with_delta_ancestors(store, last, namespaces[ns])
            continue
        for inner in (name for name in namespaces if name == ns or name.startswith(f"{ns}|")):
            yield from (_read(store, thread_id, inner, checkpoint_id) for checkpoint_id in namespaces[inner])


def stands_alone(head: Checkpoint) -> bool:
    """A quick, sufficient test that a thread without subgraphs is finished, and needs only this row."""
    return not head.problem and has_ended(head) and not possible_deltas(head)


def with_delta_ancestors(store: Store, head: Checkpoint, present: Collection[str]) -> Iterator[Checkpoint]:
    """A DeltaChannel is its last snapshot and the writes since. Only an unbroken line of parents leads to them."""
    yield head
    thread_id, ns, ancestors = head.row.thread_id, head.row.ns, _ancestors(store, head, present)
    if unsettled := possible_deltas(head):  # `heads` may leave out state channels, so the row is read again
        unsettled.difference_update(_read(store, thread_id, ns, head.row.checkpoint_id).filled)
    passed: list[str] = []
    while unsettled and (current := next(ancestors, None)):
        if unsettled.isdisjoint((*current.versions, *current.filled, *(w.channel for w in current.row.writes))):
            passed.append(current.row.checkpoint_id)  # from before the first write, unless an older one turns up
            continue
        yield from (_read(store, thread_id, ns, checkpoint_id) for checkpoint_id in passed)
        yield current
        passed.clear()
        unsettled.difference_update(current.filled)


def _ancestors(store: Store, head: Checkpoint, present: Collection[str]) -> Iterator[Checkpoint]:
    """A parent nearly always has a lower id, so the rows are read in bulk, from the newest down."""
    row, unvisited = head.row, set(present) - {head.row.checkpoint_id}
    older = store.checkpoints(row.thread_id, row.ns, sorted(unvisited, reverse=True))
    while (parent_id := row.parent_id) and parent_id in unvisited:
        unvisited.remove(parent_id)
        found = next((candidate for candidate in older if candidate.checkpoint_id == parent_id), None)
        parent = readable(found) if found else _read(store, row.thread_id, row.ns, parent_id)
        yield parent
        row = parent.row


def possible_deltas(head: Checkpoint) -> set[str]:
    names = set(head.delta_channels)
    # A Python run lists its DeltaChannels in the metadata. After an edit, or in LangGraph.js, any channel may be one.
    if head.format >= 4 and (head.source != "loop" or head.is_javascript):
        names.update(filter(is_state, head.versions))
    return names


def _read(store: Store, thread_id: str, ns: str, checkpoint_id: str) -> Checkpoint:
    return readable(next(store.checkpoints(thread_id, ns, [checkpoint_id]), None))


def readable(row: CheckpointRow | None) -> Checkpoint:
    if row is None or (checkpoint := Checkpoint(row)).problem:
        raise UnreadableCheckpoint
    return checkpoint
