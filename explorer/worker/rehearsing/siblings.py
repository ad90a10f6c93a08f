"""Which of several parallel tasks or subgraph calls run again, and which are reused."""

from collections.abc import Iterator

from ..assigning import begins
from ..errors import Refused
from ..graphs.snapshot import Snapshot, Task
from ..graphs.tool_agents import AGENT_NAME
from .tool_results import calls_of


def task_named(snapshot: Snapshot, target: str) -> Task:
    """By its node, the beginning of its id, its subagent's name, or its tool call's name or id."""
    tasks = snapshot.tasks
    if not tasks:
        raise Refused("Nothing runs after this checkpoint. Replay an earlier one.")
    found = [task for task in tasks if target in (task.name, task.label)]
    found = found or [task for task in tasks if begins(task.id, target)]
    found = found or [task for task in tasks if target in other_names(task)]
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"{task.id[:8]} ({' '.join([task.name, *other_names(task)])})" for task in (found or tasks)[:20])
    problem = f"Several tasks match {target!r}" if found else f"No task of this step matches {target!r}"
    raise Refused(f"{problem}. Name one of these by its id: {names}.", kind="BadInput" if found else "NotFound")


def other_names(task: Task) -> list[str]:
    head = task.snapshot.thread.heads.head(task.ns)
    agent = head.metadata.get(AGENT_NAME) if head else None
    own = [str(agent)] if agent and agent != task.snapshot.saved.metadata.get(AGENT_NAME) else []
    return [*own, *(call[key] for call in calls_of(task) for key in ("name", "id"))]


def independent_calls(task: Task, ns: str) -> Iterator[Snapshot]:
    """The task's other subgraph calls that cannot have used this one's result: they began before it had ended."""
    heads, number = task.snapshot.thread.heads, task.call_number(ns)
    yield from task.calls[:number]
    for call in task.calls[number + 1 :]:
        before_the_end = heads.saver.list(
            call.thread.at(call.ns), before=call.thread.at(ns, heads.head_id(ns)), limit=1
        )
        if not task.calls[number].tasks and not [*before_the_end]:
            return
        yield call


def require_ordered_calls(task: Task, ns: str) -> None:
    if not task.has_ordered_calls:
        raise Refused(
            f"{task.label} runs several agents at once in threads, and LangGraph numbers them in the order in which "
            "they happen to start. A run could hand one agent the other's checkpoint. Act on a checkpoint of the "
            "parent.",
            kind="Unsupported",
        )
    if task.call_number(ns) > len(task.calls):
        raise Refused(
            f"An earlier subgraph of {task.label} cannot be read. Act on a checkpoint of the parent.",
            kind="Unsupported",
        )
