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

from .. import compat
from ..conventions import ERROR, INTERRUPT, MASK, RESUME
from ..graphs.snapshot import interrupt_id
from ..graphs.thread import LoadedThread
from ..rehearsing.parallel_answers import digest, record_of, recorded_questions
from ..rehearsing.questions import Question
from ..remedies import Advice, Remedy
from ..saving.address import address, namespace_in
from ..saving.content import content, same
from ..saving.database import Database, Saver
from ..saving.forwarding import ForwardingSaver, Writes
from .halting import Halts
from .tool_calls import order_tool_calls, wait_for_earlier_calls

_interrupt = types.interrupt
_active: "Answers | None" = None
_ended: dict[int, list[Any]] = {}
"""The emptied lists of answers of tasks that have ended. An async tool call can outlive its task."""


def intercept_questions() -> None:
    """Call it before the user's code is imported, which binds the name `interrupt`."""

    def interrupt(value: Any, **options: Any) -> Any:
        return _active.ask(value, options) if _active else _interrupt(value, **options)

    compat.wrap(types, "interrupt", lambda _: interrupt)


def intercept_tool_calls() -> None:
    """Call it after the user's code is imported: an application without a ToolNode need not be able to import it."""
    if compat.has_tool_node():
        order_tool_calls(_needs_order)


def _needs_order() -> bool:
    return bool(_active and _active.begin_tool_calls())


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
    has_record: bool
    in_call_order: bool = False
    """Whether it runs parallel tool calls, which then ask in their order."""
    attempt: object = None
    callers: set[object] = dataclasses.field(default_factory=set)
    asked: list[tuple[str, int | None]] = dataclasses.field(default_factory=list)
    """In this attempt: each question's digest, and the position of its answer."""

    @property
    def is_parallel(self) -> bool:
        return self.has_record or self.in_call_order

    @property
    def taken(self) -> list[int]:
        return [position for _, position in self.asked if position is not None]

    @property
    def in_event_loop(self) -> bool:
        return any(isinstance(each, asyncio.Task) for each in self.callers)

    def order_tells_all(self) -> bool:
        """Whether a later run can tell whose each answer is from its position alone."""
        count, questions = len(self.answers), [question for question, _ in self.asked]
        is_gapless = len(self.taken) == count and all(at is not None for _, at in self.asked[:count])
        return self.in_call_order and is_gapless and not set(questions[:count]) & set(questions[count:])


