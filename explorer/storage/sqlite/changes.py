"""Notices what other processes write. An idle poll costs a few `stat` calls and one pragma."""

import sqlite3
from collections.abc import Callable, Collection

from explorer.storage.sqlite.file import ReadOnlyFile, Stamp
from explorer.storage.sqlite.layout import Layout


class SqliteChanges:
    def __init__(self, file: ReadOnlyFile, refresh_layout: Callable[[], Layout]) -> None:
        self._file = file
        self._refresh_layout = refresh_layout
        self._stamp: Stamp = ()
        self._connection: sqlite3.Connection | None = None
        self._version = self._current_version()
        self._extent = self._measure(refresh_layout())

    def poll(self) -> Collection[str] | None:
        version = self._current_version()
        if version == self._version:
            return ()
        replaced = version[0][0] != self._version[0][0]
        layout = self._refresh_layout()
        (last_checkpoint, last_write, count), now = self._extent, self._measure(layout)
        self._version, self._extent = version, now
        sql = "SELECT thread_id, count(*) FROM {} WHERE rowid > ? AND rowid <= ? GROUP BY +thread_id"
        added = dict(self._file.query(sql.format(layout.checkpoints), [last_checkpoint, now[0]]))
        written = dict(self._file.query(sql.format(layout.writes), [last_write, now[1]]))
        # Deleted rows leave no trace but the count, and their rowids may be given out again.
        if replaced or count + sum(added.values()) != now[2] or not (added or written):
            return None
        return {*added, *written}

    def _current_version(self) -> tuple[Stamp, int]:
        stamp = self._file.stamp()
        if self._connection is None or stamp != self._stamp:
            if self._connection:
                self._connection.close()
            # `data_version` only means something on one and the same connection.
            self._connection, self._stamp = self._file.connect(stamp), stamp
        return stamp, self._connection.execute("PRAGMA data_version").fetchall()[0][0]

    def _measure(self, layout: Layout) -> tuple[int, int, int]:
        checkpoints, writes = layout
        [extent] = self._file.query(
            f"SELECT ifnull((SELECT max(rowid) FROM {checkpoints}), 0), ifnull((SELECT max(rowid) FROM {writes}), 0),"
            f" (SELECT count(*) FROM {checkpoints})"
        )
        return extent  # type: ignore[no-any-return]
