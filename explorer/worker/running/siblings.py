"""After a task fails, its running siblings finish and their results are kept. Queued ones do not start.

LangGraph itself abandons the running ones too, and their work is then paid for twice.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from langgraph.errors import GraphInterrupt
from langgraph.types import PregelExecutableTask

from .. import compat
from .halting import Halts


@contextmanager
def finishing_siblings(before_task: Callable[[PregelExecutableTask], bool], halts: Halts) -> Iterator[None]:
    """A task starts only if `before_task` returns True."""
    raised_in: dict[int, object] = {}
    failed: set[object] = set()

    @contextmanager
    def starting(task: PregelExecutableTask) -> Iterator[None]:
        graph_run = getattr(task.config.get("callbacks"), "parent_run_id", None)
        if graph_run in failed or halts.cause or not before_task(task):
            raise GraphInterrupt(())  # without a question, it stores nothing and gives way to the real error
        try:
            with halts.around(task):
                yield
        except Exception as error:
            raised_in[id(error)] = graph_run
            raise

    def note_failure(error: BaseException) -> None:
        if (graph_run := raised_in.get(id(error))) is not None:
            failed.add(graph_run)

    with compat.around_tasks(starting, note_failure):
        yield
