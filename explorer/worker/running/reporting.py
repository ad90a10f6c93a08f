"""Reports the nodes that really run, and what their models say, as LangChain calls back."""

import sys
import time
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from ..conventions import START, node_names
from ..errors import describe, users_traceback
from ..protocol import TaskFailed, TaskFinished, TaskPaused, TaskStarted, Token
from ..wire import Wire


class TaskReporter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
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
        self._end(run_id, TaskFinished)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if run_id not in self._tasks:
            return
        if isinstance(error, ParentCommand):
            self._end(run_id, TaskFinished)
        elif isinstance(error, GraphBubbleUp):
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