class Answers(ForwardingSaver):
    """It is a saver too: it stores the answers of parallel calls in their order, with a record where that is needed."""

    def __init__(
        self, base: Saver, database: Database, thread: LoadedThread, halts: Halts, *, by_position: bool
    ) -> None:
        super().__init__(base)
        self._database, self._thread, self._halts, self._by_position = database, thread, halts, by_position
        self._thread_id = thread.thread_id
        self._pending: dict[str, _PendingAnswer] = {}
        self._askers: dict[str, _Asker] = {}
        self._lock = threading.Lock()
        self.delivered: set[Question] = set()

    def begin_tool_calls(self) -> bool:
        """Whether the task has answers to share out among the calls that it is about to run."""
        config = get_config()
        if compat.SCRATCHPAD not in config["configurable"]:
            return False
        with self._lock:
            asker = self._asker(config)
            asker.in_call_order = bool(asker.answers or asker.pending)
            asker.callers.add(_caller())
            return asker.in_call_order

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
        wait_for_earlier_calls()
        with self._lock:
            if id(pad.resume) in _ended:
                return _interrupt(value, **options)
            asker = self._asker(config)
            asker.callers.add(_caller())
            position = self._position(asker, pad.interrupt_counter(), value)
            # LangGraph's own function checks the answer there against its schema or, if there is none, asks.
            there = compat.scratchpad_at(pad, position)
            token = var_child_runnable_config.set({**config, "configurable": {**given, compat.SCRATCHPAD: there}})
            try:
                return _interrupt(value, **options)
            finally:
                var_child_runnable_config.reset(token)

    def _asker(self, config: RunnableConfig) -> _Asker:
        task_id, pad = (config["configurable"][key] for key in (compat.TASK_ID, compat.SCRATCHPAD))
        asker = self._askers.get(task_id) or self._meet(task_id, namespace_in(config), pad.resume)
        if asker.attempt is not pad.interrupt_counter:  # a retry starts over
            asker.attempt, asker.asked, asker.callers = pad.interrupt_counter, [], set()
        return asker

    def _meet(self, task_id: str, ns: str, answers: list[Any]) -> _Asker:
        keys = (interrupt_id(ns, answered) for answered in range(len(answers) + 1))
        waiting = (self._pending[key] for key in keys if key in self._pending)
        pending = next((each for each in waiting if each.shown not in self.delivered), None)
        known = recorded_questions(self._database, self.serde, self._thread_id, task_id, answers) if answers else {}
        self._askers[task_id] = _Asker(answers, {} if self._by_position else known, pending, bool(known))
        return self._askers[task_id]

    def _position(self, asker: _Asker, counted: int, value: Any) -> int:
        """Where this call's answer is in the task's list. The end of the list means that it has none."""
        question, end = digest(value), len(asker.answers)
        if asker.is_parallel:
            counted = self._among_parallel(asker, question, value)
        position, pending = min(counted, end), asker.pending
        is_due = pending and (position == end or (pending.shown.may_hold_an_answer and position == end - 1))
        if pending and is_due and (self._by_position or _is_same_question(pending.shown.value, value)):
            asker.answers[position:], asker.pending = [pending.answer], None
            self.delivered.add(pending.shown)
        if has_answer := position < len(asker.answers):
            asker.questions[position] = question
        asker.asked.append((question, position if has_answer else None))
        return position

    def _among_parallel(self, asker: _Asker, question: str, value: Any) -> int:
        """The answer that is on record for the question, else the next that is on record for none."""
        end, taken, pending = len(asker.answers), asker.taken, asker.pending
        free = [at for at in range(end) if at not in taken]
        if own := [at for at in free if asker.questions.get(at) == question]:
            return own[0]
        position = next((at for at in free if at not in asker.questions), end)
        is_shown = pending and not pending.shown.may_hold_an_answer and _is_same_question(pending.shown.value, value)
        if position < end and pending and is_shown and not self._by_position:
            # Either another call took this one's answer in the application, or the same question comes twice.
            text = (
                f"In {pending.shown.task.label}, a call that should have its answer already asks the question that "
                "you saw, so it is unknown whose the stored answers are. Yours was not given, and the thread waits "
                "as before. Replay this checkpoint to have every call ask again."
            )
            raise self._halts.halt(Advice(text, Remedy.CALL_ORDER))
        return position

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        with self._lock:
            asker = self._askers.pop(task_id, None)
            runs_again = all(channel in (INTERRUPT, ERROR, RESUME) for channel, _ in writes)
            if asker and asker.asked and runs_again and (asker.is_parallel or len(asker.callers) > 1):
                writes = [*(row for row in writes if row[0] != RESUME), (RESUME, self._record(asker, task_id))]
        super().put_writes(config, writes, task_id, task_path)

    def _record(self, asker: _Asker, task_id: str) -> list[Any]:
        """Ends a task whose calls ask in parallel. Returns its answers, and records their questions if need be."""
        # An event loop shows the quickest call's question, so there the list alone never vouches for its order.
        may_be_in_a_loop = asker.in_event_loop or self._thread.may_have_run_in_a_loop
        needs_record = asker.has_record or may_be_in_a_loop or not asker.order_tells_all()
        order = list(dict.fromkeys([*(asker.taken if asker.in_call_order else ()), *range(len(asker.answers))]))
        answers = [asker.answers[at] for at in order]
        questions = {new: asker.questions[old] for new, old in enumerate(order) if old in asker.questions}
        asker.answers.clear()
        _ended[id(asker.answers)] = asker.answers
        # In an event loop, one call's question ends the task before the answered call may have asked.
        if asker.pending and asker.has_record and asker.in_event_loop and not asker.in_call_order:
            questions[len(answers)] = digest(asker.pending.shown.value)
            answers.append(asker.pending.answer)
            self.delivered.add(asker.pending.shown)
        if answers and needs_record:
            # Filed under the task's id in place of a checkpoint's, where neither LangGraph nor a timeline sees it.
            super().put_writes(
                address(self._thread_id, "", task_id), [(RESUME, record_of(questions, answers))], task_id
            )
        return answers


def _is_same_question(shown: Any, asked: Any) -> bool:
    if same(shown, asked):
        return True
    # An export has masked the secrets in its stored questions.
    parts = repr(content(shown)).split(MASK)
    return len(parts) > 1 and bool(re.fullmatch(r"\S+?".join(map(re.escape, parts)), repr(content(asked))))


def _caller() -> object:
    with suppress(RuntimeError):  # no event loop runs in this thread
        return asyncio.current_task()
    return threading.current_thread()
