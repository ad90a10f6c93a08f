"""Rehearses any action, with the checks that all of them share."""

from importlib.metadata import version

from ..errors import Refused
from ..graphs.point import Point
from ..graphs.release import reuses_results_in_subgraphs
from ..wire import Message
from .forking import branch_off
from .plan import Rehearsed
from .resuming import resume

__all__ = ["Rehearsed", "rehearse"]


def rehearse(start: Point, action: Message) -> Rehearsed:
    bench = start.bench
    nodes = [name for name in bench.graph.nodes if not name.startswith("__")]
    if unknown := [name for name in action["until"] if name not in nodes]:
        raise Refused(f"The graph has no node {unknown[0]!r} to stop before. It has {', '.join(nodes)}.")
    plan = resume(start, action) if action["kind"] == "resume" else branch_off(start, action)
    objections = (task.point.objection for task in plan.head.all_tasks())
    if plan.runs and (objection := next(filter(None, objections), None)):
        raise Refused(f"The graph rejects the stored state: {objection}. Correct it with `fork --set`.")
    kept = [task.label for task in plan.head.all_tasks() if task.output and task.point.ns]
    if kept and plan.runs and not reuses_results_in_subgraphs():
        raise Refused(
            f"LangGraph {version('langgraph')} cannot reuse a result inside a subgraph, and would run "
            f"{', '.join(kept)} again. Upgrade LangGraph, or start the subgraph over with `fork --rerun`."
        )
    losses, bench.serde.losses = "; ".join(list(dict.fromkeys(bench.serde.losses or []))[:3]), None
    if losses and action["kind"] != "resume":
        raise Refused(f"A new branch would lose data, because a class has changed: {losses}.")
    if losses:
        plan.notes.append(f"A class has changed, so the run sees less than is stored: {losses}.")
    return plan
