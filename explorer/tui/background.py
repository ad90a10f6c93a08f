"""Work that must not make the screen wait."""

import asyncio
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from textual.dom import DOMNode
from textual.message import Message
from textual.worker import get_current_worker

from explorer.errors import Refusal
from explorer.tui.pace import pace_of
from explorer.tui.remedies import ON_SCREEN

T = TypeVar("T")

_BATCH_SECONDS = 0.05


class Failed(Message):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class Superseded(Exception):
    """Ends work whose result nobody waits for any more."""


def describe_failure(error: Exception) -> str:
    return error.worded(ON_SCREEN) if isinstance(error, Refusal) else "".join(traceback.format_exception(error))


async def clean_up(close: Callable[[], object]) -> None:
    """Calls `close` in a thread. Quitting cancels what waits, and `to_thread` would then drop a call not yet begun."""
    await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, close))


class Loader:
    """Runs one job at a time in a thread. A newer job stops the older one, whose results are dropped."""

    def __init__(self, owner: DOMNode, *, gives_way: bool = False) -> None:
        """With `gives_way`, a job pauses at each `check` until the last key's result is painted."""
        self._owner, self._gives_way = owner, gives_way
        self._ticket = 0
        self._finished = 0
        self._turn = threading.Lock()
        self._running = 0

    @property
    def is_busy(self) -> bool:
        return self._finished != self._ticket

    def run(self, work: Callable[[], T], show: Callable[[T], object]) -> None:
        self.stream(lambda: [work()], show)

    def stream(
        self, work: Callable[[], Iterable[T]], show: Callable[[T], object], done: Callable[[], object] = lambda: None
    ) -> None:
        self._ticket = ticket = self._ticket + 1

        def if_current(callback: Callable[..., object], *arguments: object) -> None:
            if ticket == self._ticket:
                callback(*arguments)

        def finish() -> None:
            self._finished = ticket
            done()

        def job() -> None:
            pace_of(self._owner).wait_for_first_frame()
            with self._turn:
                self._running = ticket
                try:
                    self.check()
                    for result in work():
                        self._owner.call_later(if_current, show, result)
                        self.check()
                except Superseded:
                    return
                except Exception as error:
                    self._owner.call_later(if_current, self._owner.post_message, Failed(describe_failure(error)))
                self._owner.call_later(if_current, finish)

        self._owner.run_worker(job, thread=True)

    def check(self) -> None:
        """Ends the job if a newer one has come. A job calls this between its slow parts."""
        if self._gives_way:
            pace_of(self._owner).give_way()
        if self._running != self._ticket or get_current_worker().is_cancelled:
            raise Superseded

    def cancel(self) -> None:
        self._finished = self._ticket = self._ticket + 1


def batches(results: Iterable[T | None]) -> Iterator[list[T]]:
    """Gathers results for a moment at a time. None is a heartbeat, so that slow work still reports and can stop."""
    batch: list[T] = []
    due = 0.0
    for result in results:
        if result is not None:
            batch.append(result)
        if time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _BATCH_SECONDS
    yield batch
