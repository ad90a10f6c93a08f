"""Checks that a graph fits a thread. With the wrong one, LangGraph would silently run nothing or drop values."""

from typing import Any

from langgraph.checkpoint.base import CheckpointTuple, copy_checkpoint

from .. import compat
from ..conventions import EDGE_TO, JOIN, RETURN, SENDS, START, node_names
from ..errors import Refused
from ..saving.handlers import handler_ids
from .channels import is_delta
from .loading import Graph
from .snapshot import Snapshot

FIRST_STABLE_FORMAT = 3
"""Older checkpoints named other triggers, so today's task ids do not match their rows."""


def check_names(graph: Graph, saved: CheckpointTuple) -> None:
    checkpoint = copy_checkpoint(saved.checkpoint)
    compat.migrate_checkpoint(graph, checkpoint)
    channels = [name for name in checkpoint["channel_versions"] if name not in graph.channels and name != SENDS]
    # A `@task` has an entry too, but an empty one.
    nodes = [name for name, seen in checkpoint["versions_seen"].items() if seen and not name.startswith("__")]
    nodes += [name.removeprefix(EDGE_TO) for name in channels if name.startswith(EDGE_TO)]
    nodes += [send.node for send in checkpoint["channel_values"].get(SENDS, ()) if hasattr(send, "node")]
    if unknown := sorted(set(nodes) - graph.nodes.keys()):
        raise Refused(f"it has no node {_listed(unknown)}")
    if joins := [name for name in channels if name.startswith(JOIN)]:
        raise Refused(f"it lacks the edge {_listed(joins)}")
    if channels:
        raise Refused(f"its state has no key {_listed(sorted(channels))}")
    counters: Any = saved.metadata.get("counters_since_delta_snapshot") or {}
    for name in counters.keys() & checkpoint["channel_versions"].keys() - checkpoint["channel_values"].keys():
        if not is_delta(graph.channels[name]):
            raise Refused(f"the thread keeps {name!r} in a DeltaChannel, and this graph would read it as empty")


def check_tasks(snapshot: Snapshot) -> None:
    """Checks a checkpoint, and those of the subgraphs that have begun below it."""
    check_names(snapshot.graph, snapshot.saved)
    stored = snapshot.saved.checkpoint
    untouched = [task.name for task in snapshot.tasks if not task.rows]
    handlers = handler_ids(snapshot.saved)
    # A `@task` stores its result under an id that only a run can derive.
    unmatched_writes = [
        row
        for row in snapshot.unmatched_writes
        if row[0] not in handlers and (row[1] != RETURN or untouched == [START])
    ]
    if (
        snapshot.is_head
        and snapshot.has_state
        and unmatched_writes
        and untouched
        and stored["v"] >= FIRST_STABLE_FORMAT
    ):
        raise Refused(f"the stored results belong to none of its tasks: the edges into {_listed(untouched)} differ")
    due = {task.name for task in snapshot.tasks}
    for channel, value in stored["channel_values"].items():
        node = channel.removeprefix(EDGE_TO)
        is_deferred = isinstance(value, list | tuple)
        if node != channel and is_deferred != hasattr(snapshot.graph.channels[channel], "finished"):
            raise Refused(f"its node {node!r} is {'no longer' if is_deferred else 'now'} deferred")
    if not due and snapshot.saved.metadata.get("source") == "input":
        raise Refused("it would not take the stored input")
    for task in snapshot.tasks:
        for call in () if task.output else task.calls:
            try:
                check_tasks(call)
            except Refused as refusal:
                raise Refused(f"in the subgraph {node_names(task.ns)[-1]}, {refusal}") from None


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
