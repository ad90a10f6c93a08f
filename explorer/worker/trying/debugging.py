"""Runs a try under pdb on the user's terminal, or under debugpy for an IDE."""

import inspect
import os
import pdb
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from types import FrameType, TracebackType
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp

from .. import compat
from ..errors import Refused, describe, is_plumbing
from ..installing import install_command
from ..protocol import Printed, RunTry
from ..reloading.sources import is_library
from ..wire import Wire, on_terminal
from .runs import TaskRun

Around = Callable[[TaskRun], AbstractContextManager[object]]

_LOOPBACK = "127.0.0.1"
_NOT_THE_NODE = ("langchain_core.callbacks.", "pydantic.")
"""These call the user's callback handlers and validators, before the node or the tool itself."""
_PAUSING = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_NOWHERE = sys._getframe()
"""A frame in which nothing runs any more."""


@contextmanager
def debugging(request: RunTry, wire: Wire, loop: Any) -> Iterator[Around]:
    """Yields what to run each task in."""
    if request.terminal:
        with on_terminal(request.terminal), _Debugger().installed(loop) as debugger:
            yield debugger.around_task
    else:
        if request.debugpy_port:
            _wait_for_ide(request.debugpy_port, wire)
        yield lambda run: nullcontext()


def _wait_for_ide(port: int, wire: Wire) -> None:
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # its warning is about Python's own frozen modules
    try:
        import debugpy  # type: ignore[import-untyped,unused-ignore]
    except ModuleNotFoundError:
        install = install_command(sys.executable, "debugpy")
        cause = f"The application's environment has no debugpy. Install it with: {install}"
        raise Refused(cause, kind="SetupProblem") from None
    try:
        debugpy.listen((_LOOPBACK, port))
    except RuntimeError as error:
        raise Refused(f"debugpy cannot listen on {_LOOPBACK}:{port}: {error}", kind="SetupProblem") from None
    wire.send(Printed(f"Waiting for an IDE to attach to {_LOOPBACK}:{port}. Set your breakpoints there first.\n"))
    debugpy.wait_for_client()


def _is_users(frame: FrameType) -> bool:
    file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
    return not (is_library(file) or file.startswith("<") or is_plumbing(module) or module.startswith("langchain."))


def _stack(frame: FrameType) -> Iterator[FrameType]:
    return (each for each, _ in traceback.walk_stack(frame))


class _Debugger:
    """Gives each task and each tool call a pdb of its own, since they run in threads and coroutines at once."""

    def __init__(self) -> None:
        self.breaks: dict[str, list[int]] = {}
        self.prompt = threading.RLock()
        self.has_quit = False
        self.speaker: _Call | None = None
        self._current: ContextVar[_Call | None] = ContextVar("debugged_call", default=None)
        self._turn = threading.Condition()
        self._stepping: list[_Call] = []
        self._examined: list[BaseException] = []

    @contextmanager
    def installed(self, loop: Any) -> Iterator["_Debugger"]:
        if loop:
            loop.set_default_executor(ThreadPoolExecutor())  # only threads that start from now on are traced
        # These stay, since taking them off would also take off the try's own, which outlast it.
        compat.wrap(BaseTool, "run", self._around_tool)
        compat.wrap(BaseTool, "arun", self._around_async_tool)
        with ExitStack() as patches:
            for owner, name in [(sys, "breakpointhook"), (pdb, "set_trace")]:
                patches.enter_context(compat.patched(owner, name, self._breakpoint))
            for settrace in (threading.settrace, sys.settrace):
                settrace(self._trace)
                patches.callback(settrace, None)
            yield self
        if self.speaker is None:
            print("None of your own code ran in this step, so there was nowhere to stop.")

    def around_task(self, run: TaskRun) -> AbstractContextManager[None]:
        return self._call(run, run.label, stops=run.reported.is_tried)

    def _around_tool(self, run: compat.Function) -> compat.Function:
        def call(tool: BaseTool, *arguments: Any, **options: Any) -> Any:
            with self._tool_call(tool):
                return run(tool, *arguments, **options)

        return call

    def _around_async_tool(self, run: compat.Function) -> compat.Function:
        async def call(tool: BaseTool, *arguments: Any, **options: Any) -> Any:
            with self._tool_call(tool):
                return await run(tool, *arguments, **options)

        return call

    def _tool_call(self, tool: BaseTool) -> AbstractContextManager[None]:
        """A tool's error counts too, though its node may turn it into a message."""
        if (caller := self._current.get()) is None:
            return nullcontext()
        return self._call(caller.task, f"the tool {tool.name}", stops=caller.task.reported.is_tried)

    @contextmanager
    def _call(self, run: TaskRun, title: str, *, stops: bool) -> Iterator[None]:
        call = _Call(self, run, title, self._current.get(), stops)
        token = self._current.set(call)
        try:
            yield
        except Exception as error:
            if not (isinstance(error, GraphBubbleUp) or self.has_quit or any(error is e for e in self._examined)):
                self._examined.append(error)
                call.examine(error)
            raise
        finally:
            self._current.reset(token)
            self.end_turn(call)

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if (call := self._current.get()) is None or call.is_examining:
            return None
        if call.awaits_entry and _is_users(frame) and _is_entry(frame):
            call.stop_in(frame)
        return call.trace_dispatch(frame, event, argument)

    def _breakpoint(self, *_: Any, **__: Any) -> None:
        if call := self._current.get():
            call.stop_in(sys._getframe(1))
        else:
            print("This breakpoint is in a thread that belongs to no task, so it was passed over.")

    def take_turn(self, call: "_Call") -> None:
        """A parallel task waits while the user steps through another. A coroutine of the same thread cannot."""

        def is_free() -> bool:
            others = (each for each in self._stepping if each.thread is not threading.current_thread())
            return all(each in call.lineage for each in others)

        with self._turn:
            self._turn.wait_for(is_free)
            call.thread = threading.current_thread()
            self._stepping += [] if call in self._stepping else [call]

    def end_turn(self, call: "_Call") -> None:
        with self._turn, suppress(ValueError):
            self._stepping.remove(call)
            self._turn.notify_all()


