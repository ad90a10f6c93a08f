"""After a task fails, its running siblings finish and their results are kept. Queued ones do not start.

LangGraph itself abandons the running ones too, and their work is then paid for twice.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from langgraph.errors import GraphInterrupt
from langgraph.pregel import _runner
from langgraph.types import PregelExecutableTask


@contextmanager
def finishing_siblings(before_task: Callable[[PregelExecutableTask], bool]) -> Iterator[None]:
    """A task starts only if `before_task` returns True."""
    runner: Any = _runner
    should_stop, run, arun = runner._should_stop_others, runner.run_with_retry, runner.arun_with_retry
    raised_in: dict[int, object] = {}
    failed: set[object] = set()

    @contextmanager
    def starting(task: PregelExecutableTask) -> Iterator[None]:
        graph_run = getattr(task.config.get("callbacks"), "parent_run_id", None)
        if graph_run in failed or not before_task(task):
            raise GraphInterrupt(())  # without a question, it stores nothing and gives way to the real error
        try:
            yield
        except Exception as error:
            raised_in[id(error)] = graph_run
            raise

    def run_task(task: PregelExecutableTask, *arguments: Any, **options: Any) -> Any:
        with starting(task):
            return run(task, *arguments, **options)

    async def arun_task(task: PregelExecutableTask, *arguments: Any, **options: Any) -> Any:
        with starting(task):
            return await arun(task, *arguments, **options)

    def note_failures(done: Any, **options: Any) -> bool:
        # LangGraph knows which errors end the run, and which a handler or a calling task deals with.
        failed.update(raised_in.get(id(future.exception())) for future in done if should_stop({future}, **options))
        failed.discard(None)
        return False

    with mock.patch.multiple(
        runner, run_with_retry=run_task, arun_with_retry=arun_task, _should_stop_others=note_failures
    ):
        yield
