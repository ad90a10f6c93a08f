"""A rehearsal as plain data. Values go as blobs, which the runner reads as it reads the database."""

import base64
import sys
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from ..compat import default_recursion_limit
from ..conventions import ERROR, ERROR_HANDLED, INTERRUPT, RESUME, RETURN, START
from ..deploys.task_moves import stored_tasks
from ..editing.edits import current_values
from ..graphs.channels import has_reducer
from ..graphs.fit import FIRST_STABLE_FORMAT
from ..graphs.likely import asks_in_place_of
from ..graphs.run_config import counts_steps
from ..graphs.snapshot import Snapshot, Task
from ..graphs.stand_in import is_stand_in
from ..protocol import AnswerReport, Blob, Carried, Mark, RehearsalReport, RunSettings, TaskReport
from ..remedies import Advice, Remedy
from ..saving.content import PLAIN, same
from ..saving.data_pickles import showable
from .deriving import following
from .questions import waiting_at
from .staged_action import StagedAction

_RELEASE = version("langgraph")


def blob(value: Any) -> Blob:
    kind, data = PLAIN.dumps_typed(value)
    if kind == "pickle":  # which the runner never loads
        kind, data = PLAIN.dumps_typed(showable(value))
    return Blob(kind, base64.b64encode(data).decode())


def report(plan: StagedAction, settings: RunSettings) -> RehearsalReport:
    tasks = list(plan.head.all_tasks())
    before, after = current_values(plan.start), current_values(plan.edited or plan.start)
    waiting = {question.task: question for question in waiting_at(plan.head)}
    asking = {task for task, question in waiting.items() if question.key not in plan.due}
    view = plan.start.thread.view
    is_send = plan.action.kind == "send"
    return RehearsalReport(
        graph=plan.start.thread.spec,
        python=sys.executable,
        langgraph=_RELEASE,
        root_id=plan.root_id,
        tasks=_first_after_input(plan) if is_send else _first_to_run(plan, plan.head, asking),
        reused=[_task(plan, task, False) for task in tasks if task.output],
        before=blob({key: before[key] for key in plan.changes if key in before} | plan.inner_before),
        after=blob({key: after[key] for key in plan.changes if key in after} | plan.inner_after),
        next_before=_due(plan.start),
        next_after=_due(plan.edited or plan.start),
        as_node=plan.as_node,
        answers=[
            AnswerReport(q.task.label, blob(q.value), blob(answer), q.schema) for q, answer in plan.answers.items()
        ],
        breakpoints=[] if is_send else breakpoints_at(plan.head),
        nodes=[name for name in plan.head.graph.nodes if not name.startswith("__")],
        notes=[*plan.notes, *dict.fromkeys(_notes(plan, tasks)), *_notes_on_settings(plan)],
        store=plan.start.thread.store_name,
        runs=plan.runs,
        settings=settings,
        carried=[Carried(*old, new) for old, new in view.renames.applied.items()] if view else [],
        drifts=plan.start.thread.drifts,
    )


def _due(snapshot: Snapshot) -> list[str]:
    """Also the nodes that today's graph lacks."""
    stored = stored_tasks(snapshot.saved) if snapshot.thread.drifts else []
    return [task.name for task in snapshot.tasks] + [
        task.name for task in stored if task.name not in snapshot.graph.nodes
    ]


def _task(plan: StagedAction, task: Task, asks_again: bool) -> TaskReport:
    old = plan.origins.get(task.id, task if plan.edited is None else None)
    mark: Mark | None
    if task.output:
        mark = "supplied" if task.id in plan.supplied else None
    elif asks_again and not task.stored(ERROR):
        mark = None if _skips_question(plan, task) else "asks"
    elif old is None or task.name == START:
        mark = None
    elif old.output:
        mark = "finished"
    elif old.stored(ERROR):
        mark = "failed"
    else:
        mark = "asked" if old.stored(INTERRUPT) else "unknown"
    return _described(plan, task, mark)


def _skips_question(plan: StagedAction, task: Task) -> bool:
    """A rename gave its waiting question to a node that does not seem to ask."""
    view = plan.start.thread.view
    renames = view.renames.applied.items() if view else ()
    former = [old for (kind, old), new in renames if kind == "node" and old != new == task.name]
    is_waiting = bool(task.stored(INTERRUPT)) and not task.calls
    return is_waiting and not all(asks_in_place_of(old, task.name, task.snapshot.graph) for old in former)


def _first_to_run(plan: StagedAction, snapshot: Snapshot, asking: set[Task]) -> list[TaskReport]:
    """The innermost tasks that run first."""
    if snapshot.tasks and all(task.output for task in snapshot.tasks):
        return [_described(plan, task, None) for task in _following_tasks(plan, snapshot)]
    found: list[TaskReport] = []
    for task in (task for task in snapshot.tasks if not task.output):
        calls = () if task in asking else task.calls
        inner = [each for call in calls for each in _first_to_run(plan, call, asking)]
        found += inner or [_task(plan, task, task in asking)]
    return found


def _first_after_input(plan: StagedAction) -> list[TaskReport]:
    """Unlike a resume, new input passes no breakpoint."""
    tasks = plan.head.tasks
    stops = any(_gated(task) or task.name in plan.action.until for task in tasks)
    return [] if stops else [_described(plan, task, None) for task in tasks]


