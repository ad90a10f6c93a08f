"""Runs a graph for a few steps from the head of a saver, and notes what each task does.

It needs no wire and no database: a test can call `run_step` with a graph and a few rows in memory.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.types import PregelExecutableTask

from .. import compat
from ..conventions import PUSH, node_names
from ..protocol import ModelMode, ToolMode
from ..saving.address import namespace_in
from ..saving.content import same
from ..saving.database import Saver
from ..saving.forwarding import Writes
from ..saving.staging import StagedSaver
from .models import Models
from .overlay import Overlay
from .record import Matcher, RecordedTask, unfinished_within, updates
from .runs import Stopped, TaskRun, current_run
from .tools import Tools


@dataclass
class StepSetup:
    """Where a try starts, and what it may call. It is plain data."""

    recorded: list[RecordedTask] = field(default_factory=list)
    """The root graph's recorded tasks, from the starting step on."""
    levels: list[str] = field(default_factory=lambda: [""])
    """The namespaces from the root down to that of the step."""
    enclosing: Collection[str] = ()
    """The ids of the tasks that lead down to it."""
    held: Collection[str] = ()
    """The ids of due tasks that must not run."""
    model: ModelMode = "live"
    tools: ToolMode = "live"
    steps: int = 1
    replies: list[AIMessage] = field(default_factory=list)
    """For the recorded model's calls that have none on record."""
    failed: Collection[str] = ()
    """The ids of recorded tasks that count as finished once a subgraph in them has got past its failure."""


@dataclass
class StepResult:
    runs: list[TaskRun]
    saver: StagedSaver
    """Holds all that the run wrote. The saver that it was given has not changed."""
    store_writes: int
    error: BaseException | None
    """One that ended the run and belongs to no tried task."""


def run_step(
    graph: Any,
    saver: Saver,
    config: RunnableConfig,
    setup: StepSetup,
    *,
    context: Any = None,
    loop: asyncio.AbstractEventLoop | None = None,
    around: Callable[[TaskRun], AbstractContextManager[object]] = lambda run: nullcontext(),
    patches: ExitStack | None = None,
) -> StepResult:
    """`config` names the thread. With a `loop`, the graph runs asynchronously. Every task runs inside `around`.

    With `patches`, models, tools and Stores stay guarded until that is closed, against threads that outlive a node.
    """
    trial, overlay = _Trial(saver, setup, around), Overlay()
    # Merged here, since release 1.0 would let the call's callbacks replace the graph's own.
    merged: Any = {**(graph.config or {}), **config, "callbacks": merge_configs(graph.config, config).get("callbacks")}
    merged["configurable"] = {**config["configurable"], compat.CACHE: None}
    twin, error = compat.graph_with(graph, checkpointer=trial.saver, config=None), None
    tools = Tools(setup.tools, setup.recorded, trial.current)
    with ExitStack() as own, compat.sync_durability(), compat.around_tasks(trial.running, lambda _: None):
        for guard in (overlay.covering(), trial.models.intercepting(), tools.intercepting()):
            (patches or own).enter_context(guard)
        try:
            if loop:
                loop.run_until_complete(twin.ainvoke(None, merged, context=context, durability="sync"))
            else:
                twin.invoke(None, merged, context=context, durability="sync")
        except Stopped:
            pass
        except (Exception, SystemExit) as raised:
            error = raised
    runs = trial.ended(error)
    is_told = any(run.status != "finished" for run in runs)
    return StepResult(runs, trial.saver, overlay.writes, None if is_told else error)


class _CountingSaver(StagedSaver):
    """Ends the run with the checkpoint of its last step, and takes nothing after that."""

    def __init__(self, base: Saver, setup: StepSetup, on_step: Callable[[str, str], None]) -> None:
        super().__init__(base)
        self._setup, self._on_step = setup, on_step
        self.steps = 0

    @property
    def is_over(self) -> bool:
        return self.steps >= self._setup.steps

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, *rest: Any) -> Any:
        if self.is_over:
            raise Stopped
        marked: Any = {**metadata, "explorer_run": True}  # so that a kept head is not taken for a live one
        stored = super().put(config, checkpoint, marked, *rest)
        if metadata.get("source") == "loop" and namespace_in(config) in self._setup.levels:
            self._on_step(namespace_in(config), checkpoint["id"])
            self.steps += 1
            if self.is_over:
                raise Stopped
        return stored

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        if not any(isinstance(value, Stopped) for _, value in writes):
            super().put_writes(config, writes, task_id, task_path)


