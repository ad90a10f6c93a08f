"""What can be asked of a thread."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from explorer.api.history import History
from explorer.api.settings import IDLE, MAX_STEPS, RunOptions, Settings, as_json, settings_from
from explorer.errors import NotFound, Rejected, Remedy, Unsupported
from explorer.history.step import Step
from explorer.history.tasks import Interrupt, Task
from explorer.runner.actions import Action, Edit, Fork, Rename, Replay, Reply, Restore, Resume, SendInput
from explorer.runner.registered import demo_module

__all__ = [
    "IDLE",
    "MAX_STEPS",
    "Action",
    "Edit",
    "Fork",
    "Rename",
    "Replay",
    "Reply",
    "Restore",
    "Resume",
    "RunOptions",
    "SendInput",
    "Settings",
    "as_json",
    "demo_module",
    "settings_from",
]


Renames = Mapping[str, str] | str | Iterable[str]
"""New names by the old ones, or texts such as `review=approve`."""


def edits_from(
    set: Mapping[str, Any] | None,
    append: Mapping[str, Any] | None,
    insert: Mapping[str, Any] | None,
    remove: str | Iterable[str],
) -> tuple[Edit, ...]:
    given: dict[Any, Mapping[str, Any] | None] = {"set": set, "append": append, "insert": insert}
    return (
        *(
            Edit(how, path, as_json(value, path))
            for how, values in given.items()
            for path, value in (values or {}).items()
        ),
        *(Edit("remove", path) for path in ([remove] if isinstance(remove, str) else remove)),
    )


def renames_from(nodes: Renames, keys: Renames, classes: Renames) -> tuple[Rename, ...]:
    given: dict[Any, Renames] = {"node": nodes, "key": keys, "class": classes}
    found: list[Rename] = []
    for kind, names in given.items():
        if isinstance(names, Mapping):
            found += (Rename(kind, old, new) for old, new in names.items())
        else:
            found += (Rename.typed(kind, text) for text in ([names] if isinstance(names, str) else names))
    return tuple(found)


class Question(NamedTuple):
    task: Task
    interrupt: Interrupt

    @property
    def target(self) -> str | None:
        """What a `Reply` names it by."""
        return self.interrupt.id or self.task.name

    def revealed(self) -> "Question":
        """As it is stored, with no secret masked."""
        stored = self.task.unmasked or self.task
        return Question(stored, stored.interrupts[self.task.interrupts.index(self.interrupt)])


class Questions(NamedTuple):
    """Those asked at one step."""

    step: Step
    asked: list[Question]
    are_waiting: bool
    """False for a past step, where another answer means a replay."""

    def answered(self, answers: Sequence[Reply], head_id: str | None) -> Action:
        step, replies = self.step, tuple(answers)
        if self.are_waiting:
            return Resume(step.thread_id, head_id=head_id, answers=replies)
        return Replay(step.thread_id, step.checkpoint_id, ns=step.ns, head_id=head_id, answers=replies)


def questions_at(history: History, step: Step) -> Questions:
    """The step's own questions or, if it has none, those that wait at the head."""
    if not any(task.interrupts for task in step.all_tasks):
        step = history.head
    is_head = step.checkpoint_id == history.head.checkpoint_id
    tasks = [task for task in step.all_tasks if not is_head or task.status in ("interrupted", "unknown")]
    asked = [Question(task, interrupt) for task in tasks for interrupt in task.interrupts]
    if is_head:  # a functional-API call's question is stored for its entrypoint too
        asked = list({each.interrupt.id or id(each): each for each in reversed(asked)}.values())[::-1]
    if not asked:
        raise NotFound("No question waits.", Remedy.CHANGE_OLD_ANSWER)
    return Questions(step, asked, is_head)


def waits_only_for_answers(history: History) -> bool:
    """Whether a resume without an answer would do nothing."""
    head = history.head
    is_asked = any(task.status == "interrupted" and task.interrupts for task in head.all_tasks)
    return is_asked and all(task.status in ("done", "interrupted") for task in head.tasks)


def stuck_tasks(history: History) -> list[Task]:
    """Those that can be given a result: the unfinished ones, those whose router failed, or else all of them."""
    tasks = history.head.tasks
    if not (stuck := [task for task in tasks if not task.writes or task.status == "failed"] or tasks):
        raise Rejected("No task is unfinished at the head of this thread.")
    return stuck


def restoring(history: History, step: Step, head_id: str | None) -> Restore:
    """Makes the step the head again. On the head itself this is the undo, which goes back to the last branch."""
    if history.ns:
        raise Rejected("Only a checkpoint of the thread itself can be its head.", Remedy.LEAVE_SUBGRAPH)
    chosen = history.previous_head() if step.checkpoint_id == history.head.checkpoint_id else step
    if chosen is None:
        raise NotFound("This thread has no other branch.", Remedy.CHOOSE_HEAD)
    return Restore(history.thread_id, chosen.checkpoint_id, head_id=head_id)


def require_runnable(step: Step) -> None:
    if step.is_javascript:
        raise Unsupported("LangGraph.js wrote this thread. It can be browsed, but not run.")
