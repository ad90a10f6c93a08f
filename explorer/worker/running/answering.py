"""Hands each answer to the question that was shown, at the moment when a node calls `interrupt()`.

LangGraph matches answers to a task's `interrupt()` calls by position alone. That goes wrong when the node now
asks something else, and when parallel tool calls arrive in another order.
"""

import asyncio
import dataclasses
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph import types
from langgraph.config import get_config
from xxhash import xxh3_64_hexdigest

from .. import compat
from ..conventions import ERROR, INTERRUPT, MASK, RESUME
from ..graphs.snapshot import interrupt_id
from ..rehearsing.questions import Question
from ..saving.address import address, namespace_in
from ..saving.content import content, same
from ..saving.database import Database, Saver
from ..saving.forwarding import ForwardingSaver, Writes

_interrupt = types.interrupt
_active: "Answers | None" = None
_ended: dict[int, list[Any]] = {}
"""The emptied lists of answers of tasks that have ended. An async tool call can outlive its task."""


def intercept_questions() -> None:
    """Call it before the user's code is imported, which binds the name `interrupt`."""

    def interrupt(value: Any, **options: Any) -> Any:
        return _active.ask(value, options) if _active else _interrupt(value, **options)

    compat.wrap(types, "interrupt", lambda _: interrupt)


class _PendingAnswer(NamedTuple):
    shown: Question
    answer: Any


@dataclasses.dataclass
class _Asker:
    """A task that asks, while it runs."""

    answers: list[Any]
    """LangGraph's own list, which it stores with the task."""
    questions: dict[int, str]
    """The digest of the question that each of those answers, where that is known."""
    pending: _PendingAnswer | None
    is_parallel: bool
    attempt: object = None
    callers: set[object] = dataclasses.field(default_factory=set)
    taken: set[int] = dataclasses.field(default_factory=set)


