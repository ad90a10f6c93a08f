"""Hands keys to the app one at a time.

Textual gives each key to the focused widget at once, while the key before it may still be on its way to open a dialog
or to move to the next field. Keys that arrive together, as over a slow link, would then land in the wrong place.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from textual.app import App
from textual.events import Event, Key
from textual.widget import Widget

from explorer.tui.pace import Pace

# Counted in turns of the event loop, and not in time, so that a slow machine keeps the same order.
_QUIET_TURNS = 8
"""A message that passes through a worker or a future is in no queue for a few turns."""
_MOST_TURNS = 300
"""A run that prints without end must not hold a key back."""
_CURSOR_KEYS = {"j", "k", "J", "K", "up", "down", "pageup", "pagedown"}
"""A repeat of one of these goes to the same widget, so it need not wait."""
_POLL_SECONDS = 0.005


class KeyQueue:
    def __init__(self, app: App[Any], awaits_dialog: Callable[[], bool], pace: Pace) -> None:
        """While `awaits_dialog`, keys are kept for that dialog. The main screen would take them for commands."""
        self._app, self._awaits_dialog, self._pace = app, awaits_dialog, pace
        self._waiting: deque[Event] = deque()
        self._released: Event | None = None
        self._last_key: str | None = None
        self._feeding: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._feeding is not None and not self._feeding.done()

    def admits(self, event: Event) -> bool:
        """Whether the app may handle the key now. If not, it is posted again when its turn has come."""
        if event is self._released:
            self._released = None
            return True
        key = event.key if isinstance(event, Key) else None
        if key == "ctrl+q":
            return True
        self._pace.key_came()
        is_repeat, self._last_key = key in _CURSOR_KEYS and key == self._last_key, key
        if self._awaits_dialog():
            self._waiting.append(event)
            self._feeding = self._feeding if self.is_busy else asyncio.create_task(self._feed())
            return False
        if self.is_busy:
            if is_repeat and not self._waiting and self._released is None:
                return True
            self._waiting.append(event)
            return False
        self._feeding = asyncio.create_task(self._feed())
        return True

    async def _feed(self) -> None:
        await self._until_handled()
        while self._waiting:
            if self._awaits_dialog():
                await asyncio.sleep(_POLL_SECONDS)
                await self._until_handled()
                continue
            self._released = self._waiting.popleft()
            self._app.post_message(self._released)
            await self._until_handled()
        self._app.call_after_refresh(self._pace.painted)

    async def _until_handled(self) -> None:
        quiet = 0
        for _ in range(_MOST_TURNS):
            await asyncio.sleep(0)
            quiet = 0 if self._has_messages() else quiet + 1
            if quiet == _QUIET_TURNS:
                return

    def _has_messages(self) -> bool:
        widgets = (
            widget for screen in self._app.screen_stack[-1:] for widget in (screen, *screen.walk_children(Widget))
        )
        return self._app.message_queue_size > 0 or any(w.message_queue_size or not w.is_mounted for w in widgets)
