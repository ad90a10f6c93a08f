"""Deletes from a file that an application may be writing."""

import time
from collections.abc import Sequence

from explorer.storage.maintenance import RowGroup, Skipped, ThreadVersion
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import Layout
from explorer.storage.sqlite.writing import close_last, connect_for_writing, refusing_errors


class SqliteDeleter:
    def __init__(self, file: ReadOnlyFile, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._connection = connect_for_writing(file)
        self._rested_at = 0.0

    def delete(self, expected: Sequence[ThreadVersion], groups: Sequence[RowGroup]) -> Skipped:
        # SQLite has no queue for its one lock: a waiting writer only retries. So it is left free half of the time.
        time.sleep(max(self._rested_at - time.monotonic(), 0))
        with refusing_errors(self._file.name), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            began = time.monotonic()
            moved = {version.thread_id for version in expected if self._now(version) != version}
            keys = [(group.thread_id, group.ns, group.name) for group in groups if group.thread_id not in moved]
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in tables.intersection(self._layout._fields):
                connection.executemany(
                    f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {getattr(self._layout, table)}"
                    " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?)",
                    keys,
                )
        self._rested_at = 2 * time.monotonic() - began
        return Skipped(moved, set())

    def close(self) -> None:
        close_last(self._connection, self._file)

    def _now(self, earlier: ThreadVersion) -> ThreadVersion:
        sql = f"""
        SELECT max(CASE checkpoint_ns WHEN '' THEN checkpoint_id END), max(checkpoint_id), count(*), (
            SELECT count(*) FROM {self._layout.writes}
            WHERE thread_id = :thread_id AND checkpoint_ns = '' AND checkpoint_id = :head_id
        ) FROM {self._layout.checkpoints} WHERE thread_id = :thread_id
        """
        return ThreadVersion(earlier.thread_id, *self._connection.execute(sql, earlier._asdict()).fetchall()[0])
