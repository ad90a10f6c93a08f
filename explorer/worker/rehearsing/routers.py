"""A router that raised leaves its node's output without a route. LangGraph would take that as the end of the run."""

from typing import Any

from langgraph.types import Command

from ..errors import Refused
from ..graphs.point import ERROR, SENDS, Task
from .deriving import rows_for


def lacks_route(task: Task) -> bool:
    builder = getattr(task.point.graph, "builder", None)
    if builder is None or not (task.output and task.stored(ERROR) and builder.branches.get(task.name)):
        return False
    ends = [*(end for start, end in builder.edges if start == task.name), *_own_gotos(task)]
    plain = {f"branch:to:{end}" for end in ends}
    return not any(name == SENDS or (name.startswith("branch:") and name not in plain) for name, _ in task.output)


def _own_gotos(task: Task) -> list[str]:
    """The declared targets of the node's `Command(goto=…)` that it has gone to, and no router of its could have."""
    builder = task.point.graph.builder  # type: ignore[attr-defined]
    declared = builder.nodes[task.name].ends if task.name in builder.nodes else ()
    routed = {end for branch in builder.branches[task.name].values() for end in (branch.ends or {}).values()}
    written = {name for name, _ in task.output}
    return [end for end in declared or () if end not in routed and f"branch:to:{end}" in written]


def completed_output(old: Task, new: Task) -> list[tuple[str, Any]]:
    """The old task's output for the new one, with the router asked again if it had failed."""
    if not lacks_route(old):
        return old.output
    update = [row for row in old.output if row[0] in old.point.graph.stream_channels_list]
    try:
        return rows_for(new, Command(update=update, goto=_own_gotos(old)), f"The router after {old.label} still fails")
    except Refused as refusal:
        raise Refused(f"{refusal}. Fix it, or replace the result with `resume --result {old.label}=JSON`.") from None
