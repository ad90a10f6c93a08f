"""Rehearses any action, with the checks that all of them share."""

from importlib.metadata import version

from langgraph.checkpoint.base import empty_checkpoint

from ..errors import Refused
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


def rehearse(start: Snapshot, action: Action, database: Database) -> StagedAction:
    thread = start.thread
    _check_clock(action.latest_id)
    nodes = [name for name in thread.graph.nodes if not name.startswith("__")]
    if unknown := [name for name in action.until if name not in nodes]:
        raise Refused(
            f"The graph has no node {unknown[0]!r} to stop before. It has {', '.join(nodes)}.", kind="NotFound"
        )
    goes_on = {"resume": resume, "send": send}.get(action.kind)
    plan = goes_on(start, action) if goes_on else branch_off(start, action, database)
    state_errors = (task.snapshot.state_error for task in plan.head.all_tasks())
    if plan.runs and (state_error := next(filter(None, state_errors), None)):
        raise Refused(f"The graph rejects the stored state: {state_error}.", Remedy.EDIT_STATE)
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
