"""Erases whole threads from a file that an application may be writing."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from explorer.errors import Refusal
from explorer.storage.batches import weighed_batches
from explorer.storage.maintenance import PARTLY_DELETED, CommitUnconfirmed, Skipped, ThreadRows
from explorer.storage.sqlite.failures import refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import Layout
from explorer.storage.sqlite.writing import close_last, connect_for_writing, empty_wal, refusing_errors

_STEP_BYTES = 2**22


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
        if len(expected) == 1 and expected[0].is_huge and self._can_take_steps():
            return self._erase_in_steps(expected[0])
        with self._transaction() as connection:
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
                    return Skipped(moved, protected)
                connection.execute("ROLLBACK TO whole")  # a trigger kept some rows
                protected.update(thread.thread_id for thread in left)
                going = [thread_id for thread_id in going if thread_id not in protected]

    def _can_take_steps(self) -> bool:
        """Only one transaction can be undone if a trigger keeps rows. The oldest layouts have no type to mark."""
        sql = """
        SELECT EXISTS (SELECT 1 FROM pragma_table_info('checkpoints') WHERE name = 'type')
        AND NOT EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name IN ('checkpoints', 'writes'))
        """
        return bool(self._read(sql)[0][0])

    def _erase_in_steps(self, thread: ThreadRows) -> Skipped:
        name, checkpoints, writes = thread.thread_id, *self._layout
        if self.count([name]) not in ([thread], []):  # it is long, so only a quick check is repeated under the lock
            return Skipped({name}, set())
        with self._transaction() as connection:
            sql = f"SELECT count(*), ifnull(max(checkpoint_id), '') FROM {checkpoints} WHERE thread_id = ?"
            if connection.execute(sql, [name]).fetchone() not in ((thread.checkpoints, thread.latest_id), (0, "")):
                return Skipped({name}, set())
            sql = f"SELECT rowid FROM {checkpoints} WHERE thread_id = ? ORDER BY checkpoint_ns, checkpoint_id DESC"
            (head,) = connection.execute(f"{sql} LIMIT 1", [name]).fetchone() or (None,)
            sql = "UPDATE checkpoints SET type = ?, checkpoint = x'' WHERE rowid = ?"
            connection.execute(sql, [PARTLY_DELETED, head])
        try:
            # Newest first, so that each checkpoint that is left still has its ancestors and its writes.
            sql = f"SELECT rowid, length(checkpoint) FROM {checkpoints} WHERE thread_id = ? AND rowid IS NOT ?"
            self._delete("checkpoints", name, self._read(f"{sql} ORDER BY checkpoint_id DESC", name, head))
            sql = f"SELECT rowid, length(value) FROM {writes} WHERE thread_id = ?"
            self._delete("writes", name, self._read(sql, name))
            with self._transaction() as connection:
                connection.execute("DELETE FROM checkpoints WHERE thread_id = ? AND type = ?", [name, PARTLY_DELETED])
        except Refusal as refusal:
            raise CommitUnconfirmed(f"{name} is partly deleted, so delete it again. {refusal}") from None
        return Skipped(set(), set())

    def _delete(self, table: str, thread_id: str, rows: list[tuple[int, int | None]]) -> None:
        for batch in weighed_batches(rows, lambda row: row[1] or 0, _STEP_BYTES):
            with self._transaction() as connection:
                sql = f"DELETE FROM {table} WHERE rowid = ? AND thread_id = ?"
                connection.executemany(sql, [(rowid, thread_id) for rowid, _ in batch])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        time.sleep(max(self._rested_at - time.monotonic(), 0))  # a waiting writer only retries, so it needs gaps
        with refusing_errors(self._file.name), self._writer() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            began = time.monotonic()
            yield connection
        self._rested_at = 2 * time.monotonic() - began

    def _read(self, sql: str, *parameters: object) -> list[Any]:
        with refusing_errors(self._file.name):
            return self._writer().execute(sql, parameters).fetchall()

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
