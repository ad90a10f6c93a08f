"""Erases whole threads from a file that an application may be writing."""

import sqlite3
import time
from collections.abc import Sequence

from explorer.storage.maintenance import Skipped, ThreadRows
from explorer.storage.sqlite.failures import refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import Layout
from explorer.storage.sqlite.writing import close_last, connect_for_writing, empty_wal, refusing_errors


class SqliteEraser:
    def __init__(self, file: ReadOnlyFile, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._connection: sqlite3.Connection | None = None
        self._rested_at = 0.0

    def count(self, thread_ids: Sequence[str]) -> list[ThreadRows]:
        try:
            return self._file.read(lambda connection: self._count(connection, thread_ids))
        except sqlite3.Error as error:
            raise refusal_for(self._file.name, "read", error) from None

    def erase(self, expected: Sequence[ThreadRows]) -> Skipped:
        time.sleep(max(self._rested_at - time.monotonic(), 0))  # a waiting writer only retries, so it needs gaps
        with refusing_errors(self._file.name), self._writer() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            began = time.monotonic()
            now = self._count(connection, [thread.thread_id for thread in expected])
            moved = {thread.thread_id for thread in set(now).difference(expected)}
            going = [thread.thread_id for thread in now if thread.thread_id not in moved]
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            connection.execute("SAVEPOINT whole")
            protected: set[str] = set()
            while True:
                for table in tables.intersection(self._layout._fields):
                    connection.executemany(f"DELETE FROM {table} WHERE thread_id = ?", zip(going))
                if not (left := self._count(connection, going)):
                    break
                connection.execute("ROLLBACK TO whole")  # a trigger kept some rows
                protected.update(thread.thread_id for thread in left)
                going = [thread_id for thread_id in going if thread_id not in protected]
        self._rested_at = 2 * time.monotonic() - began
        return Skipped(moved, protected)

    def empty_log(self) -> bool:
        with refusing_errors(self._file.name):
            return empty_wal(self._writer())

    def close(self) -> None:
        if self._connection:
            close_last(self._connection, self._file)
            self._connection = None

    def _writer(self) -> sqlite3.Connection:
        self._connection = self._connection or connect_for_writing(self._file)
        return self._connection

    def _count(self, connection: sqlite3.Connection, thread_ids: Sequence[str]) -> list[ThreadRows]:
        sql = f"""
        SELECT :id, c.n, w.n, c.size + w.size, c.latest FROM (
            SELECT count(*) n, ifnull(sum(ifnull(length(checkpoint), 0) + ifnull(length(metadata), 0)), 0) size,
                CAST(ifnull(max(checkpoint_id), '') AS TEXT) latest
            FROM {self._layout.checkpoints} WHERE thread_id = :id
        ) c, (
            SELECT count(*) n, ifnull(sum(length(value)), 0) size FROM {self._layout.writes} WHERE thread_id = :id
        ) w WHERE c.n + w.n > 0
        """
        return [ThreadRows(*row) for thread_id in thread_ids for row in connection.execute(sql, {"id": thread_id})]
