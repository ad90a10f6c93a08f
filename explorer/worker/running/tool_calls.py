"""Makes the parallel calls of a ToolNode ask their questions in the order of the calls, and not as they arrive."""

import asyncio
import functools
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from langgraph.errors import GraphInterrupt

from .. import compat


class _Calls:
    def __init__(self, calls: list[Any]) -> None:
        self.calls = calls
        self.ended = [threading.Event() for _ in calls]
        self.ended_in_loop = [asyncio.Event() for _ in calls]
        self.asked: list[GraphInterrupt] = []


_calls: ContextVar[_Calls | None] = ContextVar("calls", default=None)
_earlier: ContextVar[tuple[threading.Event, ...]] = ContextVar("earlier", default=())


@functools.cache  # so that it wraps only once
def order_tool_calls(needs_order: Callable[[], bool]) -> None:
    """`needs_order` is called inside each task that is about to run several calls."""

    def parsed(calls: list[Any]) -> None:
        _calls.set(_Calls(calls) if len(calls) > 1 and needs_order() else None)

    compat.around_tool_calls(parsed, _run, _arun)


def wait_for_earlier_calls() -> None:
    for ended in _earlier.get():
        ended.wait()


def _place(call: Any) -> tuple[_Calls, int] | None:
    batch = _calls.get()
    return next(((batch, at) for at, each in enumerate(batch.calls) if each is call), None) if batch else None


def _run(call: Any, run: Callable[[], Any]) -> Any:
    if not (place := _place(call)):
        return run()
    batch, at = place
    token = _earlier.set(tuple(batch.ended[:at]))
    try:
        return run()
    finally:
        _earlier.reset(token)
        batch.ended[at].set()


async def _arun(call: Any, run: Callable[[], Any]) -> Any:
    """`interrupt()` cannot wait in an event loop, so the whole call does."""
    if not (place := _place(call)):
        return await run()
    batch, at = place
    try:
        if at:
            await batch.ended_in_loop[at - 1].wait()
        return await run()
    except GraphInterrupt as question:
        batch.asked.append(question)
    finally:
        batch.ended_in_loop[at].set()
    await batch.ended_in_loop[-1].wait()  # a question ends the task, and a later call may have an answer to take
    raise batch.asked[0]
