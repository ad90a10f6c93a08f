"""A run in progress: its events go to the log, and what is running now to the banner."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from rich.text import Text

from explorer.api import events
from explorer.display.actions import event_text
from explorer.display.text import name_counts, safe_text
from explorer.tui.browser import Browser
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.tabs import LOG

T = TypeVar("T")

_FRAME_SECONDS = 0.05
_BACKLOG = 2000  # a node may print faster than anyone can read


class Run(Generic[T]):
    def __init__(self, browser: Browser, title: str, cancel: Callable[[], object]) -> None:
        self._browser, self._title, self._cancel = browser, title, cancel
        self._log = browser.inspector.run_log
        self._running: dict[str, str] = {}
        self._is_active = self._is_stopping = False

    async def follow(self, updates: Iterable[T], show: Callable[[T], object]) -> None:
        """Reads `updates` in a thread, and shows them a frame at a time."""
        browser, queue = self._browser, deque[T]()

        def read() -> None:
            for update in updates:
                while len(queue) > _BACKLOG and self._is_active:
                    time.sleep(_FRAME_SECONDS)
                queue.append(update)

        self._is_active, browser.stop_run = True, self.cancel
        self._log.add_line(safe_text(f"── {self._title}", "bold"))
        browser.inspector.switch(LOG)
        reading = asyncio.ensure_future(asyncio.to_thread(read))
        try:
            self.report("")
            while queue or not reading.done():
                await asyncio.wait([reading], timeout=_FRAME_SECONDS)
                due = time.monotonic() + _FRAME_SECONDS / 4
                while queue and time.monotonic() < due:
                    show(queue.popleft())
                await asyncio.sleep(0.001)
            reading.result()
            await browser.timeline.catch_up()  # the next action must start from the head that this one left
        finally:
            self._is_active, browser.stop_run = False, None
            browser.banner.show_activity(None)

    def show_event(self, event: events.Event) -> None:
        if isinstance(event, events.Token):
            self._log.add_text(event.text, "dim", event.task_id)
        elif isinstance(event, events.Printed):
            self._log.add_text(event.text, "", "printed")
        elif (line := event_text(event, ON_SCREEN)) is not None:
            self._log.add_line(line)
        if isinstance(event, events.TaskStarted):
            self._running[event.task_id] = event.name
        elif isinstance(event, events.TaskFinished | events.TaskFailed | events.TaskPaused):
            self._running.pop(event.task_id, None)
        else:
            return
        self.report(f"running {name_counts(self._running.values())}" if self._running else "")

    def report(self, progress: str) -> None:
        if not self._is_active:
            return
        if self._is_stopping:
            progress = "stopping at the next safe point; x again kills a run"
        self._browser.banner.show_activity(
            Text.assemble(("▶ ", "cyan"), safe_text(f"{self._title}{progress and ': '}{progress}"))
        )

    def cancel(self) -> None:
        self._is_stopping = True
        self._cancel()
        self.report("")
