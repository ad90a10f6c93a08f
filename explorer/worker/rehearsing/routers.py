"""A router that raised leaves its node's output without a route. LangGraph would take that as the end of the run."""

from typing import Any

from langgraph.types import Command

from ..graphs.point import ERROR, SENDS, Task
from .deriving import rows_for


def lacks_route(task: Task) -> bool:
    builder = getattr(task.point.graph, "builder", None)
    if builder is None or not (task.output and task.stored(ERROR) and builder.branches.get(task.name)):
        return False
    plain = {f"branch:to:{end}" for start, end in builder.edges if start == task.name}
    return not any(name == SENDS or (name.startswith("branch:") and name not in plain) for name, _ in task.output)


def completed_output(old: Task, new: Task) -> list[tuple[str, Any]]:
    """The old task's output for the new one, with the router asked again if it had failed."""
    if not lacks_route(old):
        return old.output
    update = [row for row in old.output if row[0] in old.point.graph.stream_channels_list]
    return rows_for(new, Command(update=update), f"The router after {old.label} still fails")
