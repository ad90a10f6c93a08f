"""Runs the graph from the thread's head. The config has no checkpoint_id, which would run finished tasks again."""

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphRecursionError
from langgraph.types import PregelExecutableTask

from .. import compat
from ..compat import graph_with
from ..deploys.stale import WithoutStale
from ..errors import Refused, describe, users_traceback
from ..graphs.context_reads import guarding_context
from ..graphs.run_config import RUN_OPTIONS
from ..graphs.snapshot import read_snapshot
from ..graphs.thread import LoadedThread
from ..protocol import PauseReason, Printed, QuestionReport, Run, RunReport
from ..rehearsing.questions import Question, waiting_at
from ..rehearsing.report import blob
from ..rehearsing.staged_action import StagedAction
from ..remedies import Advice, Remedy
from ..saving.database import Database
from ..saving.heads import StoredHeads
from ..saving.staging import StagedSaver
from ..wire import Wire
from .answering import Answers
from .collisions import SoleWriter
from .halting import Halt, Halts
from .missing_store import MissingStore
from .pausing import Paused, PausingSaver
from .reporting import TaskReporter
from .siblings import finishing_siblings
from .storing import copy_history, store
from .unstorable import ExplainingSaver, can_store


def carry_out(plan: StagedAction, database: Database, request: Run, wire: Wire) -> RunReport:
    action = plan.action
    thread_id = plan.start.thread.thread_id if action.new_thread is None else action.new_thread
    with database.claim(thread_id):
        run = _Run(plan, database, store(plan, database, thread_id, request, wire), request, wire)
        database.wait_for_locks(lambda text: wire.send(Printed(f"{text}\n")), wire.cancelled)
        try:
            if action.new_thread is not None:
                copy_history(plan, database, thread_id, request.namespaces, wire)
            reason = "cancelled" if wire.cancelled.is_set() and plan.input is None else run.until_paused()
            outcome = _outcome(_with_fresh_heads(run.thread), reason, run.until)
        except (Exception, SystemExit) as error:  # also a `Refused`: by now, something may have been written
            is_told = error in run.reporter.errors or isinstance(error, Refused)
            outcome = RunReport("failed", error=describe(error), traceback="" if is_told else users_traceback(error))
        run.reporter.settle_rest()
        if (cause := run.halts.cause) and outcome.status != "failed":
            outcome = outcome._replace(status="failed", reason=None, error=cause.text, remedy=cause.remedy)
        sys.stdout.flush()
        outcome = _collision(run.writer) or outcome
        head_id = None
        with suppress(Refused):  # a table is still locked, and a refusal would say that nothing was written
            head_id = _with_fresh_heads(run.thread).heads.head_id()
    undelivered = [question for question in plan.answers if question not in run.answers.delivered]
    return outcome._replace(
        checkpoint_id=head_id, steps=run.saver.steps, undelivered=tuple(map(_described, undelivered))
    )


def _collision(writer: SoleWriter) -> RunReport | None:
    try:
        writer.yield_the_head()
    except Refused as refusal:
        return RunReport("collided", error=str(refusal)) if writer.has_collided else None
    return RunReport("collided") if writer.has_collided else None