class _Trial:
    def __init__(
        self, saver: Saver, setup: StepSetup, around: Callable[[TaskRun], AbstractContextManager[object]]
    ) -> None:
        self._setup, self._around = setup, around
        self.saver = _CountingSaver(saver, setup, self._end_step)
        self.models = Models(setup.model, self.current, setup.replies)
        self.runs: list[TaskRun] = []
        self._matcher, self._lock = Matcher(setup.recorded), threading.Lock()

    def current(self) -> TaskRun:
        """A thread that the user's code starts knows no task, so its calls count for the latest that runs."""
        run = current_run.get() or next((run for run in reversed(self.runs) if run.status == "running"), None)
        if run is None:
            raise Stopped
        return run

    def _end_step(self, ns: str, checkpoint_id: str) -> None:
        for run in self.runs:
            if run.ns == ns and run.next_id is None:
                run.next_id = checkpoint_id

    @contextmanager
    def running(self, task: PregelExecutableTask) -> Iterator[None]:
        if task.id in self._setup.held:
            raise GraphInterrupt(())  # without a question, it stores nothing
        if self.saver.is_over:
            raise Stopped
        run = self._begin(task)
        token, began = current_run.set(run), time.monotonic()
        try:
            run.check()
            with self._around(run):
                yield
            run.check()
            run.status = "finished"
        except ParentCommand:
            run.status = "finished"
            self._hand_over(run)
            raise
        except GraphInterrupt as asked:
            run.status, run.questions = "asks", [question.value for question in asked.args[0]]
            raise
        except BaseException as error:
            if run.is_tried and run.lacks_reply and self._is_past_failure(run):
                run.status = "finished"
                raise GraphInterrupt(()) from None  # unlike a stop, it lets the siblings go on
            is_stopped = isinstance(error, Stopped) or run.reported.reason
            run.status, run.error = ("stopped", None) if is_stopped else ("failed", error)
            if isinstance(error, SystemExit):  # it would end an event loop, and the siblings with it
                raise Stopped from None
            raise
        finally:
            run.seconds = time.monotonic() - began
            current_run.reset(token)

    def _is_past_failure(self, run: TaskRun) -> bool:
        """The record ends at the failure, so a mended subagent always comes to a model call that it lacks."""
        if not (run.recorded and run.recorded.id in self._setup.failed):
            return False
        finished = [each.recorded for each in self.runs if each.status == "finished"]
        stuck = unfinished_within(run.recorded)
        return bool(stuck) and all(task in finished for task in stuck)

    def _begin(self, task: PregelExecutableTask) -> TaskRun:
        caller, path = current_run.get(), task.path
        own_ns = namespace_in(task.config)
        ns, is_sent = own_ns.rpartition("|")[0], path[0] == PUSH and isinstance(path[1], int)
        place = ns, (task.config.get("metadata") or {}).get("langgraph_step")
        index: Any = path[1] if is_sent else None
        recorded = (caller.inner if caller else self._matcher).match(place, task.name, index, task.input)
        run = TaskRun(task.id, task.name, ns, "/".join(node_names(own_ns)), recorded, caller, task)
        run.step, run.encloses, run.is_sent = self.saver.steps, task.id in self._setup.enclosing, is_sent
        # A `@task` runs in its caller's namespace, and is part of it.
        run.is_tried = ns in self._setup.levels and not run.encloses and (caller is None or caller.encloses)
        with self._lock:
            self.runs.append(run)
        self._answer(run)
        if not run.encloses:  # told that this is a resume, a subgraph with a memory of its own would ignore its input
            task.config["configurable"][compat.RESUMING] = False
        return run

    def _answer(self, run: TaskRun) -> None:
        """An approval must not reach a live call that a live model has just made up, nor another parallel call."""
        if not (run.recorded and (recorded := run.recorded.answers)):
            return
        answers = run.task.config["configurable"][compat.SCRATCHPAD].resume
        is_first = run.encloses or (run.is_tried and not run.step)
        fits_any = bool(updates(run.recorded.rows)) and all(same(each, recorded[0]) for each in recorded)
        is_safe = (is_first or not self.models.has_gone_live) and (fits_any or not run.calls_several_tools)
        if (is_safe or self._setup.tools == "recorded") and not answers:
            answers += recorded

    def _hand_over(self, run: TaskRun) -> None:
        """A hand-off's output is stored as that of the task around it, which is the one to compare."""
        if run.caller and run.caller.encloses and (run.is_tried or run.encloses):
            run.caller.model_calls += run.model_calls
            run.caller.tool_calls += run.tool_calls
            run.is_tried = run.encloses = False

    def ended(self, error: BaseException | None) -> list[TaskRun]:
        """The tasks to report. One around them counts only if it went on to finish, or itself went wrong."""
        tried = [run for run in self.runs if run.is_tried]
        is_explained = any(run.status != "finished" for run in tried)
        around = [run for run in reversed(self.runs) if run.encloses and not is_explained]
        wrong = [run for run in around if run.reason or run.error or run.questions][:1]
        shown = [*tried, *(run for run in around if run.status == "finished"), *wrong]
        for run in shown:
            written = (staged for staged in self.saver.writes if staged.task_id == run.id)
            run.rows = [row for staged in written for row in self.saver.loaded(staged)]
            run.step = run.step if run.is_tried else max((each.step for each in tried), default=0)
        if error and all(run.status == "finished" for run in shown):  # the step rejected their output
            for run in (run for run in shown if run.next_id is None):
                run.status, run.error = "failed", error
        return sorted(shown, key=lambda run: (run.step, not run.is_tried, compat.task_path_text(run.task.path)))
