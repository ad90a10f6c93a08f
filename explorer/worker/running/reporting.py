"""Reports the nodes that really run, and what their models say, as LangChain calls back."""

import sys
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from ..conventions import START, node_names
from ..errors import describe, users_traceback
from ..protocol import TaskFailed, TaskFinished, TaskPaused, TaskStarted, Token
from ..wire import Wire
from .halting import Halt


class TaskReporter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, wire: Wire, can_store: Callable[[Any], bool] = lambda output: True) -> None:
        self._wire, self._can_store = wire, can_store
        self._doubtful: dict[str, UUID] = {}
        """The tasks that have returned something which the saver may refuse."""
        self._tasks: dict[UUID, tuple[TaskStarted, float]] = {}
        self._models: dict[UUID, TaskStarted] = {}
        self._streamed: set[UUID] = set()
        self.errors: list[BaseException] = []

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        tags = details.get("tags") or ()
        if any(tag.startswith("graph:step:") for tag in tags) and details.get("name") != START:
            task = _task(details)
            self._tasks[run_id] = task, time.monotonic()
            self._wire.send(task)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if run_id in self._tasks and not self._can_store(outputs):
            self._doubtful[self._tasks[run_id][0].task_id] = run_id
        else:
            self._end(run_id, TaskFinished)

    def settle(self, task_id: str | None, problem: str | None) -> str | None:
        """Ends a task that waited for its output to be stored, by default the latest. Returns its name."""
        if (run_id := self._doubtful.pop(task_id or next(reversed(self._doubtful), ""), None)) is None:
            return None
        name = self._tasks[run_id][0].name
        if problem:
            self._end(run_id, TaskFailed, error=problem, traceback="")
        else:
            self._end(run_id, TaskFinished)
        return name

    def settle_rest(self) -> None:
        """Those of a subgraph that has no checkpointer."""
        for task_id in list(self._doubtful):
            self.settle(task_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if run_id not in self._tasks:
            return
        if isinstance(error, ParentCommand):
            self._end(run_id, TaskFinished)
        elif isinstance(error, GraphBubbleUp | Halt):
            self._end(run_id, TaskPaused, asks=isinstance(error, GraphInterrupt) and bool(error.args[0]))
        else:
            # An error comes up through each subgraph around it, but needs its traceback only once.
            traceback = "" if error in self.errors else users_traceback(error)
            self.errors.append(error)
            self._end(run_id, TaskFailed, error=describe(error), traceback=traceback)

    def _end(self, run_id: UUID, event: type[TaskFinished | TaskPaused | TaskFailed], **fields: Any) -> None:
        if run_id in self._tasks:
            task, began = self._tasks.pop(run_id)
            sys.stdout.flush()
            self._wire.send(event(task.task_id, task.name, time.monotonic() - began, **fields))

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any) -> None:
        if "nostream" not in (details.get("tags") or ()):
            self._models[run_id] = _task(details)

    # The model is never made to stream: that changes its request, and can lose its token usage.
    def on_llm_new_token(self, token: Any, *, run_id: UUID, **details: Any) -> None:
        self._streamed.add(run_id)
        self._say(run_id, getattr(details.get("chunk"), "text", token))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        if run_id not in self._streamed:
            self._say(run_id, "".join(reply.text for replies in response.generations for reply in replies[:1]))

    def _say(self, run_id: UUID, text: object) -> None:
        if run_id in self._models and isinstance(text, str) and text:
            self._wire.send(Token(*self._models[run_id], text))


def _task(details: dict[str, Any]) -> TaskStarted:
    ns = (details.get("metadata") or {}).get("langgraph_checkpoint_ns", "")
    return TaskStarted(ns.rpartition(":")[2], "/".join(node_names(ns)))
