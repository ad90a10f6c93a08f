"""Stages a try as a replay or a fork is staged, and loads the record that it is compared with."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from ..assigning import begins
from ..compat import check_interception, graph_with
from ..conventions import NULL_TASK, RESUME, SENDS
from ..errors import Refused
from ..graphs.snapshot import Snapshot, Task, read_snapshot
from ..protocol import RecordedStep, RehearsalReport, RehearseTry, RunSettings, TaskReport
from ..rehearsing.branching import owners_of
from ..rehearsing.forking import branch_off
from ..rehearsing.report import blob, report
from ..rehearsing.routers import lacks_route
from ..rehearsing.siblings import other_names
from ..rehearsing.staged_action import StagedAction
from ..remedies import Advice, Remedy
from ..saving.database import Database
from ..saving.staging import StagedSaver
from .record import Conversation, RecordedTask
from .step import StepSetup


@dataclass
class StagedTry:
    plan: StagedAction
    """Its thread's saver holds the checkpoints from which the try runs. They need none of their ancestors."""
    setup: StepSetup
    tasks: list[Task]
    """Those that run first."""
    losses: str
    """What the checkpoint lost as it was loaded, because a class has changed."""
    attempts: list[StagedSaver] = field(default_factory=list)
    patches: ExitStack = field(default_factory=ExitStack)
    """The last attempt's. Close it before the worker does anything else with the graph."""


def stage_try(start: Snapshot, request: RehearseTry, database: Database) -> StagedTry:
    thread, options = start.thread, request.options
    if not start.tasks and not request.action.edits:
        raise Refused("Nothing is due at this checkpoint, so there is nothing to try.", Remedy.TRY_EARLIER)
    check_interception()
    originals = [*(owner.snapshot for owner in owners_of(start)), start]
    thread.graph = graph_with(thread.graph, cache=None)
    plan = branch_off(start, request.action, database)
    here = plan.edited
    assert here
    if not here.tasks:
        raise Refused("Nothing is due after this edit, so there is nothing to try.", Remedy.TRY_EARLIER)
    if here.state_error:
        raise Refused(f"The graph rejects the stored state: {here.state_error}.", Remedy.EDIT_STATE)
    chosen, owners = _chosen(plan, here, options.task), owners_of(here)
    levels = [*(owner.snapshot for owner in owners), here]
    wanted = {task.id for task in (*chosen, *owners)}
    others = [task for level in levels for task in level.tasks if task.id not in wanted]
    for task in others:  # with their results, the step can end, and tell where the run goes next
        if (old := plan.origins.get(task.id)) and old.output and not task.output and not lacks_route(old):
            task.write(old.output)
    plan.head = read_snapshot(thread)
    left_out = {plan.origins[task.id].id for task in others if task.id in plan.origins}
    states = {(each.ns, each.id): each.values for each in originals}
    setup = StepSetup(
        recorded=_load(start, request.record, Conversation(), states, left_out),
        levels=[level.ns for level in levels],
        enclosing=[owner.id for owner in owners],
        held=[task.id for task in others],
        model=options.model,
        tools=options.tools,
        steps=options.steps,
    )
    losses, thread.serde.losses = "; ".join(list(dict.fromkeys(thread.serde.losses or []))[:3]), None
    return StagedTry(plan, setup, chosen, losses)


def _chosen(plan: StagedAction, here: Snapshot, target: str | None) -> list[Task]:
    ids = {task: plan.origins.get(task.id, task).id for task in here.tasks}
    found = [task for task in here.tasks if target in (None, task.name, task.label)]
    found = found or [task for task in here.tasks if begins(ids[task], target)]
    found = found or [task for task in here.tasks if target in other_names(plan.origins.get(task.id, task))]
    if not found:
        listed = ", ".join(f"{ids[task][:8]} ({task.name})" for task in here.tasks[:12])
        raise Refused(f"No task {target!r} is due at this checkpoint. These are: {listed}.", kind="NotFound")
    return found


def _load(
    start: Snapshot,
    steps: list[RecordedStep],
    conversation: Conversation,
    states: dict[tuple[str, str], dict[str, Any]],
    left_out: set[str],
) -> list[RecordedTask]:
    thread, tasks = start.thread, []
    for position, (ns, checkpoint_id, stored_tasks) in enumerate(steps):
        if (saved := thread.saver.get_tuple(thread.at(ns, checkpoint_id))) is None:
            continue
        stored, rows = saved.checkpoint["channel_values"], dict[str, list[tuple[str, Any]]]()
        conversation.see_state(states.get((ns, checkpoint_id), stored))
        for task_id, channel, value in saved.pending_writes or []:
            rows.setdefault(task_id, []).append((channel, value))
        sends = stored.get(SENDS) or []
        for task_id, name, index, inner in stored_tasks:
            if task_id in left_out:
                continue
            sent = getattr(sends[index], "arg", None) if index is not None and index < len(sends) else None
            task = RecordedTask(task_id, name, position, index, sent, rows.get(task_id, []))
            task.answers = _answers(task, rows.get(NULL_TASK, []))
            task.inner = _load(start, inner, conversation.inner(), states, left_out)
            conversation.read_task(task)
            tasks.append(task)
    return tasks


def _answers(task: RecordedTask, unowned: list[tuple[str, Any]]) -> list[Any]:
    """Before release 1.2.25, a task's own row may lack its last answer. One given without an id is still there."""
    own = list(dict(task.rows).get(RESUME, []))
    last = [value for channel, value in unowned if channel == RESUME]
    return own + last if own and last and own[-1:] != last else own


def report_try(staged: StagedTry, settings: RunSettings) -> RehearsalReport:
    plan = staged.plan
    plan.start.thread.notes[:] = [note for note in plan.start.thread.notes if "live Store" not in note]
    if staged.losses:
        plan.notes.append(Advice(f"A class has changed, so the try sees less than is stored: {staged.losses}."))
    tasks = [
        TaskReport(plan.origins.get(task.id, task).id, task.label, blob(task.send.arg) if task.send else None, None)
        for task in staged.tasks
    ]
    return report(plan, settings)._replace(tasks=tasks, breakpoints=[])
