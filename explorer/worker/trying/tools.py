"""Lists each call of a LangChain tool, and answers it with the stored result of the same tool and arguments."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.types import Command

from .. import compat
from ..graphs.parts import parts_of
from ..protocol import ToolMode
from ..saving.content import same
from .record import RecordedTask, ToolResult, all_tasks, routes, updates
from .runs import TaskRun, ToolCall

_LIVE: Any = object()


class Tools:
    def __init__(self, mode: ToolMode, recorded: list[RecordedTask], running: Callable[[], TaskRun]) -> None:
        self._mode, self._running = mode, running
        self._results = [(task, result) for task in all_tasks(recorded) for result in task.results]
        self._used: set[int] = set()
        self._entered: set[TaskRun] = set()
        self._lock = threading.Lock()

    @contextmanager
    def intercepting(self) -> Iterator[None]:
        live, alive = BaseTool.run, BaseTool.arun

        def run(tool: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
            answer = self._answer(tool, tool_input, options.get("tool_call_id"))
            return live(tool, tool_input, *arguments, **options) if answer is _LIVE else answer

        async def arun(tool: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
            answer = self._answer(tool, tool_input, options.get("tool_call_id"))
            return await alive(tool, tool_input, *arguments, **options) if answer is _LIVE else answer

        with compat.patched(BaseTool, "run", run), compat.patched(BaseTool, "arun", arun):
            yield

    def _answer(self, tool: BaseTool, tool_input: Any, call_id: str | None) -> Any:
        run = self._running()
        run.check()
        call = ToolCall(run.label, tool.name, _models_arguments(tool, tool_input))
        run.reported.tool_calls.append(call)
        with self._lock:
            if self._mode == "live" or self._leads_to_the_step(run, tool):
                call.source = "live"
                return _LIVE
            if (found := self._find(run, call)) is None:
                raise run.stop(f"No result of {tool.name} with these arguments is on record, so it was not called.")
            task, result = found
            is_first = not any(id(other) in self._used for other in task.results)
            self._used.add(id(result))
        call.source = "recorded"
        if call_id is None:
            return copy.deepcopy(result.message.content)
        message = result.message.model_copy(update={"tool_call_id": call_id, "id": None}, deep=True)
        return _with_effects(message, task, run) if is_first and run.is_tool_node else message

    def _leads_to_the_step(self, run: TaskRun, tool: BaseTool) -> bool:
        """The tool that calls the subagent in which the try starts must run, or the subagent would not."""
        if not run.encloses or run in self._entered:
            return False
        is_alone = run.is_tool_node and not run.calls_several_tools
        holder: Any = tool
        if is_alone or any(isinstance(part, Pregel) for part in parts_of(holder, loosely=True)):
            self._entered |= {run} if is_alone else set()
            return True
        return False

    def _find(self, run: TaskRun, call: ToolCall) -> tuple[RecordedTask, ToolResult] | None:
        """The task's own result if it has one, and else the first that has not been used."""
        fitting = [
            (task, result)
            for task, result in self._results
            if result.name == call.name and same(_sorted(result.arguments), _sorted(call.arguments))
        ]
        return min(fitting, key=lambda pair: (id(pair[1]) in self._used, pair[0] is not run.recorded), default=None)


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value, key=str)}
    return list(map(_sorted, value)) if isinstance(value, list) else value


def _models_arguments(tool: BaseTool, tool_input: Any) -> Any:
    """Without the state, the Store and the runtime, which LangGraph adds."""
    if not isinstance(tool_input, dict):
        return tool_input
    injected = compat.injected_arguments(tool, tool_input)
    return {key: value for key, value in tool_input.items() if key not in injected}


def _with_effects(message: ToolMessage, task: RecordedTask, run: TaskRun) -> Any:
    """What a tool wrote to the state beside its message, as Deep Agents' do to files, is part of its result."""
    rows = updates(task.rows)
    holders = [name for name, value in rows if any(isinstance(each, ToolMessage) for each in _as_list(value))]
    others = {name: copy.deepcopy(value) for name, value in rows if name not in holders}
    # A node's first writer stores its update, and any others are its edges.
    goto = routes(task.rows) if len(run.task.writers) < 2 else []
    return Command(update={holders[0]: [message], **others}, goto=goto) if holders and (others or goto) else message


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
