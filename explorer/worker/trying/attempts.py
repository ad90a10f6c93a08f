"""Runs a staged try for the runner, and prepares a result to be stored as a fork."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from typing import Any
from uuid import UUID

from langchain_core.messages import message_chunk_to_message

from ..conventions import CONTROL, ERROR, GOTO, SENDS
from ..errors import Refused, describe, users_traceback
from ..graphs.context_reads import guarding_context
from ..graphs.run_config import RUN_OPTIONS, plain
from ..graphs.snapshot import read_snapshot
from ..graphs.thread import LoadedThread
from ..protocol import ModelCallReport, RunTry, TaskPaused, ToolCallReport, TriedReport, TryReport
from ..rehearsing.report import blob
from ..rehearsing.staged_action import StagedAction
from ..running.reporting import TaskReporter
from ..saving.staging import StagedSaver
from ..scripts.user_code import user_code
from ..wire import Wire
from .record import Rows, routes, updates
from .runs import Stopped, TaskRun, current_run
from .staging import StagedTry
from .step import run_step


class _Reporter(TaskReporter):
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if isinstance(error, Stopped):
            self._end(run_id, TaskPaused, asks=False)
        else:
            self.errors.append(error)  # the result shows its traceback
            super().on_chain_error(error, run_id=run_id, **details)


def attempt(
    staged: StagedTry,
    request: RunTry,
    wire: Wire,
    around: Callable[[TaskRun], AbstractContextManager[object]] = lambda run: nullcontext(),
) -> TryReport:
    thread = staged.plan.start.thread
    config = try_config(thread, request.given_config) | {"callbacks": [_Reporter(wire)]}
    staged.patches.close()
    user_code.is_trying = True
    try:
        with ExitStack() as stack:
            if thread.is_context_unknown:
                stack.enter_context(guarding_context(lacks_context))
            if request.terminal or request.debugpy_port:
                from .debugging import debugging

                around = stack.enter_context(debugging(request, wire, thread.loop))
            result = run_step(
                thread.graph,
                thread.saver,
                config,
                staged.setup,
                context=thread.context,
                loop=thread.loop,
                around=around,
                patches=staged.patches,
            )
    finally:
        user_code.is_trying = False
        sys.stdout.flush()
    staged.attempts.append(result.saver)
    after, error = replace(thread, saver=result.saver), result.error
    return TryReport(
        [_described(run, after) for run in result.runs],
        result.store_writes,
        describe(error) if error else None,
        users_traceback(error) if error else "",
    )


def try_config(thread: LoadedThread, given: dict[str, Any]) -> Any:
    config: Any = {key: value for key, value in given.items() if key in RUN_OPTIONS}
    config["metadata"] = dict(thread.metadata)
    config["configurable"] = {**thread.configurable, "thread_id": thread.thread_id}
    config |= {"recursion_limit": thread.recursion_limit} if thread.recursion_limit else {}
    return config


def lacks_context(place: str) -> Stopped:
    run = current_run.get()
    return run.stop(f"{place} reads the context, which LangGraph does not store. Give one.") if run else Stopped()


def _described(run: TaskRun, after: LoadedThread) -> TriedReport:
    recorded = run.recorded.rows if run.recorded else []
    has_finished = run.status == "finished"
    sent = run.recorded.input if run.recorded else None
    if run.step and run.is_sent:  # an earlier step of the try made this Send, which may differ from the record's
        sent = run.task.input
    return TriedReport(
        task_id=run.recorded.id if run.recorded else run.id,
        name=run.name,
        label=run.label,
        step=run.step,
        status="stopped" if run.status == "running" else run.status,
        reason=run.reason,
        error=describe(run.error) if run.error else None,
        traceback=users_traceback(run.error) if run.error else "",
        seconds=run.seconds,
        questions=blob(run.questions),
        input=None if sent is None else blob(sent),
        output=blob(output_of(run.rows)) if has_finished else None,
        recorded=blob(output_of(recorded)) if any(channel not in CONTROL for channel, _ in recorded) else None,
        recorded_error=next((str(value) for channel, value in recorded if channel == ERROR), None),
        next=_next(run, after) if has_finished else [],
        model_calls=[
            ModelCallReport(
                call.node,
                call.model,
                call.source,
                blob([call.messages, call.tools, call.options, call.reply and message_chunk_to_message(call.reply)]),
                call.error,
            )
            for call in run.model_calls
        ],
        tool_calls=[ToolCallReport(c.node, c.name, c.source, blob(plain(c.arguments))) for c in run.tool_calls],
    )


def output_of(rows: Rows) -> dict[str, Any]:
    """The update by key, and the routes. A key that was written several times has a list."""
    written: dict[str, list[Any]] = {}
    for channel, value in updates(rows):
        written.setdefault(channel, []).append(value)
    output = {channel: values[0] if len(values) == 1 else values for channel, values in written.items()}
    sends = [value.arg for channel, value in rows if channel == SENDS]
    return {**output, GOTO: routes(rows), **({SENDS: sends} if sends else {})}


def _next(run: TaskRun, after: LoadedThread) -> list[str]:
    """If its step has not ended, only the task's own routes are known."""
    try:
        return (
            [task.name for task in read_snapshot(after, run.ns, run.next_id).tasks] if run.next_id else routes(run.rows)
        )
    except Refused:
        return routes(run.rows)


def kept(staged: StagedTry, number: int) -> StagedAction:
    """The action that stores the branch on which the try ran, with all that one attempt wrote, and runs nothing."""
    if staged.losses:
        raise Refused(f"A new branch would lose data, because a class has changed: {staged.losses}.")
    plan, written = staged.plan, staged.attempts[number]
    thread = plan.start.thread
    saver = StagedSaver(thread.saver.base)
    for layer in (thread.saver, written):
        layer.store(saver, thread.thread_id)
    start = replace(plan.start, thread=replace(thread, saver=saver))
    return replace(plan, start=start, action=plan.action._replace(run=False))
