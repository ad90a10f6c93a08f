"""The questions that tasks have asked with `interrupt()`, and which answer goes to which."""

from dataclasses import dataclass
from typing import Any

from ..conventions import ERROR, INTERRUPT, RESUME
from ..graphs.snapshot import Snapshot, Task, interrupt_id, read_snapshot
from ..saving.database import Database
from ..saving.rows import rows_of

_NO_ID = "placeholder-id"


@dataclass(eq=False)
class Question:
    id: str
    value: Any
    task: Task
    """The innermost task that is known to have asked."""
    place: tuple[Any, ...]
    """The same on every branch: the paths of the tasks and the numbers of their calls, from the outermost one in."""
    position: int | None
    """How many questions the task asked before. None if it only passes on one from a `@task` or an unread subgraph."""
    schema: Any = None

    @property
    def is_waiting(self) -> bool:
        return not self.task.output and (self.position is None or self.position >= len(self.task.stored(RESUME)))

    @property
    def key(self) -> str:
        """The id to answer it by. Every release takes that of a task's first question for its current one."""
        return self.id if self.position is None else interrupt_id(self.task.ns, 0)

    @property
    def may_hold_an_answer(self) -> bool:
        """A `@task`, an unread subgraph or an error handler asked it, and may hold an answer that it failed on."""
        rows = self.task.handler_rows or self.task.rows
        return self.position is None and any(channel == ERROR for channel, _ in rows)

    def ask_again(self, task: Task) -> str:
        """Leaves the task, or its successor, the answers before this one. Returns the id to answer it by."""
        earlier = self.task.stored(RESUME)[: self.position]
        if earlier or task.stored(RESUME):
            task.write([(RESUME, earlier)])
        return interrupt_id(task.ns, 0)


def questions_at(snapshot: Snapshot, place: tuple[Any, ...] = ()) -> list[Question]:
    """The last question of each task, answered or not."""
    return [question for task in snapshot.tasks for question in questions_of(task, place)]


def questions_of(task: Task, place: tuple[Any, ...] = ()) -> list[Question]:
    """Its own last question, or those of its subgraphs."""
    here = (*place, task.name, task.path)
    own = [_question(task, asked, here) for asked in task.stored(INTERRUPT)] or _early_question(task, here)
    if task.inner and not any(question.position is not None and question.is_waiting for question in own):
        return [q for n, call in enumerate(task.calls) for q in questions_at(call, (*here, n))]
    return list(map(_asker_within, own))


def _early_question(task: Task, place: tuple[Any, ...]) -> list[Question]:
    """An early release stored its rows under other task ids. A question's own id still tells who asked it."""
    for old_id, channel, value in task.snapshot.unmatched_writes if not task.rows else ():
        for asked in (value if isinstance(value, list) else [value]) if channel == INTERRUPT else ():
            if asked.id == interrupt_id(task.ns.removesuffix(task.id) + old_id, 0):
                return [Question(asked.id, asked.value, task, place, 0)]
    return []


def _question(task: Task, asked: Any, place: tuple[Any, ...]) -> Question:
    answers = len(task.stored(RESUME))
    ids = [interrupt_id(task.ns, answered) for answered in range(answers + 1)]
    found = ids[0] if asked.id == _NO_ID else asked.id
    position = ids.index(found) if found in ids else None
    if position == 0 and answers:
        # Older releases give all of a task's questions one id. A task that went on has had its answer.
        position = answers - 1 if task.output or task.stored(ERROR) else answers
    return Question(found, asked.value, task, place, position, getattr(asked, "response_schema", None))


def correct_position(question: Question, database: Database) -> None:
    """A finished task's row of answers lacks its last one, unless it had only one.

    Its output tells how many there were: each answer took a number in the task's writes before it.
    """
    task, answers = question.task, len(question.task.stored(RESUME))
    if task.output and answers and question.id == interrupt_id(task.ns, 0):
        key = task.snapshot.ns, task.snapshot.id, task.id
        first = rows_of(database).first_output_index(task.snapshot.thread.thread_id, key)
        if answers > 1 or (first or 0) > 1:
            question.position = answers


def waiting_at(snapshot: Snapshot) -> list[Question]:
    working = {task for task in snapshot.all_tasks() if not task.output}
    return [question for question in questions_at(snapshot) if question.is_waiting and question.task in working]


def _asker_within(question: Question) -> Question:
    """Follows a question into the finished subgraph that asked it."""
    task, thread = question.task, question.task.snapshot.thread
    for number, call in enumerate(task.calls if question.position is None else ()):
        for saved in list(thread.heads.saver.list(thread.at(call.ns))):
            if any(row[1] == INTERRUPT for row in saved.pending_writes or []):
                snapshot = read_snapshot(thread, call.ns, saved.checkpoint["id"])
                for inner in questions_at(snapshot, (*question.place, number)):
                    if inner.id == question.id:
                        return inner
    return question


def follows_another(question: Question, start: Snapshot) -> bool:
    """Whether the subgraphs between `start` and the question, started over, would first stop at an earlier one."""
    snapshot = question.task.snapshot
    levels = {**snapshot.saved.metadata.get("parents", {}), snapshot.ns: snapshot.id}
    return bool(question.position) or any(
        saved.metadata.get("parents", {}).get(start.ns) == start.id
        and any(row[1] == INTERRUPT for row in saved.pending_writes or [])
        for ns, checkpoint_id in levels.items()
        if len(ns) > len(start.ns)
        for saved in list(
            snapshot.thread.heads.saver.list(snapshot.thread.at(ns), before=snapshot.thread.at(ns, checkpoint_id))
        )
    )
