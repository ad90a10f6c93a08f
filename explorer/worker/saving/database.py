"""LangGraph's own saver for a SQLite file or a Postgres URL, read-only until something is to be stored."""

import importlib
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..errors import Refused, refusing

Saver = BaseCheckpointSaver[Any]


class Database(Protocol):
    def reader(self, serde: SerializerProtocol) -> Saver: ...

    def writer(self, serde: SerializerProtocol) -> Saver: ...

    def transaction(self) -> AbstractContextManager[object]:
        """Makes all that the writers store inside it appear at once, or not at all. Fails if nothing may."""

    def claim(self, thread_id: str) -> AbstractContextManager[object]:
        """Keeps explorers on other machines off the thread. The runner keeps off those on this one."""

    def close(self) -> None: ...


def open_database(location: str) -> Database:
    with refusing("The database cannot be opened"):
        return _Postgres(location) if location.startswith(("postgresql://", "postgres://")) else _Sqlite(location)


def _import(module: str, packages: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        install = f"{sys.executable} -m pip install {packages}"
        raise Refused(f"{sys.executable} lacks the saver for this database. Install it: {install}") from None


class _HeldConnection(sqlite3.Connection):
    """SqliteSaver commits after every row. This connection can put that off."""

    held = False

    def commit(self) -> None:
        if not self.held:
            super().commit()


class _Sqlite:
    def __init__(self, path: str) -> None:
        self._saver = _import("langgraph.checkpoint.sqlite", "langgraph-checkpoint-sqlite").SqliteSaver
        self._uri = Path(path).resolve().as_uri()
        self._reading = self._connect("ro")
        self._writing: _HeldConnection | None = None

    def _connect(self, mode: str) -> _HeldConnection:
        uri = f"{self._uri}?mode={mode}"
        return sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False, factory=_HeldConnection)

    def _saver_on(self, connection: sqlite3.Connection, serde: SerializerProtocol) -> Saver:
        saver = self._saver(connection, serde=serde)
        saver.is_setup = True
        saver._has_task_path = any(
            column[1] == "task_path" for column in connection.execute("PRAGMA table_info(writes)")
        )
        return saver  # type: ignore[no-any-return]

    def _writable(self) -> _HeldConnection:
        if self._writing is None:
            self._writing = self._connect("rw")
            self._saver(self._writing).setup()
        return self._writing

    def reader(self, serde: SerializerProtocol) -> Saver:
        return self._saver_on(self._reading, serde)

    def writer(self, serde: SerializerProtocol) -> Saver:
        return self._saver_on(self._writable(), serde)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        connection = self._writable()
        connection.execute("BEGIN IMMEDIATE")
        connection.held = True
        try:
            connection.execute("DELETE FROM checkpoints WHERE false")  # proves the right to write
            yield
        except BaseException:
            connection.rollback()
            raise
        finally:
            connection.held = False
        connection.commit()

    def claim(self, thread_id: str) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._reading.close()
        if self._writing:
            self._writing.close()


class _Postgres:
    def __init__(self, url: str) -> None:
        packages = "langgraph-checkpoint-postgres 'psycopg[binary]'"
        self._saver = _import("langgraph.checkpoint.postgres", packages).PostgresSaver
        self._url = url
        self._open = ExitStack()
        self._reading = self._connect()
        self._reading.execute("SET default_transaction_read_only = on")
        self._writing: Any = None

    def _connect(self) -> Any:
        return self._open.enter_context(self._saver.from_conn_string(self._url)).conn

    def _writable(self) -> Any:
        self._writing = self._writing or self._connect()
        return self._writing

    def reader(self, serde: SerializerProtocol) -> Saver:
        return self._saver(self._reading, serde=serde)  # type: ignore[no-any-return]

    def writer(self, serde: SerializerProtocol) -> Saver:
        return self._saver(self._writable(), serde=serde)  # type: ignore[no-any-return]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._writable().transaction():
            for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):  # proves the right to write
                self._writing.execute(f"INSERT INTO {table} SELECT * FROM {table} WHERE false")
            yield

    @contextmanager
    def claim(self, thread_id: str) -> Iterator[None]:
        with closing(self._connect()) as connection:  # the server releases the lock with the connection
            lock = "SELECT pg_try_advisory_lock(hashtextextended(%s, 0)) AS taken"
            if not connection.execute(lock, [f"forge-explorer:{thread_id}"]).fetchone()["taken"]:
                raise Refused(f"Another explorer is running the thread {thread_id}.")
            yield

    def close(self) -> None:
        self._open.close()
