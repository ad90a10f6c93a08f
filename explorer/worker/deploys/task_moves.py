"""Gives a checkpoint's rows the task ids of another place. Browsing derives the same ids, but without LangGraph.

It needs no graph, so it also serves a node that is gone, and an agent that a tool calls.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any, NamedTuple
from uuid import UUID

from langgraph.checkpoint.base import CheckpointTuple

from .. import compat
from ..conventions import (
    CONTROL,
    EDGE_TO,
    ERROR_HANDLED,
    HANDLER,
    INTERRUPT,
    JOIN,
    PULL,
    PUSH,
    RESUME,
    SENDS,
    START,
    handler_names,
    join_ends,
)
from ..graphs.snapshot import interrupt_id
from ..saving.address import namespace_in
from ..saving.content import sends_in, with_objects

Row = tuple[str, str, Any]


class StoredTask(NamedTuple):
    """All that a task's id is a hash of, beside its checkpoint."""

    name: str
    path: tuple[Any, ...]
    cause: tuple[str, ...]
    inside: str = ""
    """For an error handler, the namespace of the task that failed, below the checkpoint's."""

    def id_at(self, saved: CheckpointTuple) -> str:
        parts = self._prefix(saved), str(saved.metadata.get("step", -1) + 1), self.name, *self.cause
        return compat.task_id(UUID(saved.checkpoint["id"]).bytes, *parts)

    def ns_at(self, saved: CheckpointTuple) -> str:
        return f"{self._prefix(saved)}:{self.id_at(saved)}"

    def _prefix(self, saved: CheckpointTuple) -> str:
        return "|".join(filter(None, (namespace_in(saved.config), self.inside, self.name)))


def triggered(name: str, triggers: Sequence[str]) -> StoredTask:
    return StoredTask(name, (PULL, name), (PULL, *sorted(triggers)))


def sent(name: str, index: int) -> StoredTask:
    return StoredTask(name, (PUSH, index, False), (PUSH, str(index)))


def stored_tasks(
    saved: CheckpointTuple, guess: Callable[[str], Sequence[str] | None] = lambda name: None
) -> list[StoredTask]:
    """The id covers a join that nothing has written yet, which the checkpoint does not name. `guess` may know it."""
    values, versions = saved.checkpoint["channel_values"], saved.checkpoint["channel_versions"]
    joins = [name for name in versions if name.startswith(JOIN)]
    due = [name.removeprefix(EDGE_TO) for name in values if name.startswith(EDGE_TO)]
    due += [join_ends(name)[-1] for name in joins if name in values]
    with_rows = {row[0] for row in saved.pending_writes or []}
    tasks = [triggered(START, [START])] if START in values else []
    for name in dict.fromkeys(due):
        named = triggered(name, [EDGE_TO + name, *(join for join in joins if join_ends(join)[-1] == name)])
        guessed = guess(name)
        tasks.append(named if not guessed or named.id_at(saved) in with_rows else triggered(name, guessed))
    return tasks + [sent(name, index) for index, name in enumerate(sends_in([values.get(SENDS, ())]))]


def is_finished(saved: CheckpointTuple, task_id: str) -> bool:
    return any(row[0] == task_id and row[1] not in CONTROL for row in saved.pending_writes or [])


def calls_of(ns: str, exists: Callable[[str], object]) -> Iterator[str]:
    """What follows a task's namespace in that of each subgraph that it has called."""
    return takewhile(lambda suffix: exists(ns + suffix), (f"|{call}" if call else "" for call in count()))


@dataclass
class TaskMoves:
    """The new id of each task, and of each question that one has asked, by the old one."""

    tasks: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)

    def add(self, old: StoredTask, was: CheckpointTuple, new: StoredTask, now: CheckpointTuple) -> None:
        old_id, new_id = old.id_at(was), new.id_at(now)
        self.tasks[old_id] = new_id
        rows = {channel: value for task_id, channel, value in was.pending_writes or [] if task_id == old_id}
        answers = rows.get(RESUME)
        for asked in range(len(answers) + 1 if isinstance(answers, list) else 2) if INTERRUPT in rows else ():
            self.questions[interrupt_id(old.ns_at(was), asked)] = interrupt_id(new.ns_at(now), asked)
        if ERROR_HANDLED in rows:
            for former, latter in zip(_handlers(old.name, old_id), _handlers(new.name, new_id), strict=True):
                self.add(former, was, latter, now)

    def moved(self, rows: Sequence[Row]) -> list[Row]:
        """A row of no known task keeps its id."""
        return [
            (
                self.tasks.get(task_id, task_id),
                channel,
                with_objects(value, self._asked) if channel == INTERRUPT else value,
            )
            for task_id, channel, value in rows
        ]

    def _asked(self, module: str, name: str, fields: Any) -> tuple[str, str, Any]:
        if name == "Interrupt" and isinstance(fields, dict) and fields.get("id") in self.questions:
            fields = {**fields, "id": self.questions[fields["id"]]}
        return module, name, fields


def _handlers(node: str, task_id: str) -> list[StoredTask]:
    return [StoredTask(name, (), (PUSH, HANDLER, task_id), f"{node}:{task_id}") for name in handler_names(node)]
