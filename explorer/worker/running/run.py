"""Runs the graph from the thread's head, which is never named: naming it would run finished tasks again."""

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphRecursionError
from langgraph.types import PregelExecutableTask

from ..errors import Refused, describe, users_traceback
from ..graphs.bench import Bench, altered
from ..graphs.point import read_point
from ..graphs.run_config import RUN_OPTIONS
from ..rehearsing.plan import Rehearsed
from ..rehearsing.questions import Question, waiting_at
from ..rehearsing.report import blob
from ..saving.database import Database
from ..saving.staging import StagedSaver
from ..saving.watch import Watch
from ..wire import Message, Wire
from .answering import Answers
from .collisions import SoleWriter
from .pausing import Paused, PausingSaver, sync_durability
from .progress import TaskReporter
from .siblings import finishing_siblings
from .storing import copy_history, store


def carry_out(plan: Rehearsed, database: Database, command: Message, wire: Wire) -> Message:
    action = plan.action
    thread_id = action["thread_id"] if action["new_thread"] is None else action["new_thread"]
    with database.claim(thread_id):
        run = _Run(plan, database, store(plan, database, thread_id, command, wire), command, wire)
        try:
            if action["new_thread"] is not None:
                copy_history(plan, database, thread_id, command["namespaces"], wire)
            reason = "cancelled" if wire.cancelled.is_set() else run.until_paused()
            outcome = _standing(_looking_again(run.bench), reason, run.until)
        except (Exception, SystemExit) as error:  # also a `Refused`: by now, something may have been written
            is_told = error in run.reporter.errors or isinstance(error, Refused)
            outcome = {
                "status": "failed",
                "error": describe(error),
                "traceback": "" if is_told else users_traceback(error),
            }
        sys.stdout.flush()
        outcome = _collision(run.writer) or outcome
        head_id = _looking_again(run.bench).watch.head_id()
    undelivered = [question for question in plan.answers if question not in run.answers.delivered]
    return {
        **outcome,
        "thread_id": thread_id,
        "checkpoint_id": head_id,
        "steps": run.saver.steps,
        "undelivered": list(map(_described, undelivered)),
    }


def _collision(writer: SoleWriter) -> Message | None:
    try:
        writer.yield_the_head()
    except Refused as refusal:
        return {"status": "collided", "error": str(refusal)} if writer.has_collided else None
    return {"status": "collided"} if writer.has_collided else None


class _Run:
    def __init__(self, plan: Rehearsed, database: Database, writer: SoleWriter, command: Message, wire: Wire) -> None:
        action, rehearsal = plan.action, plan.start.bench
        self.plan, self.writer, self.reporter = plan, writer, TaskReporter(wire)
        self.bench = replace(rehearsal, thread_id=writer.thread_id, saver=StagedSaver(rehearsal.saver.base))
        self.until = [*action["until"], *command["stop_before"]]
        self.answers = Answers(writer, database, writer.thread_id, by_position=action["by_position"])
        self.saver = PausingSaver(self.answers, wire, max_steps=command["max_steps"], single_step=action["step"])
        self._options = {key: value for key, value in command["given_config"].items() if key in RUN_OPTIONS}

    def until_paused(self) -> str | None:
        """Returns why the run stopped, where the stored rows cannot tell."""
        plan = self.plan
        if not plan.runs:
            return "stored"
        # A breakpoint does not hold for the tasks that a run begins with.
        if plan.action["kind"] != "resume" and any(t.name in self.until and not t.output for t in plan.head.tasks):
            return "until"
        try:
            with suppress(Paused), sync_durability(), finishing_siblings(self._may_start):
                self._run()
        except GraphRecursionError as error:
            if error in self.reporter.errors:  # a subgraph's, and so stored as its task's error
                raise
            return "recursion_limit"
        return self.saver.reason

    def _may_start(self, task: PregelExecutableTask) -> bool:
        self.answers.see_task(task)
        return not self.writer.has_collided

    def _run(self) -> None:
        plan = self.plan
        unfinished = [task for task in plan.head.tasks if not task.output]
        if any(task.remembers for task in unfinished) and not any(task.progress for task in unfinished):
            # Told that this is a resume, a subgraph with a memory of its own would ignore its new input.
            self.saver.passes_breakpoint = True
            self._invoke(plan.due, __pregel_resuming=False)
        else:
            self._invoke(plan.due)
        later = dict(plan.later)
        while later and (head := read_point(_looking_again(self.bench))).id == plan.head.id:
            if not (due := {q.key: later.pop(q.place) for q in waiting_at(head) if q.place in later}):
                break
            self._invoke(due)

    def _invoke(self, due: dict[str, Question], **configurable: Any) -> None:
        bench, graph = self.bench, self.bench.graph
        # Merged here, since release 1.0 would let our callbacks replace the graph's own.
        config: Any = {**(graph.config or {}), **self._options, "metadata": dict(bench.metadata)}
        config["configurable"] = {**bench.configurable, "thread_id": bench.thread_id, **configurable}
        config["callbacks"] = merge_configs(graph.config, {"callbacks": [self.reporter]})["callbacks"]
        compiled = graph.interrupt_before_nodes
        gates = compiled if compiled == "*" else [*compiled, *self.until]  # given here, they replace the compiled ones
        options = {"context": bench.context, "interrupt_before": gates, "durability": "sync"}
        with self.answers.delivering({key: (shown, self.plan.answers[shown]) for key, shown in due.items()}):
            bench.call(altered(graph, checkpointer=self.saver, config=None), "invoke", None, config, **options)


def _described(question: Question) -> list[Any]:
    return [question.id, question.task.label, blob(question.value)]


def _looking_again(bench: Bench) -> Bench:
    return replace(bench, watch=Watch(bench.watch.saver, bench.thread_id))


def _standing(bench: Bench, reason: str | None, until: list[str]) -> Message:
    """Where the thread stands now, as stored."""
    head = read_point(bench)
    questions = list(map(_described, waiting_at(head)))
    due = [task.name for task in head.tasks if not task.output]
    if reason == "stored":
        status, reason = "stored", None
    elif not head.tasks:
        status, reason = "done", None
    elif questions and reason is None:
        status = "interrupted"
    else:
        status, reason = "paused", reason or ("until" if set(due) & set(until) else "breakpoint")
    return {"status": status, "reason": reason, "next": due, "questions": questions}
