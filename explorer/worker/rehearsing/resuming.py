"""Going on from the head: with answers, with results given by hand, or as it stands."""

from typing import Any

from langgraph.types import Command

from ..assigning import assign, begins
from ..conventions import END, ERROR, ERROR_HANDLED, INTERRUPT
from ..editing.edits import update_from
from ..errors import Refused, describe
from ..graphs.snapshot import Snapshot, Task, read_snapshot
from ..graphs.stand_in import require_real_graph
from ..protocol import Action, GivenValue
from ..remedies import Advice, Remedy
from .branching import Branching
from .deriving import rows_for
from .questions import questions_at
from .routers import lacks_route
from .staged_action import StagedAction
from .tool_results import calls_named, content, listed, only_call, update_for


def resume(start: Snapshot, action: Action) -> StagedAction:
    if not start.tasks:
        raise Refused("The thread is done: no task is left. Replay or fork an earlier checkpoint.")
    plan = StagedAction(action, start, start, start.id)
    stuck = {task for task in start.all_tasks() if not task.output}
    unfinished = [question for question in questions_at(start) if question.task in stuck]
    if action.answers and not unfinished and any(row[1] == INTERRUPT for row in start.unmatched_writes):
        raise Refused("An early release stored this question. Resume without an answer, so that it is asked again.")
    plan.answers = assign(action.answers, unfinished)
    results = _results(start, action.results, plan.notes)
    if both := [task.label for task in results if any(question.task is task for question in plan.answers)]:
        raise Refused(f"{both[0]} cannot both get an answer and be marked done.", kind="BadInput")
    successors = _repair_routes(plan, replaced=[task for task in results if task.output or task.stored(ERROR_HANDLED)])
    for task, output in results.items():
        _supply(successor := successors.get(task, task), output, plan.notes)
        plan.supplied.append(successor.id)
    for question in plan.answers:
        if question.is_waiting and not successors:
            plan.due[question.key] = question
        elif question.position is None:
            plan.later[question.place] = question
        else:  # the task holds an answer already, and LangGraph would use that one
            plan.due[question.ask_again(successors.get(question.task, question.task))] = question
    if start.thread.saver.writes:
        plan.head = read_snapshot(start.thread)
    working = {task for task in stuck if not task.inner}
    waiting = {question.task for question in unfinished if question.is_waiting and not question.task.stored(ERROR)}
    if (
        waiting
        and all(task in waiting or _is_within(task, waiting) for task in working)
        and not (plan.answers or results or successors)
    ):
        names = ", ".join(f"{question.id[:8]} ({question.task.label})" for question in unfinished)
        raise Refused(f"The thread waits for an answer to {names}.", Remedy.ANSWER)
    return plan


def _is_within(task: Task, others: set[Task]) -> bool:
    return any(task.ns.startswith(f"{other.ns}|") for other in others)


def _repair_routes(plan: StagedAction, replaced: list[Task]) -> dict[Task, Task]:
    """Stored rows cannot be added to, so a task whose router failed is completed on a new branch."""
    unrouted = [task.label for task in plan.start.all_tasks() if lacks_route(task)]
    if not unrouted and not replaced:
        return {}
    branching = Branching(plan.start.thread, "resume")
    branching.carry(branching.place(plan.start), exactly=True, skip=replaced)
    plan.origins = branching.origins
    if unrouted:
        plan.notes.append(
            Advice(f"The router after {', '.join(unrouted)} had failed. It has now decided, on a new branch.")
        )
    return {plan.origins[task.id]: task for task in read_snapshot(plan.start.thread).all_tasks()}


def _results(start: Snapshot, given: list[GivenValue], notes: list[Advice]) -> dict[Task, Any]:
    """Each is an update of the state, or what a tool would have returned."""
    stuck = [task for task in start.all_tasks() if not task.output or lacks_route(task)] if given else []
    stuck = stuck or start.tasks  # all finished, yet the step was not stored: one of their results may be why
    updates: dict[Task, Any] = {}
    by_call: dict[Task, dict[str, Any]] = {}
    for result in given:
        names_a_task = any(result.target in (task.name, task.label) for task in stuck)
        calls = [] if names_a_task else calls_named(stuck, result.target)
        if len(calls) > 1:
            cause = f"Several tool calls match {result.target!r}. Name one by its id: {listed([c for _, c in calls])}."
            raise Refused(cause, kind="BadInput")
        task = calls[0][0] if calls else _task_named(stuck, result.target)
        if call := calls[0][1] if calls else only_call(task, result):
            by_call.setdefault(task, {})[call["id"]] = result.value
            notes.append(Advice(f"The model is told that {listed([call])} returned: {content(result.value)[:200]}"))
        else:
            updates[task] = result.value
    if both := updates.keys() & by_call.keys():
        raise Refused(f"{both.pop().label} is given two results.", kind="BadInput")
    return updates | {task: update_for(task, results) for task, results in by_call.items()}


def _task_named(stuck: list[Task], target: str | None) -> Task:
    found = [task for task in stuck if target == task.label] or [task for task in stuck if target == task.name]
    found = found or [task for task in stuck if begins(task.id, target)]
    if len(found) != 1:
        names = ", ".join(f"{task.id[:8]} ({task.label})" for task in found or stuck)
        problem = f"Several unfinished tasks match {target!r}" if found else f"No unfinished task matches {target!r}"
        raise Refused(f"{problem}. Name one of these by its id: {names}.", kind="BadInput" if found else "NotFound")
    return found[0]


def _supply(task: Task, output: Any, notes: list[Advice]) -> None:
    require_real_graph(task.snapshot.graph, task.snapshot.ns, "supply a result")
    if not task.snapshot.has_state:
        raise Refused(
            "A result cannot be supplied on a thread of the functional API: it would end the workflow.",
            kind="Unsupported",
        )
    if output is not None and not isinstance(output, dict):
        raise Refused(
            f'The result of {task.label} must be an update of the state, such as {{"key": 1}}, or null.',
            kind="BadInput",
        )
    fields = dict(output or {})
    goto = _destinations(task, fields.pop("$goto", None), notes)
    failure = f"The graph rejects the result of {task.label}"
    try:
        update = update_from(task.snapshot, fields)
    except Exception as error:
        raise Refused(f"{failure}: {describe(error)}") from error
    task.write(rows_for(task, Command(update=update, goto=goto), failure))


def _destinations(task: Task, given: Any, notes: list[Advice]) -> list[str]:
    """A node that routes with `Command(goto=…)` has no edge to follow, and a bare result would end the run."""
    builder = task.snapshot.graph.builder  # type: ignore[attr-defined]
    if given is not None:
        names = given if isinstance(given, list) else [given]
        if unknown := [name for name in names if name not in (*builder.nodes, END)]:
            raise Refused(
                f"The graph has no node {unknown[0]!r} to go to. It has {', '.join((*builder.nodes, END))}.",
                kind="NotFound",
            )
        return names
    sources = {start for start, _ in builder.edges} | {name for starts, _ in builder.waiting_edges for name in starts}
    if task.name in builder.nodes and task.name not in sources and not builder.branches.get(task.name):
        if ends := builder.nodes[task.name].ends:
            raise Refused(f'{task.label} chooses its own route. Add "$goto" to its result: {" or ".join(ends)}.')
        notes.append(Advice(f'{task.label} has no edge, so nothing follows it. "$goto" in its result names a node.'))
    return []
