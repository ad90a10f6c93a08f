"""Short transactions on a few reused connections. Nothing outlives a transaction, so a pooler may stand between."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import psycopg

from explorer.errors import CannotRead, CannotWrite, Refusal
from explorer.storage.maintenance import CommitUnconfirmed
from explorer.storage.postgres.url import display_name, parse_url
from explorer.worker.saving.uuid_tables import read_uuids_as_text

T = TypeVar("T")
Connection = psycopg.Connection[Any]
Cursor = psycopg.Cursor[Any]

# Compiling a query takes longer than running it, and the planner's estimates for JSON ask for that often.
_SETTINGS = "SELECT set_config('jit', 'off', true), set_config('lock_timeout', '5s', true)"
# The planner would read a whole table, or start more processes, for each of a hundred batches.
BY_INDEX = "SELECT set_config('enable_seqscan', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)"
_SETTINGS_BY_INDEX = f"{_SETTINGS}, {BY_INDEX.removeprefix('SELECT ')}"
_STREAMED_ROWS = 1000
_NO_ROOM = re.compile("too many (clients|connections)|remaining connection slots|no more connections")
_WAIT_SECONDS = 60
_NOTICE_A_DEAD_LINK = {"keepalives_idle": "10", "keepalives_interval": "3", "tcp_user_timeout": "20000"}


class _Progress:
    begun: Cursor | None = None
    is_committing = False

    @property
    def has_begun(self) -> bool:
        """Whether the server has answered the transaction's BEGIN."""
        return self.begun is not None and self.begun.pgresult is not None


class Server:
    def __init__(self, url: str, *, may_write: bool = False) -> None:
        self.url, self._may_write = url, may_write
        self._refusal = CannotWrite if may_write else CannotRead
        self._settings = parse_url(url)
        self.name = display_name(self._settings)
        self._idle: list[Connection] = []
        self._returned = threading.Condition()
        self._in_use = 0
        self._most: int | None = None
        self._begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ {'READ WRITE' if may_write else 'READ ONLY'}"

    def transact(self, work: Callable[[Cursor], T], settings: str = _SETTINGS) -> T:
        """Runs `work` in one transaction, on a connection of its own."""

        def steps(connection: Connection, progress: _Progress) -> T:
            progress.begun = connection.execute(f"{self._begin}; {settings}")
            result = work(connection.cursor(binary=True))
            progress.is_committing = True
            connection.commit()
            return result

        return self._on_a_connection(steps)

    def query(self, sql: str, parameters: Mapping[str, object] | None = None, settings: str = _SETTINGS) -> list[Any]:
        """A transaction of one query, in one round trip."""

        def steps(connection: Connection, progress: _Progress) -> list[Any]:
            cursor = connection.cursor(binary=True)
            failures: list[psycopg.Error] = []
            with _noting(failures), connection.pipeline(), _noting(failures):  # else psycopg logs the second one
                progress.begun = connection.execute(self._begin)
                connection.execute(settings)
                cursor.execute(sql, parameters)
                progress.is_committing = True
                connection.execute("COMMIT")
            if failures:
                raise failures[0]
            return cursor.fetchall()

        return self._on_a_connection(steps)

    def look_up(self, sql: str, parameters: Mapping[str, object]) -> list[Any]:
        """For a query about a batch of threads."""
        return self.query(sql, parameters, _SETTINGS_BY_INDEX)

    def stream(
        self, sql: str, parameters: Mapping[str, object], keep: Callable[[Iterator[Any]], T], *, by_index: bool
    ) -> T:
        """For a result of any length. `keep` gets the rows as they arrive, and must be quick."""
        size = _STREAMED_ROWS if psycopg.capabilities.has_stream_chunked() else 1

        def work(cursor: Cursor) -> T:
            with closing(cursor.stream(sql, parameters, size=size)) as rows:  # type: ignore[type-var]
                return keep(rows)

        return self.transact(work, _SETTINGS_BY_INDEX if by_index else _SETTINGS)

    def close(self) -> None:
        with self._returned:
            while self._idle:
                self._idle.pop().close()

    def _on_a_connection(self, steps: Callable[[Connection, _Progress], T]) -> T:
        while True:
            (connection, is_new), progress = self._take(), _Progress()
            try:
                return steps(connection, progress)
            except BaseException as error:
                dropped = connection.broken
                connection.close()
                if not isinstance(error, psycopg.Error):
                    raise
                if not (is_new or progress.has_begun):
                    continue  # it may simply have been dropped while it was idle
                if dropped and progress.is_committing and self._may_write:
                    raise CommitUnconfirmed(self._failure(error, dropped=True).cause) from None
                raise self._failure(error, dropped=dropped) from None
            finally:
                self._give_back(connection)

    def _take(self) -> tuple[Connection, bool]:
        """A connection, and whether it is new. Where the server allows no more of them, queries take turns."""
        while True:
            with self._returned:
                self._returned.wait_for(lambda: self._most is None or self._in_use < self._most, _WAIT_SECONDS)
                self._in_use += 1
                if self._idle:
                    return self._idle.pop(), False
            try:
                return self._connect(), True
            except BaseException as error:
                with self._returned:
                    self._give_back(None)
                    ours = self._in_use + len(self._idle)
                    if not (ours and _NO_ROOM.search(str(error))):
                        raise
                    self._most = ours

    def _give_back(self, connection: Connection | None) -> None:
        with self._returned:
            self._in_use -= 1
            if connection and not connection.closed:
                self._idle.append(connection)
            self._returned.notify()

    def _connect(self) -> Connection:
        defaults = {"fallback_application_name": "forge-explorer", **_NOTICE_A_DEAD_LINK}
        defaults["connect_timeout"] = os.environ.get("PGCONNECT_TIMEOUT", "10")
        settings: dict[str, Any] = defaults | self._settings | {"client_encoding": "UTF8"}
        try:
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except (psycopg.Error, UnicodeError) as error:
            cause = _first_line(error).rpartition("failed: ")[2].removeprefix("FATAL: ")
            remedy = (
                "Check the user, and the password in the URL, PGPASSWORD or ~/.pgpass."
                if "password" in cause
                else "Check the URL, and that the server is running."
            )
            raise self._refusal(f"Cannot connect to {self.name}: {cause}. {remedy}") from None
        read_uuids_as_text(connection)
        return connection

    def _failure(self, error: psycopg.Error, *, dropped: bool) -> Refusal:
        if dropped:
            return self._refusal(f"The connection to {self.name} was lost: {_first_line(error)}. Try again.")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            rights = "SELECT and DELETE" if self._may_write else "SELECT"
            tables = "checkpoints, checkpoint_blobs and checkpoint_writes"
            if re.search(r"\bstore(_vectors)?\b", _first_line(error)):
                tables = "the Store's tables"
            return self._refusal(f"{self.name}: {_first_line(error)}. The role needs {rights} on {tables}.")
        return self._refusal(f"{self.name}: {_first_line(error)}.")


@contextmanager
def _noting(failures: list[psycopg.Error]) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        failures.append(error)


def _first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
