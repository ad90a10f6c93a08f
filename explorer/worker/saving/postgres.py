"""LangGraph's saver on Postgres. Nothing outlives a transaction: a pooler hands the session to the application."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from psycopg.rows import DictRow, dict_row

from ..errors import Refused, refusing
from .database import Saver

Connection = psycopg.Connection[DictRow]

_HEARTBEAT = 0.5  # seconds


class _TransactingCursor(psycopg.Cursor[Any]):
    """A connection's `read_only` holds only inside a transaction, and the saver opens none."""

    def execute(self, *arguments: Any, **options: Any) -> Any:
        with self.connection.transaction():
            return super().execute(*arguments, **options)


class Postgres:
    def __init__(self, url: str) -> None:
        self._url = url
        self._open = ExitStack()
        self._reading = self._open.enter_context(closing(self._connect()))
        self._reading.read_only, self._reading.cursor_factory = True, _TransactingCursor
        self._writing: Connection | None = None

    def _connect(self) -> Connection:
        return Connection.connect(self._url, autocommit=True, prepare_threshold=None, row_factory=dict_row)

    def _writable(self) -> Connection:
        self._writing = self._writing or self._open.enter_context(closing(self._connect()))
        return self._writing

    def reader(self, serde: SerializerProtocol) -> Saver:
        return PostgresSaver(self._reading, serde=serde)

    def writer(self, serde: SerializerProtocol) -> Saver:
        return PostgresSaver(self._writable(), serde=serde)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        connection = self._writable()
        with connection.transaction():
            for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):  # proves the right to write
                connection.execute(f"INSERT INTO {table} SELECT * FROM {table} WHERE false")
            yield

    @contextmanager
    def claim(self, thread_id: str) -> Iterator[None]:
        with ExitStack() as held:
            with refusing("Nothing was written"):
                connection = held.enter_context(closing(self._connect()))
                # At this level, a transaction that stays open keeps no snapshot, and so does not hold up vacuum.
                connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
                held.callback(_release, connection)
                lock = "SELECT 1 WHERE pg_try_advisory_xact_lock(hashtextextended(%s, 0))"
                if not connection.execute(lock, [f"forge-explorer:{thread_id}"]).fetchone():
                    raise Refused(f"Another explorer is running the thread {thread_id}.")
            ended = threading.Event()
            heart = threading.Thread(target=_keep_alive, args=(connection, ended), daemon=True)
            heart.start()
            held.callback(heart.join)
            held.callback(ended.set)
            yield

    def close(self) -> None:
        self._open.close()


def _keep_alive(connection: Connection, ended: threading.Event) -> None:
    """Servers and poolers end a transaction that is idle, and its lock with it."""
    with suppress(psycopg.Error):
        while not ended.wait(_HEARTBEAT):
            connection.execute("SELECT 1")


def _release(connection: Connection) -> None:
    """Closing would release the lock too, but only some time after the next action may have asked for it."""
    with suppress(psycopg.Error):
        connection.rollback()
