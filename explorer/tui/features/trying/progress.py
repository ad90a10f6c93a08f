"""Gathers what a try reports, off the screen's thread."""

import threading
from collections import deque
from collections.abc import Callable, Iterable

from rich.text import Text

from explorer.api import events
from explorer.api.plan import Skipped
from explorer.api.trying import TaskResult, TriedCall, TryEvent, TryOutcome
from explorer.display.actions import result_text
from explorer.display.text import safe_text
from explorer.display.trying import outcome_lines
from explorer.tui.background import describe_failure
from explorer.tui.remedies import ON_SCREEN

_BACKLOG = 2000  # a node may print faster than anyone can read, and then the oldest lines go


class Progress:
    def __init__(
        self, updates: Iterable[TryEvent | TriedCall | Skipped], cancel: Callable[[], object], total: int = 0
    ) -> None:
        """`total` is the number of calls, where a node is tried on many."""
        self.cancel, self.total = cancel, total
        self.results: list[TaskResult] = []
        self.remarks: list[Text] = []
        self.unread: deque[events.Event] = deque(maxlen=_BACKLOG)
        self.ended = 0
        self.is_running = True
        threading.Thread(target=self._read, args=(updates,), daemon=True).start()

    def _read(self, updates: Iterable[TryEvent | TriedCall | Skipped]) -> None:
        try:
            for update in updates:
                self._take(update)
        except Exception as error:
            self.remarks.append(safe_text(describe_failure(error), "red", multiline=True))
        finally:
            self.is_running = False

    def _take(self, update: TryEvent | TriedCall | Skipped) -> None:
        self.ended += isinstance(update, TriedCall | Skipped)
        if isinstance(update, TaskResult):
            self.results.append(update)
        elif isinstance(update, TryOutcome):
            self.remarks += outcome_lines(update)
        elif isinstance(update, TriedCall):
            self.results += update.outcome.results
            if update.outcome.error:
                self.remarks.append(safe_text(f"{update.call.thread_id}  {update.outcome.error}", "red"))
        elif isinstance(update, Skipped):
            self.remarks.append(result_text(update, ON_SCREEN))
        else:
            self.unread.append(update)
