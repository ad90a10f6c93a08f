"""Short transactions on a few reused connections. Nothing outlives a transaction, so a pooler may stand between."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import psycopg

from explorer.errors import CannotRead, CannotWrite, Refusal
from explorer.storage.maintenance import CommitUnconfirmed
from explorer.storage.postgres.url import display_name, parse_url
from explorer.worker.saving.uuid_tables import read_uuids_as_text

T = TypeVar("T")
Cursor = psycopg.Cursor[Any]

# Compiling a query takes longer than running it, and the planner's estimates for JSON ask for that often.
_SETTINGS = "SET LOCAL jit = off; SET LOCAL lock_timeout = '5s'"
# The planner would read a whole table, or start more processes, for each of a hundred batches.
BY_INDEX = "SELECT set_config('enable_seqscan', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)"
_NOTICE_A_DEAD_LINK = {"keepalives_idle": "10", "keepalives_interval": "3", "tcp_user_timeout": "20000"}


class Server:
    def __init__(self, url: str, *, may_write: bool = False) -> None:
        self.url, self._may_write = url, may_write
        self._refusal = CannotWrite if may_write else CannotRead
        self._settings = parse_url(url)
        self.name = display_name(self._settings)
        self._idle: list[psycopg.Connection[Any]] = []

    def transact(self, work: Callable[[Cursor], T]) -> T:
        """Runs `work` in one transaction, on a connection of its own."""
        connection, is_committing = self._begin(), False
        try:
            result = work(connection.cursor(binary=True))
            is_committing = True
            connection.commit()
        except BaseException as error:
            dropped = connection.broken
            connection.close()
            if isinstance(error, psycopg.Error):
                if dropped and is_committing and self._may_write:
                    raise CommitUnconfirmed(self._failure(error, dropped=True).cause) from None
                raise self._failure(error, dropped=dropped) from None
            raise
        self._idle.append(connection)
        return result

    def query(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        return self.transact(lambda cursor: cursor.execute(sql, parameters).fetchall())

    def look_up(self, sql: str, parameters: Mapping[str, object]) -> list[Any]:
        """For a query about a batch of threads."""
        return self.transact(lambda cursor: cursor.execute(BY_INDEX).execute(sql, parameters).fetchall())

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _begin(self) -> psycopg.Connection[Any]:
        access = "READ WRITE" if self._may_write else "READ ONLY"
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self._connect(), True
            try:
                connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ {access}; {_SETTINGS}")
            except psycopg.Error as error:
                dropped = connection.broken
                connection.close()
                if is_new:  # an older one may simply have been dropped while it was idle
                    raise self._failure(error, dropped=dropped) from None
            else:
                return connection

    def _connect(self) -> psycopg.Connection[Any]:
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


def _first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
