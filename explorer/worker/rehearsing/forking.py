"""Fork, replay and restore: each stages one new checkpoint at every level, from the root down to the chosen one."""

from typing import Any

from langgraph.types import Command

from ..assigning import assign
from ..conventions import BATCH, END, START
from ..deploys.carrying import removes_old_key
from ..deploys.inner_edits import InnerEdits
from ..editing.edits import current_values, edited_values
from ..errors import Refused
from ..graphs.snapshot import Snapshot, Task, read_snapshot
from ..graphs.stand_in import require_real_graph
from ..protocol import Action, Edit
from ..remedies import Advice, Remedy
from ..saving.content import same
from ..saving.database import Database
from .abandoning import abandoned
from .branching import Branching, owners_of
from .deriving import Derived, derive, rows_for, same_schedule, try_edit
from .questions import correct_position, follows_another, questions_at, waiting_at
from .siblings import require_ordered_calls, task_named
from .staged_action import StagedAction


def branch_off(start: Snapshot, action: Action, database: Database) -> StagedAction:
    thread, kind = start.thread, action.kind
    owners = owners_of(start)
    root = owners[0].snapshot if owners else start
    if kind == "restore" and root.is_head:
        raise Refused("This checkpoint is the head already.")
    if kind != "replay" and not (start.has_state and root.has_state):
        raise Refused(
            "A thread of the functional API has no state to edit: that would end the workflow. Replay it.",
            kind="Unsupported",
        )
    if action.new_thread is not None and thread.heads.head(thread_id=action.new_thread):
        raise Refused(f"There is a thread {action.new_thread} already. Choose another id.", kind="BadInput")
    action = _without_removals(start, action)
    inner_edits = InnerEdits(start, action.edits)
    action = action._replace(edits=[edit for edit in action.edits if edit not in inner_edits.edits])
    plan = StagedAction(action, start, start, root.id, inner_before=inner_edits.before, inner_after=inner_edits.after)
    levels = list(zip(owners, [*(task.snapshot for task in owners[1:]), start], strict=False))
    for task, inner in levels:
        require_ordered_calls(task, inner.ns)
    if action.edits or action.as_node:
        require_real_graph(start.graph, start.ns, "edit")
    chosen = None if action.task is None else task_named(start, action.task)
    if action.answers:  # before anything is staged, which would hide a subgraph's memory
        place = tuple(part for task, inner in levels for part in (task.name, task.path, task.call_number(inner.ns)))
        reused = [(task.name, task.path) for task in start.tasks if chosen and task is not chosen and task.output]
        asked = [each for each in questions_at(start, place) if each.place[len(place) :][:2] not in reused]
        plan.answers = assign(action.answers, asked)
        for question in plan.answers:
            correct_position(question, database)
    keeps = kind == "restore" or (kind == "fork" and root.is_head and not action.rerun)
    keeps_here = keeps and (not owners or start.is_head)
    stand_ins = _stand_ins(start, action.as_node) if keeps_here else []
    edit = _edit(plan, keep_schedule=bool(stand_ins)) if action.edits or action.as_node else None
    if edit and plan.as_node == END:
        edit = abandoned(start, edit, keep_results=keeps_here)

    branching = Branching(thread, kind, edit_inside=inner_edits.derived)
    again = [*([] if action.rerun else owners), *([chosen] if chosen else [])]
    siblings = [task for each in again for task in each.snapshot.tasks if task is not each]
    siblings += start.tasks if keeps_here else []
    # Read now: what is staged would hide a subgraph's memory.
    kept = [
        *siblings,
        *(inner for task in siblings if not task.output for call in task.calls for inner in call.all_tasks()),
    ]
    branching.rewind_memories(
        root,
        always=action.new_thread is not None or thread.view is not None,
        reused=[task for task in kept if task.output],
    )
    owner: Task | None = None
    for old, inner in levels:
        level = branching.place(old.snapshot, owner)
        if not action.rerun:
            branching.carry(level, skip=[old])
        owner = next(task for task in level.tasks if branching.origins.get(task.id) is old)
        branching.carry_other_calls(inner.ns, owner, later_too=not action.rerun)
        if inner.is_head:
            branching.carry_answers(owner)
    marks = {"explorer_as_node": plan.as_node} if plan.as_node and not stand_ins else {}
    marks |= {BATCH: action.batch} if action.batch else {}
    plan.edited = branching.place(start, owner, edit, **marks)
    plan.origins = branching.origins
    if chosen:
        branching.carry(plan.edited, skip=[chosen])
    # The stored output of the start is the old input, which would overwrite the edit.
    if keeps_here and START not in plan.changes and plan.as_node != END:
        branching.carry(plan.edited, exactly=kind == "restore", skip=stand_ins)
        _finish(plan, plan.edited, stand_ins)
        if dropped := {task.label for task in set(start.tasks) - set(plan.origins.values()) if task.output}:
            plan.notes.append(
                Advice(f"A result of {', '.join(sorted(dropped))} is dropped, since its task is no longer due.")
            )
        if kind == "fork" and (action.as_node is None or stand_ins):
            _keep_questions(branching, root, action)
    if action.batch and not _changes_anything(plan):
        raise Refused("It needs no change.")
    if not action.batch and (unused := inner_edits.unused()):
        where = str(unused[0].path[0]).rpartition("/")[0]
        raise Refused(f"Cannot {unused[0].operation} {unused[0].path_text}: no subgraph {where} goes on here.")
    _answer_again(plan, plan.edited)
    plan.head = read_snapshot(thread) if thread.saver.writes or owners else plan.edited
    if kind == "replay" and not plan.head.tasks:
        raise Refused("Nothing runs after this checkpoint. Replay an earlier one.")
    return plan