def _following_tasks(plan: StagedAction, snapshot: Snapshot) -> list[Task]:
    is_root, gates = not snapshot.ns, snapshot.graph.interrupt_after_nodes
    if (is_root and plan.action.step) or any(gates == "*" or task.name in gates for task in snapshot.tasks):
        return []
    tasks = following(snapshot).tasks
    return [] if any(_gated(task) or (is_root and task.name in plan.action.until) for task in tasks) else tasks


def _described(plan: StagedAction, task: Task, mark: Mark | None) -> TaskReport:
    within = plan.callers.get(task.snapshot.ns)
    return TaskReport(
        task.id, task.label, blob(task.send.arg) if task.send else None, mark, blob(within.send.arg) if within else None
    )


def _gated(task: Task) -> bool:
    gates = task.snapshot.graph.interrupt_before_nodes
    return task.name != START and (gates == "*" or task.name in gates)


def breakpoints_at(snapshot: Snapshot) -> list[str]:
    """The compiled breakpoints at which the thread stands, and which a run from here passes."""
    graph, found = snapshot.graph, []
    begun = any(task.rows or task.subgraph_head_id for task in snapshot.tasks)
    for task in snapshot.tasks:
        if _gated(task) and not begun:
            found.append(f"before {task.label}")
        if task.inner:
            found += breakpoints_at(task.inner)
    if graph.interrupt_after_nodes and snapshot.tasks and not begun:
        after = graph.interrupt_after_nodes
        found += [f"after {name}" for name in snapshot.producers if name != START and (after == "*" or name in after)]
    return list(dict.fromkeys(found))


def _notes(plan: StagedAction, tasks: list[Task]) -> Iterator[Advice]:
    answered = {question.task.id for question in plan.answers}
    for task in tasks:
        old = plan.origins.get(task.id)
        if task.stored(ERROR_HANDLED):
            what = "runs in its place" if task.stored(ERROR) else "had finished, and its result is reused"
            yield Advice(f"{task.label} had failed, so its error handler {what}.")
        if task.output:
            continue
        if _skips_question(plan, task):
            yield Advice(f"{task.label} does not seem to ask the waiting question, so it may run without asking.")
        if plan.edited and is_stand_in(task.snapshot.graph):
            yield Advice(
                f"The graph of {task.snapshot.label} cannot be found before the run, so its checkpoint is copied as it "
                "is stored, and is not checked against today's code."
            )
        if plan.runs and task.snapshot.thread.graph.cache and task.snapshot.graph.nodes[task.name].cache_policy:
            yield Advice(f"{task.label} has a cache policy, so a cached result may take the place of its run.")
        if old and old.subgraph_head_id and not old.output and not task.subgraph_head_id:
            yield Advice(f"The subgraph in {task.label} starts again from its beginning.")
        elif old and not old.output and len(old.namespaces) > len(task.namespaces):
            yield Advice(f"A later subgraph in {task.label} starts again from its beginning.")
        if old and task.inner and old.stored(RESUME) and not task.stored(RESUME):
            yield Advice(f"{task.label} asks its own questions again, also any that come before its subgraph.")
        if plan.edited is None and task.stored(RESUME) and task.stored(ERROR) and task.id not in answered:
            yield Advice(f"{task.label} uses the answer that it was given before.", Remedy.REPLACE_ANSWER)
    if plan.later:
        yield Advice("A node in a subgraph runs twice: once to ask its question again, and once to take the answer.")
    unmatched_writes = plan.start.unmatched_writes
    if plan.edited and plan.input is None and any(row[1] == RETURN for row in unmatched_writes):
        yield Advice("The @task calls that had finished run again.")
    if unmatched_writes and plan.start.is_head and plan.start.saved.checkpoint["v"] < FIRST_STABLE_FORMAT:
        yield Advice("An early release wrote this checkpoint, so LangGraph cannot reuse its tasks' results.")
    yield from _unseen_edits(plan)


def _unseen_edits(plan: StagedAction) -> Iterator[Advice]:
    if not plan.changes or plan.edited is None:
        return
    level = {task.id for task in plan.edited.tasks}
    for task in (task for task in plan.head.all_tasks() if task.id in level):
        old = plan.origins.get(task.id)
        written = {name for name, _ in task.output if name in plan.changes}
        if replaced := [name for name in written if not has_reducer(task.snapshot.graph.channels[name])]:
            yield Advice(f"The kept result of {task.label} overwrites {', '.join(replaced)}.", Remedy.RERUN_TASK)
        elif (task.inner or (task.subgraph_head_id and not task.output and not task.calls)) and not plan.inner_after:
            yield Advice(f"{task.label} goes on with its own state and does not see the edit.", Remedy.RERUN_SUBGRAPH)
        elif task.send and not task.output and old and same(old.send, task.send):
            yield Advice(f"{task.label} does not see the edit: its Send holds its own input.")


def _notes_on_settings(plan: StagedAction) -> Iterator[Advice]:
    if not plan.runs:
        return
    yield from map(Advice, plan.start.thread.notes)
    if plan.start.thread.recursion_limit and counts_steps(plan.head.graph):
        text = (
            f"The graph counts its steps, and would give up near LangGraph's default of {default_recursion_limit()}. "
            "The run goes on without that limit."
        )
        yield Advice(text, Remedy.RECURSION_LIMIT)
