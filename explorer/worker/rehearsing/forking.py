"""Fork, replay and restore: each stages one new checkpoint at every level, from the root down to the chosen one."""

from typing import Any

from ..editing.edits import edited_values
from ..errors import Refused
from ..graphs.point import START, Point, Task, read_point
from ..wire import Message
from .branching import Branching, owners_of
from .deriving import Derived, derive, rows_for, same_schedule
from .plan import Rehearsed
from .questions import assign, questions_at


def branch_off(start: Point, action: Message) -> Rehearsed:
    bench, kind = start.bench, action["kind"]
    owners = owners_of(start)
    root = owners[0].point if owners else start
    if kind == "restore" and root.is_head:
        raise Refused("This checkpoint is the head already.")
    if kind != "replay" and not (start.has_state and root.has_state):
        raise Refused("A thread of the functional API has no state to edit: that would end the workflow. Replay it.")
    if action["new_thread"] is not None and bench.watch.head(thread_id=action["new_thread"]):
        raise Refused(f"There is a thread {action['new_thread']} already. Choose another id.")
    plan = Rehearsed(action, start, start, root.id)
    edit = _edit(plan) if action["edits"] or action["as_node"] else None

    branching = Branching(bench, kind)
    branching.rewind_memories(root, always=action["new_thread"] is not None)
    keeps = kind == "restore" or (kind == "fork" and root.is_head and not action["rerun"])
    owner: Task | None = None
    place: tuple[Any, ...] = ()
    for old, inner in zip(owners, [*(task.point for task in owners[1:]), start], strict=False):
        level = branching.place(old.point, owner)
        if keeps and (old.point is root or old.point.is_head):
            branching.carry(level, skip=[old])
        owner = next(task for task in level.tasks if branching.origins.get(task.id) is old)
        branching.carry_calls_before(inner.ns, owner)
        if inner.is_head:
            branching.carry_answers(owner)
        place += (old.name, old.path, int(inner.ns.partition(f"{old.ns}|")[2] or 0))
    marks = {"explorer_as_node": plan.as_node} if plan.as_node else {}
    plan.edited = branching.place(start, owner, edit, **marks)
    # The stored output of the start is the old input, which would overwrite the edit.
    if keeps and (not owners or start.is_head) and START not in plan.changes:
        branching.carry(plan.edited, exactly=kind == "restore")
    plan.origins = branching.origins
    _answer_again(plan, place)
    plan.head = read_point(bench) if bench.saver.writes or owners else plan.edited
    if kind == "replay" and not plan.head.tasks:
        raise Refused("Nothing runs after this checkpoint. Replay an earlier one.")
    return plan


def _edit(plan: Rehearsed) -> Derived:
    start, action = plan.start, plan.action
    plan.changes = edited_values(start, action["edits"])
    plan.as_node = action["as_node"]
    at_input = START in start.saved.checkpoint["channel_values"]
    if plan.as_node is not None:
        if plan.as_node not in start.graph.nodes:
            raise Refused(f"The graph has no node {plan.as_node!r}. It has {', '.join(start.graph.nodes)}.")
        if START in plan.changes:
            raise Refused("An edit of the input cannot count as made by a node. Leave out --as-node.")
    elif not action["keep_schedule"] and not at_input:
        plan.as_node = _deciding_node(start, plan.changes)
    edit = derive(start, plan.changes, plan.as_node)
    if START in plan.changes:
        rows_for(edit.trial.tasks[0], plan.changes[START], "The graph rejects the input")
    return edit


def _deciding_node(start: Point, changes: dict[str, Any]) -> str | None:
    """The node that made the checkpoint, provided that its edges alone explain what is due."""
    if len(set(start.producers)) != 1:
        return None
    node = start.producers[0]
    builder = start.graph.builder  # type: ignore[attr-defined]
    if node == START and changes.keys() - builder.schemas[builder.input_schema].keys():
        return None  # the start takes only the input's keys
    try:
        return node if same_schedule(start, derive(start, {}, node).trial) else None
    except Refused:  # its router cannot decide on the old state
        return None


def _answer_again(plan: Rehearsed, place: tuple[Any, ...]) -> None:
    if not plan.action["answers"] or plan.edited is None:
        return
    plan.answers = assign(plan.action["answers"], questions_at(plan.start, place))
    successors = {plan.origins[task.id]: task for task in plan.edited.tasks}
    for question, answer in plan.answers.items():
        if question.task in successors and question.position is not None:
            successors[question.task].write(question.answers_with(answer))
        elif question.position:
            raise Refused(f"{question.task.label} asked several questions. Replay its own checkpoint, with --ns.")
        else:
            plan.later[question.place] = answer
