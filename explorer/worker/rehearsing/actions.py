"""Rehearses any action, with the checks that all of them share."""

from importlib.metadata import version

from langgraph.checkpoint.base import empty_checkpoint

from ..deploys.carrying import changed
from ..deploys.restoring import restore_as_stored
from ..errors import Refused
from ..graphs.fit import class_drifts, drifts_at
from ..graphs.release import reuses_results_in_subgraphs
from ..graphs.snapshot import Snapshot
from ..protocol import Action
from ..remedies import Advice, Remedy
from ..saving.database import Database
from .forking import branch_off
from .parallel_answers import check_parallel_answers
from .resuming import resume
from .sending import send
from .staged_action import StagedAction

__all__ = ["StagedAction", "has_routers", "reads_settings", "rehearse"]


def has_routers(start: Snapshot) -> bool:
    return bool(getattr(getattr(start.graph, "builder", None), "branches", None))


def reads_settings(start: Snapshot, action: Action) -> bool:
    """Whether a node or a router will see the config and the context."""
    decides = (action.edits or action.as_node) and not action.keep_schedule
    return bool(action.run or (decides and has_routers(start)))


def _check_clock(latest_id: str) -> None:
    """A checkpoint's id begins with its time, and the highest id is the head."""
    if (now := empty_checkpoint()["id"]) <= latest_id:
        ticks = [int(each.replace("-", "")[:12], 16) << 12 for each in (latest_id, now)]
        raise Refused(
            f"This machine's clock is {(ticks[0] - ticks[1]) / 1e7:,.1f} s behind the thread's last checkpoint, so "
            "nothing stored now would become its head. Set the clock, or wait that long.",
            kind="CannotWrite",
        )


def _check_drifts(plan: StagedAction) -> None:
    """What is left of the graph's changes once the action is staged."""
    thread = plan.start.thread
    if gone := [drift for drift in class_drifts(thread) if drift.kind == "class"]:
        raise changed(gone)
    rejected = []
    if any(task.snapshot.state_error for task in plan.head.all_tasks()):
        rejected = [drift for drift in drifts_at(plan.head) if drift.kind in ("state", "required", "key")]
    if rejected and plan.runs:
        raise changed(rejected)
    plan.notes += [drift.advice for drift in rejected]
    for drift in (drift for drift in thread.drifts if drift.effect != "none" and drift not in rejected):
        if drift.kind == "key":
            plan.notes.append(drift.advice if drift.likely else Advice(drift.advice.text))
        elif drift.kind == "node":
            plan.notes.append(Advice(f"The node {drift.name!r} is gone, and so is what it had asked or returned here."))
    for rename in plan.action.renames if thread.view and not plan.action.batch else ():
        if not thread.view or not any(
            old == rename.old or old.startswith(f"{rename.old}.") for _, old in thread.view.renames.applied
        ):
            plan.notes.append(Advice(f"Nothing here depends on a {rename.kind} {rename.old!r}."))
    if plan.runs:
        thread.serde.gone = None


def rehearse(start: Snapshot, action: Action, database: Database) -> StagedAction:
    thread = start.thread
    _check_clock(action.latest_id)
    nodes = [name for name in thread.graph.nodes if not name.startswith("__")]
    if unknown := [name for name in action.until if name not in nodes]:
        raise Refused(
            f"The graph has no node {unknown[0]!r} to stop before. It has {', '.join(nodes)}.", kind="NotFound"
        )
    if action.kind == "restore" and any(drift.kind not in ("state", "required") for drift in thread.drifts):
        return restore_as_stored(start, action, database)
    goes_on = {"resume": resume, "send": send}.get(action.kind)
    plan = goes_on(start, action) if goes_on else branch_off(start, action, database)
    _check_drifts(plan)
    check_parallel_answers(plan, database)
    kept = [task.label for task in plan.head.all_tasks() if task.output and task.snapshot.ns]
    if kept and plan.runs and not reuses_results_in_subgraphs():
        raise Refused(
            f"LangGraph {version('langgraph')} cannot reuse a result inside a subgraph, and would run "
            f"{', '.join(kept)} again. Upgrade LangGraph, or drop the subgraph's progress.",
            Remedy.RERUN,
            kind="Unsupported",
        )
    losses, thread.serde.losses = "; ".join(list(dict.fromkeys(thread.serde.losses or []))[:3]), None
    if losses and not goes_on:
        raise Refused(f"A new branch would lose data, because a class has changed: {losses}.")
    if losses:
        plan.notes.append(Advice(f"A class has changed, so the run sees less than is stored: {losses}."))
    return plan
