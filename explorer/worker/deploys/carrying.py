"""Applies a fork's renames, and decides which differences between a thread and its graph stop an action."""

from collections.abc import Collection

from ..conventions import END, START, node_names
from ..errors import Refused
from ..graphs.fit import Fit, compare
from ..graphs.snapshot import Snapshot
from ..graphs.thread import LoadedThread
from ..protocol import Action, Drift, Edit, Target
from .renamed_thread import RenamedView
from .renames import Renames


def fit_for(thread: LoadedThread, target: Target, action: Action | None) -> Fit:
    """How the thread fits once the action's renames and removals are made."""
    is_head = thread.heads.head_id(target.ns) == target.checkpoint_id
    place, results = (target.ns, target.checkpoint_id), not (action and _starts_over(action, is_head=is_head))
    if action is None or action.kind != "fork":
        fit = compare(thread, *place, results=results)
        if action and action.kind == "restore" and fit.snapshot and fit.snapshot.tasks and not fit.drifts:
            fit.foreign = None  # the code was rolled back, and only the head has the new names
        return fit
    graph = thread.graph_at(target.ns)
    whole = [edit for edit in action.edits if len(edit.path) == 1]
    removed = [str(edit.path[0]) for edit in whole if graph and removes_old_key(edit, graph.channels)]
    replaced = {str(edit.path[0]) for edit in whole if edit.operation == "set"}
    if not (action.renames or removed):
        fit = compare(thread, *place, results=results)
        if not (replaced and thread.serde.gone):
            return fit
        thread.serde.forget()
    renames = Renames(thread.graph, action.renames, removed)
    if unknown := renames.unknown_targets("node"):
        raise Refused(f"The graph has no node {unknown[0]!r}. It has {', '.join(thread.graph.nodes)}.", kind="BadInput")
    fit = compare(RenamedView(thread, renames, replaced, target.ns).thread(), *place, results=results)
    if unknown := renames.unknown_targets("key"):
        keys = ", ".join(thread.graph.stream_channels_list)
        raise Refused(f"The graph's state has no key {unknown[0]!r}. It has {keys}.", kind="BadInput")
    if fit.snapshot and any(kind == "node" and new != END for (kind, _), new in renames.applied.items()):
        fit.foreign = None  # the user has vouched for it
    return fit


def removes_old_key(edit: Edit, channels: Collection[str]) -> bool:
    return edit.operation == "remove" and len(edit.path) == 1 and edit.path[0] not in (START, *channels)


def refuse_what_breaks(start: Snapshot, action: Action | None) -> None:
    breaking = [
        drift for drift in start.thread.drifts if drift.effect == "breaks" and not _is_settled(drift, start, action)
    ]
    # An edit may yet mend the state, and only a run needs it.
    if any(drift.kind not in ("state", "required") for drift in breaking):
        raise changed([*breaking, *(each for each in start.thread.drifts if each.effect == "drops" and each.likely)])


def changed(drifts: list[Drift]) -> Refused:
    refusal = Refused(*drifts[0].advice)
    refusal.drifts = tuple(drifts)
    return refusal


def _starts_over(action: Action, *, is_head: bool) -> bool:
    return action.kind == "replay" or (action.kind == "fork" and (action.rerun or not is_head))


def _is_settled(drift: Drift, start: Snapshot, action: Action | None) -> bool:
    """Whether the action does away with what has changed."""
    if action is None:
        return False
    if action.kind == "restore":
        return True
    within = "/".join(node_names(start.ns))
    starts_over = _starts_over(action, is_head=start.is_head)
    is_below = len(drift.within) > len(within)
    if is_below or drift.kind == "results":
        return starts_over or action.as_node in (END, "END") or (not is_below and action.as_node is not None)
    if drift.kind in ("key", "required") and drift.within == within:
        return any(edit.path == [drift.likely or drift.name] for edit in action.edits)
    return drift.kind in ("node", "edge") and drift.within == within and action.as_node is not None
