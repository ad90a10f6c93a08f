"""Deletes from a file that an application may be writing."""

import time
from collections.abc import Sequence

from explorer.storage.parts import Left, Part, Standing
from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.sqlite.writing import close_last, connect_for_writing, refusing_errors


class SqliteEraser:
    def __init__(self, store: SqliteStore) -> None:
        self._file, self._layout = store.file, store.layout
        self._connection = connect_for_writing(store.file)
        self._rested_at = 0.0

    def erase(self, expected: Sequence[Standing], parts: Sequence[Part]) -> Left:
        # SQLite has no queue for its one lock: a waiting writer only retries. So it is left free half of the time.
        time.sleep(max(self._rested_at - time.monotonic(), 0))
        with refusing_errors(self._file.name), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            began = time.monotonic()
            moved = {standing.thread_id for standing in expected if self._now(standing) != standing}
            keys = [(part.thread_id, part.ns, part.name) for part in parts if part.thread_id not in moved]
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in tables.intersection(self._layout._fields):
                connection.executemany(
                    f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {getattr(self._layout, table)}"
                    " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?)",
                    keys,
                )
        self._rested_at = 2 * time.monotonic() - began
        return Left(moved, set())

    def close(self) -> None:
        close_last(self._connection, self._file)

    def _now(self, earlier: Standing) -> Standing:
        sql = f"""
        SELECT max(CASE checkpoint_ns WHEN '' THEN checkpoint_id END), max(checkpoint_id), count(*), (
            SELECT count(*) FROM {self._layout.writes}
            WHERE thread_id = :thread_id AND checkpoint_ns = '' AND checkpoint_id = :head_id
        ) FROM {self._layout.checkpoints} WHERE thread_id = :thread_id
        """
        return Standing(earlier.thread_id, *self._connection.execute(sql, earlier._asdict()).fetchall()[0])