class Answers(ForwardingSaver):
    """It is a saver too: where parallel calls ask, it records which question each stored answer belongs to."""

    def __init__(self, base: Saver, database: Database, thread_id: str, *, by_position: bool) -> None:
        super().__init__(base)
        self._database, self._thread_id, self._by_position = database, thread_id, by_position
        self._pending: dict[str, _PendingAnswer] = {}
        self._askers: dict[str, _Asker] = {}
        self._with_parallel_tools: set[str] = set()
        self._lock = threading.Lock()
        self.delivered: set[Question] = set()

    def see_task(self, task: types.PregelExecutableTask) -> None:
        if _calls_several_tools(task):
            self._with_parallel_tools.add(task.id)

    @contextmanager
    def delivering(self, answers: dict[str, tuple[Question, Any]]) -> Iterator[None]:
        """`answers` has, by the id of each question that waits, the question as it was shown and its answer."""
        global _active
        self._pending, self._askers, _active = {key: _PendingAnswer(*pair) for key, pair in answers.items()}, {}, self
        try:
            yield
        finally:
            _active = None

    def ask(self, value: Any, options: dict[str, Any]) -> Any:
        config = get_config()
        given = config["configurable"]
        pad = given[compat.SCRATCHPAD]
        with self._lock:
            if id(pad.resume) in _ended:
                return _interrupt(value, **options)
            asker = self._askers.get(given[compat.TASK_ID]) or self._meet(
                given[compat.TASK_ID], namespace_in(config), pad.resume
            )
            if asker.attempt is not pad.interrupt_counter:  # a retry starts over
                asker.attempt, asker.taken, asker.callers = pad.interrupt_counter, set(), set()
            asker.callers.add(_caller())
            position = self._position(asker, pad.interrupt_counter(), value)
            # LangGraph's own function checks the answer there against its schema or, if there is none, asks.
            there = compat.scratchpad_at(pad, position)
            token = var_child_runnable_config.set({**config, "configurable": {**given, compat.SCRATCHPAD: there}})
            try:
                return _interrupt(value, **options)
            finally:
                var_child_runnable_config.reset(token)

    def _meet(self, task_id: str, ns: str, answers: list[Any]) -> _Asker:
        keys = (interrupt_id(ns, answered) for answered in range(len(answers) + 1))
        waiting = (self._pending[key] for key in keys if key in self._pending)
        pending = next((each for each in waiting if each.shown not in self.delivered), None)
        record = self._read_record(task_id) if answers else []
        is_parallel = not self._by_position and (bool(record) or task_id in self._with_parallel_tools)
        questions = []
        if is_parallel:  # an answer whose question is not on record could reach the wrong call, so it is asked again
            pairs = zip(record, answers, strict=False)
            known = [(question, answer) for (question, digest), answer in pairs if digest == _digest(answer)]
            questions, answers[:] = [question for question, _ in known], [answer for _, answer in known]
        self._askers[task_id] = _Asker(answers, dict(enumerate(questions)), pending, is_parallel)
        return self._askers[task_id]

    def _position(self, asker: _Asker, counted: int, value: Any) -> int:
        """Where this call's answer is in the task's list. The end of the list means that it has none."""
        digest, end = _digest(value), len(asker.answers)
        if asker.is_parallel:
            fitting = (at for at, question in asker.questions.items() if question == digest and at not in asker.taken)
            counted = next(fitting, end)
        position, pending = min(counted, end), asker.pending
        is_due = pending and (position == end or (pending.shown.may_hold_an_answer and position == end - 1))
        if pending and is_due and (self._by_position or _is_same_question(pending.shown.value, value)):
            asker.answers[position:], asker.pending = [pending.answer], None
            self.delivered.add(pending.shown)
        if position < len(asker.answers):
            asker.questions[position] = digest
            asker.taken.add(position)
        return position

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        with self._lock:
            asker = self._askers.pop(task_id, None)
            runs_again = all(channel in (INTERRUPT, ERROR, RESUME) for channel, _ in writes)
            if asker and runs_again and (asker.is_parallel or len(asker.callers) > 1):
                writes = [*(row for row in writes if row[0] != RESUME), (RESUME, self._record(asker, task_id))]
        super().put_writes(config, writes, task_id, task_path)

    def _record(self, asker: _Asker, task_id: str) -> list[Any]:
        """Ends a task whose calls ask in parallel. Returns its answers, and stores which question each is for."""
        answers, questions = list(asker.answers), asker.questions
        asker.answers.clear()
        _ended[id(asker.answers)] = asker.answers
        # In an event loop, one call's question ends the task before the answered call may have asked.
        if asker.pending and asker.is_parallel and any(isinstance(each, asyncio.Task) for each in asker.callers):
            questions[len(answers)] = _digest(asker.pending.shown.value)
            answers.append(asker.pending.answer)
            self.delivered.add(asker.pending.shown)
        if answers:
            record = [[questions.get(position), _digest(answer)] for position, answer in enumerate(answers)]
            # Filed under the task's id in place of a checkpoint's, where neither LangGraph nor a timeline sees it.
            super().put_writes(address(self._thread_id, "", task_id), [(RESUME, record)], task_id)
        return answers

    def _read_record(self, task_id: str) -> list[list[str]]:
        database = self._database
        where = "thread_id = ? AND checkpoint_ns = '' AND checkpoint_id = ?"
        sql = f"SELECT type, {database.value_column} FROM {database.writes_table} WHERE {where}"
        return next((self.serde.loads_typed(row) for row in database.query(sql, self._thread_id, task_id)), [])


def _is_same_question(shown: Any, asked: Any) -> bool:
    if same(shown, asked):
        return True
    # An export has masked the secrets in its stored questions.
    parts = repr(content(shown)).split(MASK)
    return len(parts) > 1 and bool(re.fullmatch(r"\S+?".join(map(re.escape, parts)), repr(content(asked))))


def _digest(value: Any) -> str:
    return xxh3_64_hexdigest(ascii(content(value)).encode())


def _caller() -> object:
    with suppress(RuntimeError):  # no event loop runs in this thread
        return asyncio.current_task()
    return threading.current_thread()


def _calls_several_tools(task: types.PregelExecutableTask) -> bool:
    """Whether it is a ToolNode that runs all of a message's calls at once."""
    node = getattr(task.proc, "steps", [task.proc])[0]
    if not any(kind.__name__ == "ToolNode" for kind in type(node).__mro__):
        return False
    state = task.input if isinstance(task.input, dict | list) else getattr(task.input, "__dict__", {})
    if isinstance(state, dict) and "tool_call" in state:  # a Send for one call
        return False
    lists = [value for value in state.values() if isinstance(value, list)] if isinstance(state, dict) else [state]
    latest = (next((m.tool_calls for m in reversed(items) if hasattr(m, "tool_calls")), ()) for items in lists)
    return any(len(calls) > 1 for calls in latest)
