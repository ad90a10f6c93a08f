"""Waits for an async checkpointer from ordinary code, which may itself be running inside an event loop."""

import asyncio
import inspect
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from explorer.errors import Unsupported

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Runs `work` on `loop` if that is running in another thread, and otherwise on a loop of its own."""
    if loop and loop.is_running() and not is_current(loop):
        return asyncio.run_coroutine_threadsafe(work, loop).result()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()


def is_current(loop: object) -> bool:
    """Whether the caller is inside that loop, which can then do nothing until the caller returns."""
    try:
        return asyncio.get_running_loop() is loop
    except RuntimeError:
        return False


async def resolved(result: Any) -> Any:
    """Lets one piece of code call both a method and its async twin."""
    return await result if inspect.isawaitable(result) else result


def blocks_its_loop(saver: object) -> Unsupported:
    return Unsupported(
        f"This {type(saver).__name__} cannot be read from inside its own event loop, which would wait for ever."
        " Use the explorer in another thread: `await asyncio.to_thread(function)`."
    )
