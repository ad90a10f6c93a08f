"""One call of a tool, and what a tool returns."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

import explorer
from explorer.api.database import Database
from explorer.api.history import History
from explorer.api.masked import KnownSecrets, Masker
from explorer.errors import Cancelled


class Reply(NamedTuple):
    body: Iterable[str] | str
    """Lines, or one text. It is read only as far as it is sent, and all of it is marked as stored data."""
    note: str = ""
    """The server's own words, after the first page. It must hold nothing that is stored."""
    if_cut: str = ""
    """Says how to get what "…" stands for, after the first page that has one."""
    is_error: bool = False


class Call:
    """It opens the database anew, so that a file which the application has replaced is never read stale."""

    def __init__(self, location: str, secrets: KnownSecrets) -> None:
        self.location, self.secrets = location, secrets
        self.masker = Masker()
        """Knows the secrets of every thread that the call has looked at."""
        self.is_cancelled = False
        self._stop: Callable[[], object] | None = None
        self._lock = threading.Lock()
        self._held = ExitStack()

    @cached_property
    def database(self) -> Database:
        return self._held.enter_context(explorer.open(self.location))

    def history(self, thread: str, ns: str = "") -> History:
        history, masker = self.secrets.history(self.database, thread, ns)
        self.masker = Masker([*self.masker.secrets, *masker.secrets])
        return history

    def caveats(self) -> Iterator[str]:
        """What to know before trusting the result."""
        if "database" in vars(self):
            yield from filter(None, (self.database.notice, self.database.key_problem))

    def tick(self, *_: object) -> None:
        if self.is_cancelled:
            raise Cancelled("The call was cancelled.")

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """For work that waits for another process, and so cannot `tick`."""
        with self._lock:
            self.tick()
            self._stop = stop
        try:
            yield
        finally:
            self._stop = None

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled, stop = True, self._stop
        if stop:
            stop()

    def close(self) -> None:
        self._held.close()
