"""LangGraph's saver on a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from .database import Saver


class _HeldConnection(sqlite3.Connection):
    """SqliteSaver commits after every row. This connection can put that off."""

    held = False

    def commit(self) -> None:
        if not self.held:
            super().commit()


class Sqlite:
    def __init__(self, path: str) -> None:
        self._uri = Path(path).resolve().as_uri()
        self._reading = self._connect("ro")
        self._writing: _HeldConnection | None = None

    def _connect(self, mode: str) -> _HeldConnection:
        uri = f"{self._uri}?mode={mode}"
        return sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False, factory=_HeldConnection)

    def _saver_on(self, connection: sqlite3.Connection, serde: SerializerProtocol) -> Saver:
        saver = SqliteSaver(connection, serde=serde)
        saver.is_setup = True
        saver._has_task_path = any(
            column[1] == "task_path" for column in connection.execute("PRAGMA table_info(writes)")
        )
        return saver

    def _writable(self) -> _HeldConnection:
        if self._writing is None:
            self._writing = self._connect("rw")
            SqliteSaver(self._writing).setup()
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