class _Run:
    def __init__(self, plan: StagedAction, database: Database, writer: SoleWriter, request: Run, wire: Wire) -> None:
        action, rehearsal = plan.action, plan.start.thread
        self.plan, self.writer = plan, writer
        self.reporter = TaskReporter(wire, partial(can_store, rehearsal.serde))
        self.thread = replace(rehearsal, thread_id=writer.thread_id, saver=StagedSaver(rehearsal.saver.base))
        self.until = [*action.until, *request.stop_before]
        self.halts = Halts()
        explaining = ExplainingSaver(writer, self.reporter.settle)
        self.answers = Answers(explaining, database, self.thread, self.halts, by_position=action.by_position)
        self.saver = PausingSaver(
            WithoutStale(self.answers, plan.start), wire, max_steps=request.max_steps, single_step=action.step
        )
        self._options = {key: value for key, value in request.given_config.items() if key in RUN_OPTIONS}
        if rehearsal.recursion_limit:
            self._options["recursion_limit"] = rehearsal.recursion_limit

    def until_paused(self) -> PauseReason | Literal["stored"] | None:
        """Returns why the run stopped, where the stored rows cannot tell."""
        plan = self.plan
        if not plan.runs:
            return "stored"
        # A breakpoint does not hold for the tasks that a run begins with.
        is_branch = plan.action.kind not in ("resume", "send")
        if is_branch and any(t.name in self.until and not t.output for t in plan.head.tasks):
            return "until"
        guard = guarding_context(self._lacks_context) if self.thread.is_context_unknown else nullcontext()
        try:
            with (
                suppress(Paused, Halt),
                compat.sync_durability(),
                finishing_siblings(self._may_start, self.halts),
                guard,
            ):
                self._run()
        except GraphRecursionError as error:
            if error in self.reporter.errors:  # a subgraph's, and so stored as its task's error
                raise
            return "recursion_limit"
        return self.saver.reason

    def _may_start(self, task: PregelExecutableTask) -> bool:
        try:
            return self.writer.may_start(task.config)
        except Refused as refusal:  # the database's trouble is not the task's error
            self.halts.cause = refusal.advice
            return False

    def _lacks_context(self, place: str) -> Halt:
        text = f"{place} reads the context, which LangGraph does not store. Its task was stopped there."
        return self.halts.halt(Advice(text, Remedy.GIVE_CONTEXT_OR_NONE))

    def _run(self) -> None:
        plan = self.plan
        if plan.input is not None:
            self.saver.applies_input = plan.start.has_state
            self._invoke({}, plan.input)
            return
        unfinished = [task for task in plan.head.tasks if not task.output]
        if any(task.has_own_memory for task in unfinished) and not any(task.subgraph_head_id for task in unfinished):
            # Told that this is a resume, a subgraph with a memory of its own would ignore its new input.
            self.saver.passes_breakpoint = True
            self._invoke(plan.due, **{compat.RESUMING: False})
        else:
            self._invoke(plan.due)
        later = dict(plan.later)
        while (
            later
            and not self.halts.cause
            and (head := read_snapshot(_with_fresh_heads(self.thread))).id == plan.head.id
        ):
            if not (due := {q.key: later.pop(q.place) for q in waiting_at(head) if q.place in later}):
                break
            self._invoke(due)

    def _invoke(self, due: dict[str, Question], given: Any = None, **configurable: Any) -> None:
        thread, graph = self.thread, self.thread.graph
        # Merged here, since release 1.0 would let our callbacks replace the graph's own.
        config: Any = {**(graph.config or {}), **self._options, "metadata": dict(thread.metadata)}
        config["configurable"] = {**thread.configurable, "thread_id": thread.thread_id, **configurable}
        ours: Any = [self.reporter, *([MissingStore(self.halts)] if graph.store is None else [])]
        config["callbacks"] = merge_configs(graph.config, {"callbacks": ours})["callbacks"]
        compiled = graph.interrupt_before_nodes
        gates = compiled if compiled == "*" else [*compiled, *self.until]  # given here, they replace the compiled ones
        options = {"context": thread.context, "interrupt_before": gates, "durability": "sync"}
        with self.answers.delivering({key: (shown, self.plan.answers[shown]) for key, shown in due.items()}):
            thread.call(graph_with(graph, checkpointer=self.saver, config=None), "invoke", given, config, **options)


def _described(question: Question) -> QuestionReport:
    return QuestionReport(question.id, question.task.label, blob(question.value))


def _with_fresh_heads(thread: LoadedThread) -> LoadedThread:
    return replace(thread, heads=StoredHeads(thread.heads.saver, thread.thread_id))


def _outcome(thread: LoadedThread, reason: PauseReason | Literal["stored"] | None, until: list[str]) -> RunReport:
    """Reads the thread's status from what is now stored."""
    head = read_snapshot(thread)
    questions = tuple(map(_described, waiting_at(head)))
    due = tuple(task.name for task in head.tasks if not task.output)
    if reason == "stored":
        return RunReport("stored", next=due, questions=questions)
    if not head.tasks:
        return RunReport("done")
    if questions and reason is None:
        return RunReport("interrupted", next=due, questions=questions)
    reason = reason or ("until" if set(due) & set(until) else "breakpoint")
    return RunReport("paused", reason, next=due, questions=questions)
