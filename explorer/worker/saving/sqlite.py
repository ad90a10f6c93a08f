"""LangGraph's saver on a SQLite file."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from .. import compat
from ..conventions import DISK_FULL, LOCKED
from ..errors import Refused
from .database import Saver, with_connection

_FIRST_WAIT = 5  # seconds for a lock while giving up costs nothing
_WAIT = 60  # and once a node's result depends on it
_NEARLY_FULL = 2**20


class _DeferringConnection(sqlite3.Connection):
    """SqliteSaver commits after every row. This connection can put that off."""

    defers_commit = False

    def commit(self) -> None:
        if not self.defers_commit:
            super().commit()


class Sqlite:
    writes_table, value_column = "writes", "value"

    def __init__(self, path: str) -> None:
        self._path = Path(path).resolve()
        self._readers: dict[object, _DeferringConnection] = {}
        self._writing: _DeferringConnection | None = None
        self._lock = threading.RLock()
        self._wait = _FIRST_WAIT
        self._readable()

    def _connect(self, options: str) -> _DeferringConnection:
        uri = f"{self._path.as_uri()}?{options}"
        return sqlite3.connect(uri, uri=True, timeout=self._wait, check_same_thread=False, factory=_DeferringConnection)

    def _readable(self) -> _DeferringConnection:
        # On a file at rest, `mode=ro` alone would leave a -wal and a -shm file behind. `immutable` does not, but
        # is right only until the file changes.
        in_use = any(Path(f"{self._path}{suffix}").exists() for suffix in ("-wal", "-journal"))
        version = None if in_use else ((status := self._path.stat()).st_mtime_ns, status.st_size)
        if version not in self._readers:
            self._readers[version] = self._connect("mode=ro" if in_use else "mode=ro&immutable=1")
        return self._readers[version]

    def _writable(self) -> _DeferringConnection:
        if self._writing is None:
            self._writing = self._connect("mode=rw")
            SqliteSaver(self._writing).setup()
        return self._writing

    def _saver_on(self, connect: Callable[[], sqlite3.Connection], serde: SerializerProtocol) -> Any:
        saver = with_connection(SqliteSaver, connect)(None, serde=serde)
        columns = [row[1] for row in connect().execute("PRAGMA table_info(writes)")]
        compat.skip_sqlite_setup(saver, has_task_path="task_path" in columns)
        return saver

    def reader(self, serde: SerializerProtocol) -> Saver:
        saver: Saver = self._saver_on(self._readable, serde)
        return saver

    def writer(self, serde: SerializerProtocol) -> Saver:
        saver = self._saver_on(self._writable, serde)
        saver.lock = self._lock
        return saver  # type: ignore[no-any-return]

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock:
            return (self._writing or self._readable()).execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._explaining():
            connection = self._writable()
            connection.execute("BEGIN IMMEDIATE")
            connection.defers_commit = True
            try:
                yield
                connection.defers_commit = False
                connection.commit()
            finally:
                connection.defers_commit = False
                connection.rollback()

    def prove_writable(self, thread_id: str) -> None:
        with self.transaction():
            self.query("DELETE FROM checkpoints WHERE false")
        if shutil.disk_usage(self._path).free < _NEARLY_FULL:
            raise self._cannot_write(DISK_FULL)

    def wait_for_locks(self, tell: Callable[[str], None], cancelled: threading.Event) -> None:
        self._wait = _WAIT
        self.query(f"PRAGMA busy_timeout = {_WAIT * 1000}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise self._cannot_write(LOCKED) from None
            # A full disk often shows only as an I/O error.
            is_full = "is full" in str(error) or shutil.disk_usage(self._path).free < _NEARLY_FULL
            raise self._cannot_write(DISK_FULL if is_full else error) from None

    def _cannot_write(self, cause: object) -> Refused:
        return Refused(f"{self._path.name} cannot be written: {cause}.", kind="CannotWrite")

    def claim(self, thread_id: str) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        """The last connection to close tidies the -wal file away, but only if it can write."""
        while self._readers:
            self._readers.popitem()[1].close()
        if self._writing:
            self._writing.close()
            self._writing = None
