"""The screen's panes read the same rows at the same moment. With rows of many megabytes, they take turns."""

import threading
import weakref
from collections.abc import Callable

from msgspec.structs import astuple

from explorer.storage.store import CheckpointRow

HUGE = 2**23
_LONGEST_WAIT = 1.0


class _WatchedRow(CheckpointRow, gc=True, weakref=True):
    pass


class HugeRows:
    """A thread's turn lasts while it holds its row. Nobody waits for long, since a caller may keep rows for good."""

    def __init__(self) -> None:
        self._turn = threading.Condition()
        self._holders: list[int] = []

    def read(self, read: Callable[[], CheckpointRow]) -> CheckpointRow:
        thread = threading.get_ident()
        with self._turn:
            if not self._turn.wait_for(lambda: set(self._holders) <= {thread}, _LONGEST_WAIT):
                self._holders.clear()
            row = _WatchedRow(*astuple(read()))
            self._holders.append(thread)
        weakref.finalize(row, self._release, thread)
        return row

    def _release(self, thread: int) -> None:
        with self._turn:
            if thread in self._holders:
                self._holders.remove(thread)
            self._turn.notify_all()
