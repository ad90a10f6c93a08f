"""Runs the graph from the thread's head, which is never named: naming it would run finished tasks again."""

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphRecursionError
from langgraph.pregel import _runner
from langgraph.types import Command

from ..errors import describe, users_traceback
from ..graphs.bench import Bench, altered
from ..graphs.point import read_point
from ..rehearsing.plan import Rehearsed
from ..rehearsing.questions import waiting_at
from ..rehearsing.report import blob
from ..saving.database import Database
from ..saving.staging import StagedSaver
from ..saving.watch import Watch
from ..wire import Message, Wire
from .pausing import Paused, PausingSaver
from .progress import Progress
from .storing import copy_history, store

# When a task fails, LangGraph abandons its running siblings, and their work is paid for twice. Here they finish.
_runner._should_stop_others = lambda *_, **__: False


def carry_out(plan: Rehearsed, database: Database, command: Message, wire: Wire) -> Message:
    rehearsal, action = plan.start.bench, plan.action
    thread_id = rehearsal.thread_id if action["new_thread"] is None else action["new_thread"]
    bench = replace(rehearsal, thread_id=thread_id, saver=StagedSaver(rehearsal.saver.base))
    until = [*action["until"], *command["stop_before"]]
    with database.claim(thread_id):
        store(plan, database, thread_id, wire)
        writer, progress = database.writer(bench.serde), Progress(wire)
        saver = PausingSaver(writer, wire, max_steps=command["max_steps"], single_step=action["step"])
        try:
            if action["new_thread"] is not None:
                copy_history(plan, database, thread_id, command["namespaces"], wire)
            reason = "cancelled" if wire.cancelled.is_set() else _run_until_paused(plan, bench, saver, progress, until)
            outcome = _standing(_looking_again(bench), reason, until)
        except (Exception, SystemExit) as error:  # also a `Refused`: by now, something may have been written
            traceback = "" if error in progress.errors else users_traceback(error)
            outcome = {"status": "failed", "error": describe(error), "traceback": traceback}
        sys.stdout.flush()
        head_id = _looking_again(bench).watch.head_id()
    return {**outcome, "thread_id": thread_id, "checkpoint_id": head_id, "steps": saver.steps}


def _run_until_paused(
    plan: Rehearsed, bench: Bench, saver: PausingSaver, progress: Progress, until: list[str]
) -> str | None:
    """Returns why the run stopped, where the stored rows cannot tell."""
    if not plan.runs:
        return "stored"
    # A breakpoint does not hold for the tasks that a run begins with.
    if plan.action["kind"] != "resume" and any(task.name in until and not task.output for task in plan.head.tasks):
        return "until"
    try:
        with suppress(Paused):
            _run(plan, bench, saver, progress, until)
    except GraphRecursionError as error:
        if error in progress.errors:  # a subgraph's, and so stored as its task's error
            raise
        return "recursion_limit"
    return saver.reason


def _run(plan: Rehearsed, bench: Bench, saver: PausingSaver, progress: Progress, until: list[str]) -> None:
    graph = altered(bench.graph, checkpointer=saver)
    compiled = graph.interrupt_before_nodes
    gates = compiled if compiled == "*" else [*compiled, *until]  # given here, they replace the compiled ones

    def invoke(answers: dict[str, Any], **configurable: Any) -> None:
        ours: Any = {
            "configurable": {**bench.configurable, "thread_id": bench.thread_id, **configurable},
            "metadata": bench.metadata,
            "callbacks": [progress],
        }
        # Merged here, since release 1.0 would let these callbacks replace the graph's own.
        config: Any = {**(graph.config or {}), **ours}
        merged: Any = merge_configs(graph.config, ours)
        config |= {key: merged[key] for key in ("configurable", "callbacks")}
        config["metadata"] = {**(graph.config or {}).get("metadata", {}), **bench.metadata}
        options = {"context": bench.context, "interrupt_before": gates, "durability": "sync"}
        bench.call(
            altered(graph, config=None), "invoke", Command(resume=answers) if answers else None, config, **options
        )

    fresh_memory = any(task.remembers and not task.progress and not task.output for task in plan.head.tasks)
    if fresh_memory and not plan.resume and not any(task.progress for task in plan.head.tasks if not task.output):
        # Told that this is a resume, a subgraph with a memory of its own would ignore its new input.
        saver.passes_breakpoint = True
        invoke({}, __pregel_resuming=False)
    else:
        invoke(plan.resume)
    later = dict(plan.later)
    while later and (head := read_point(_looking_again(bench))).id == plan.head.id:
        if not (answers := {q.key: later.pop(q.place) for q in waiting_at(head) if q.place in later}):
            break
        invoke(answers)


def _looking_again(bench: Bench) -> Bench:
    return replace(bench, watch=Watch(bench.watch.saver, bench.thread_id))


def _standing(bench: Bench, reason: str | None, until: list[str]) -> Message:
    """Where the thread stands now, as stored."""
    head = read_point(bench)
    questions = [[question.id, question.task.label, blob(question.value)] for question in waiting_at(head)]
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
