"""Has LangGraph make the checkpoint that follows an edit, or the rows that a node's output would store."""

from dataclasses import dataclass
from typing import Any

from langgraph import types
from langgraph.channels import AnyValue, EphemeralValue, Topic
from langgraph.checkpoint.base import Checkpoint
from langgraph.types import StateUpdate

from ..compat import graph_with
from ..conventions import END, INPUT, JOIN, NO_WRITES, SENDS, START
from ..deploys.stale import forget_stale
from ..editing.edits import current_values
from ..errors import Refused, refusing
from ..graphs.channels import has_reducer, is_delta, with_uncopied_sends
from ..graphs.snapshot import Snapshot, Task, read_snapshot
from ..remedies import Remedy
from ..saving.content import same


@dataclass
class Derived:
    """A checkpoint that needs none of its ancestors, so it can be placed in any thread or namespace."""

    checkpoint: Checkpoint
    metadata: dict[str, Any]
    trial: Snapshot


def derive(snapshot: Snapshot, changes: dict[str, Any], as_node: str | None) -> Derived:
    """With `as_node`, that node's edges decide what runs next. Without, the schedule stays as it is."""
    trial = try_edit(snapshot, changes, as_node)
    row = trial.thread.saver.checkpoints[-1]
    checkpoint = trial.thread.serde.loads_typed(row.blob)
    forget_stale(snapshot.graph, checkpoint)
    return Derived(checkpoint, dict(row.metadata), trial)


def try_edit(snapshot: Snapshot, changes: dict[str, Any], as_node: str | None) -> Snapshot:
    """The checkpoint that follows the edit, on a scratch copy of the thread."""
    channels, versions = snapshot.graph.channels, snapshot.saved.checkpoint["channel_versions"]
    # Overwriting a DeltaChannel makes LangGraph store its whole value.
    restated = {name for name, _ in snapshot.pending_edits} | {
        name for name in versions if is_delta(channels.get(name))
    }
    if as_node:  # a step of its own, which would empty the channels that hold a value for one step only
        restated |= {name for name in snapshot.values if isinstance(channels[name], EphemeralValue | AnyValue | Topic)}
    wanted = {**{name: value for name, value in snapshot.values.items() if name in restated}, **changes}
    update: Any = {
        name: _overwrite(name, value) if has_reducer(channels[name]) and _is_filled(snapshot, name) else value
        for name, value in wanted.items()
    }
    # A Topic has no Overwrite, but one that does not accumulate holds just what it is given.
    topics = {name: Topic[Any](object) for name in wanted if isinstance(channels[name], Topic)}
    graph = with_uncopied_sends(graph_with(snapshot.graph, channels={**channels, **topics}))
    scratch = snapshot.thread.scratch()
    scratch.saver.hide_results(snapshot.ns, snapshot.id)  # releases up to 1.0.2 would take them into the new checkpoint
    if as_node is None:
        # Input is the one kind of write that moves no trigger. This twin of the graph takes it on any channel.
        graph, update = graph_with(graph, input_channels=[*update, NO_WRITES]), {**update, NO_WRITES: None}
    elif list(update) == ["__root__"]:
        update = update["__root__"]
    made_by = f" as made by {as_node}" if as_node else ""
    with refusing(f"The graph rejects the edit{made_by}", Remedy.KEEP_SCHEDULE if as_node else None):
        scratch.call(graph, "update_state", scratch.config(snapshot.ns, snapshot.id), update, as_node or INPUT)
    trial = read_snapshot(scratch, snapshot.ns, scratch.saver.checkpoints[-1].id, "The graph rejects the edit")
    if changes and trial.state_error:
        raise Refused(f"The graph rejects the edit: {trial.state_error}")
    _check(trial, wanted, changes)
    return trial


def _overwrite(name: str, value: Any) -> Any:
    if not hasattr(types, "Overwrite"):
        raise Refused(
            f"This release of LangGraph has no Overwrite, which an edit of {name!r} needs. Upgrade LangGraph.",
            kind="Unsupported",
        )
    return types.Overwrite(value)


def _is_filled(snapshot: Snapshot, name: str) -> bool:
    """An empty reducer channel takes its first value as it is, and would keep an Overwrite around it."""
    channel: Any = snapshot.graph.channels[name]
    return bool(name in snapshot.saved.checkpoint["channel_values"] or channel.is_available() or is_delta(channel))


def _check(trial: Snapshot, wanted: dict[str, Any], changes: dict[str, Any]) -> None:
    values, stored = current_values(trial), trial.saved.checkpoint["channel_values"]
    for name, value in wanted.items():
        kind = type(trial.graph.channels[name]).__name__
        if isinstance(trial.graph.channels[name], Topic) and not value and name not in values:
            continue
        if name not in values or not same(values[name], value):
            raise Refused(f"The key {name!r} is a {kind}, which would not keep this value as it is.")
        if name not in stored:
            raise Refused(
                f"This release of LangGraph cannot fork the {kind} {name!r} safely. Upgrade LangGraph.",
                kind="Unsupported",
            )
    if changes and trial.has_state and START not in stored:
        builder = trial.graph.builder  # type: ignore[attr-defined]
        if hasattr(schema := builder.state_schema, "model_validate"):  # with no task due, nothing else would
            with refusing("The graph rejects the edit"):
                schema(**{name: value for name, value in values.items() if name in builder.schemas[schema]})


def same_schedule(a: Snapshot, b: Snapshot) -> bool:
    """Whether the same tasks are due with the same input, and the same joins and deferred nodes wait."""

    def waiting(snapshot: Snapshot) -> dict[str, Any]:
        stored = snapshot.saved.checkpoint["channel_values"].items()
        return {name: value for name, value in stored if name.startswith((JOIN, "branch:")) and value}

    def due(snapshot: Snapshot) -> list[Any]:
        return [(task.name, task.send) for task in snapshot.tasks]

    routed_by_hand = any(name == SENDS or name.startswith("branch:") for name, _ in a.pending_edits)
    return not routed_by_hand and same(due(a), due(b)) and same(waiting(a), waiting(b))


def following(snapshot: Snapshot) -> Snapshot:
    """What comes next once every task of the checkpoint has its result."""
    scratch = snapshot.thread.scratch()
    with refusing("The graph rejects the tasks' results", Remedy.RERUN):
        scratch.call(snapshot.graph, "update_state", scratch.config(snapshot.ns, snapshot.id), None, END)
    after = read_snapshot(scratch, snapshot.ns)
    if after.state_error:
        raise Refused(f"The graph rejects the tasks' results: {after.state_error}")
    return after


def rows_for(task: Task, output: Any, failure: str) -> list[tuple[str, Any]]:
    """What the task would store had it returned `output`: the update itself, and where its edges lead."""
    snapshot = task.snapshot
    scratch = snapshot.thread.scratch()
    # LangGraph records an update's rows only on a head, which this copy of the checkpoint is.
    parent = snapshot.saved.parent_config or scratch.at(snapshot.ns)
    scratch.saver.put(parent, snapshot.saved.checkpoint, snapshot.saved.metadata, {})
    with refusing(failure):
        updates = [[StateUpdate(output, task.name, task.id)]]
        scratch.call(snapshot.graph, "bulk_update_state", scratch.config(snapshot.ns, snapshot.id), updates)
        (scratch.graph_at(snapshot.ns) or snapshot.graph).get_state(scratch.config(snapshot.ns))
    rows = [row for staged in scratch.saver.writes if staged.task_id == task.id for row in scratch.saver.loaded(staged)]
    return rows or [(NO_WRITES, None)]
