"""Many sessions that share their workers, and are cancelled and closed together."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from typing import Self, TypeVar

from explorer.errors import Cancelled
from explorer.runner.actions import Action
from explorer.runner.process import Workers
from explorer.runner.session import CANCELLED, Session
from explorer.runner.settings import Settings
from explorer.storage.backends import is_served

JOBS = 4

S = TypeVar("S", bound=Session)
Item = TypeVar("Item")
Result = TypeVar("Result")


def session_for(location: str, action: Action, settings: Settings, workers: Workers | None = None) -> Session:
    if not is_served(location):
        return Session(location, action, settings, workers)
    from explorer.runner.served.session import ServedSession

    return ServedSession(location, action, settings, workers)


class Sessions:
    """`cancel` and `close` may be called from any thread."""

    def __init__(self, jobs: int = JOBS, workers: Workers | None = None) -> None:
        self._jobs = jobs
        self._workers, self._owns_workers = workers or Workers(), workers is None
        self._open: set[Session] = set()
        self._cancelled = False

    @contextmanager
    def _tracked(self, session: S) -> Iterator[S]:
        with session:
            self._open.add(session)
            try:
                yield session
            finally:
                self._open.discard(session)

    def _check_cancelled(self, message: str = CANCELLED) -> None:
        if self._cancelled:
            raise Cancelled(message)

    def _each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Works on `jobs` items at a time, and yields each result as it comes."""
        with ThreadPoolExecutor(self._jobs) as pool:
            futures = [pool.submit(work, item) for item in items]
            try:
                yield from (future.result() for future in as_completed(futures))
            except GeneratorExit:  # the caller has left its loop
                if not self._cancelled:
                    self.cancel()
                wait(futures)
                raise
            finally:
                if not all(future.done() for future in futures):
                    self.close()

    def cancel(self) -> None:
        """Starts no more sessions, and cancels the open ones. A second call kills their workers."""
        self._cancelled = True
        for session in list(self._open):
            session.cancel()

    def close(self) -> None:
        self._cancelled = True
        for session in list(self._open):
            session.close()
        if self._owns_workers:
            self._workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