def _without_removals(start: Snapshot, action: Action) -> Action:
    """The thread is shown without the old keys that are to go. Removing one that it never had is a mistake."""
    if (view := start.thread.view) is None:
        return action

    def is_made(edit: Edit) -> bool:
        is_applied = ("key", edit.path[0]) in view.renames.applied or ("key", edit.path[0]) in view.renames.lingering
        return removes_old_key(edit, start.graph.channels) and bool(is_applied or action.batch)

    edits = [edit for edit in action.edits if not is_made(edit)]
    # The parent of a renamed checkpoint no longer tells which node's edges had decided.
    return action._replace(edits=edits, keep_schedule=action.keep_schedule or bool(view.renames.applied))


def _changes_anything(plan: StagedAction) -> bool:
    view, before = plan.start.thread.view, {**current_values(plan.start), **plan.inner_before}
    after = {**plan.changes, **plan.inner_after}
    is_edited = any(key not in before or not same(before[key], value) for key, value in after.items())
    is_stuck = bool(plan.start.tasks) or any(drift.effect == "breaks" for drift in plan.start.thread.drifts)
    reschedules = plan.action.as_node is not None and (plan.as_node != END or is_stuck)
    return is_edited or reschedules or bool(view and view.renames.applied)


def _keep_questions(branching: Branching, old: Snapshot, action: Action) -> None:
    waiting = [question for question in waiting_at(old) if not question.may_hold_an_answer]
    if not (waiting or action.keep_questions):
        return
    new = read_snapshot(branching.thread)
    carried = branching.carry_questions(new, action.ask_again, every_answer=action.keep_questions)
    if action.keep_questions and len(carried) < len(waiting):
        lost = next((question for question in waiting if question.position is None), waiting[0])
        raise Refused(f"The question from inside {lost.task.label} would not survive a fork. Answer it first.")


def _stand_ins(start: Snapshot, as_node: str | None) -> list[Task]:
    """The stuck tasks whose work the edit takes the place of, where a step of its own would drop their siblings'."""
    has_results = any(task.output for task in start.tasks)
    return [task for task in start.tasks if has_results and task.name == as_node and not task.output]


def _finish(plan: StagedAction, edited: Snapshot, stand_ins: list[Task]) -> None:
    for task in edited.tasks:
        if plan.origins.get(task.id) in stand_ins:
            task.write(rows_for(task, Command(update={}), f"The graph rejects the edit as made by {task.name}"))
            plan.supplied.append(task.id)


def _edit(plan: StagedAction, *, keep_schedule: bool) -> Derived:
    start, action = plan.start, plan.action
    plan.changes = edited_values(start, action.edits, action.shown_values)
    plan.as_node = END if action.as_node == "END" and "END" not in start.graph.nodes else action.as_node
    at_input = START in start.saved.checkpoint["channel_values"]
    if plan.as_node is not None:
        if plan.as_node not in (nodes := [*start.graph.nodes, END]):
            raise Refused(f"The graph has no node {plan.as_node!r}. It has {', '.join(nodes)}.", kind="NotFound")
        if START in plan.changes:
            raise Refused("An edit of the input cannot count as made by a node.", Remedy.NO_AS_NODE)
    elif not action.keep_schedule and not at_input:
        plan.as_node = _deciding_node(start, plan.changes)
    edit = derive(start, plan.changes, None if keep_schedule or plan.as_node == END else plan.as_node)
    if START in plan.changes:
        rows_for(edit.trial.tasks[0], plan.changes[START], "The graph rejects the input")
    return edit


def _deciding_node(start: Snapshot, changes: dict[str, Any]) -> str | None:
    """The node that made the checkpoint, provided that its edges alone explain what is due."""
    if len(set(start.producers)) != 1:
        return None
    node = start.producers[0]
    builder = start.graph.builder  # type: ignore[attr-defined]
    if node == START and changes.keys() - builder.schemas[builder.input_schema].keys():
        return None  # the start takes only the input's keys
    try:
        return node if same_schedule(start, try_edit(start, {}, node)) else None
    except Refused:  # its router cannot decide on the old state
        return None


def _answer_again(plan: StagedAction, edited: Snapshot) -> None:
    successors = {plan.origins.get(task.id): task for task in edited.tasks}
    for question in plan.answers:
        if question.task in successors and question.position is not None:
            plan.due[question.ask_again(successors[question.task])] = question
        elif follows_another(question, plan.start):
            own = question.task.snapshot
            raise Refused(
                f"From here, other questions would come before that of {question.task.label}, which was asked at the "
                f"checkpoint {own.id}.",
                Remedy.REPLAY_INSIDE,
                own.ns,
            )
        else:
            plan.later[question.place] = question