def _is_entry(frame: FrameType) -> bool:
    """Whether it is the node or the tool itself, and no validator, callback or import on the way there."""
    for each in _stack(frame):
        if each.f_code.co_name == "<module>" and each.f_back:
            return False
        if str(each.f_globals.get("__name__")).startswith(_NOT_THE_NODE):
            return False
    return True


class _Call(pdb.Pdb):
    """One task, or one tool call."""

    def __init__(self, debugger: _Debugger, task: TaskRun, title: str, caller: "_Call | None", stops: bool) -> None:
        super().__init__(nosigint=True)
        self.task, self.awaits_entry, self.is_examining = task, stops, False
        self.lineage: list[_Call] = [self, *(caller.lineage if caller else ())]
        self.thread: threading.Thread | None = None
        self._debugger, self._title, self._news = debugger, title, ""
        self.breaks = debugger.breaks
        self.reset()
        self.botframe = _NOWHERE
        self.set_continue()

    def stop_in(self, frame: FrameType) -> None:
        """At its next line."""
        self.awaits_entry = False
        if not self._is_inside(frame):
            self.botframe = frame
        frame.f_trace = self.trace_dispatch
        self.set_next(frame)

    def _is_inside(self, frame: FrameType) -> bool:
        return any(each is self.botframe for each in _stack(frame))

    def stop_here(self, frame: FrameType) -> bool:
        """Stepping ends with the user's function, and does not go on into LangGraph."""
        return super().stop_here(frame) and self._is_inside(frame)

    def dispatch_return(self, frame: FrameType, arg: Any) -> Any:
        try:
            return super().dispatch_return(frame, arg)
        finally:
            if frame is self.botframe:
                self._debugger.end_turn(self)

    def user_call(self, frame: FrameType, argument_list: Any) -> None:
        if frame is not self.botframe:
            super().user_call(frame, argument_list)

    def user_line(self, frame: FrameType) -> None:
        if not self._is_inside(frame):  # a breakpoint that was set with `b`
            self.botframe = frame
        super().user_line(frame)

    def user_exception(self, frame: FrameType, exc_info: Any) -> None:
        is_await = exc_info[0] in (StopIteration, GeneratorExit) and frame.f_code.co_flags & _PAUSING
        if self._is_inside(frame) and not is_await:
            super().user_exception(frame, exc_info)

    def set_continue(self) -> None:
        """pdb's own would end the tracing of this thread, and of the other tasks in it."""
        self.set_until(_NOWHERE, -1)
        self._debugger.end_turn(self)

    def set_quit(self) -> None:
        self._debugger.has_quit = True
        self.set_continue()

    def examine(self, error: Exception) -> None:
        self.is_examining, self._news = True, f" raised {describe(error)}"
        tracing = sys.gettrace()
        sys.settrace(None)
        try:
            self.interaction(None, error.__traceback__)
        finally:
            sys.settrace(tracing)

    def setup(self, f: FrameType | None, tb: TracebackType | None) -> None:
        """After an exception, it starts in the user's innermost frame."""
        super().setup(f, tb)
        if f is None and (own := [n for n, (frame, _) in enumerate(self.stack) if _is_users(frame)]):
            self.stack, self.curindex = self.stack[own[0] :], own[-1] - own[0]
            self.curframe = self.stack[self.curindex][0]
            if sys.version_info < (3, 14):
                self.curframe_locals = self.curframe.f_locals

    def interaction(self, frame: FrameType | None, traceback: Any) -> None:
        debugger = self._debugger
        debugger.take_turn(self)
        with debugger.prompt:
            if not debugger.has_quit:
                if debugger.speaker is not self or self._news:
                    self.message(f"── {self._title}{self._news}")
                debugger.speaker = self
                super().interaction(frame, traceback)
        if debugger.has_quit and not self.is_examining:
            self.set_continue()
            raise self.task.stop("The debugger was quit.")
