"""Measures rows by their lengths, which SQLite knows without reading a blob."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from explorer.storage.maintenance import BlobKey, ChannelBytes, RowGroup
from explorer.storage.sqlite.failures import refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import CHECKPOINT_BYTES, Layout

_WRITE_BYTES = "ifnull(length(value), 0)"


class SqliteSizes:
    packs_values = True

    def __init__(self, file: ReadOnlyFile, layout: Layout) -> None:
        self._file, self._layout = file, layout

    def on_disk(self) -> int:
        main = self._file.path
        return sum(path.stat().st_size for path in (main, main.with_name(f"{main.name}-wal")) if path.exists())

    def row_groups(self, thread_ids: Sequence[str]) -> list[RowGroup]:
        # Each table comes in the order of its index. Grouping both in one query would sort them.
        key = "thread_id, checkpoint_ns, checkpoint_id"
        sql = f"SELECT {key}, sum({_WRITE_BYTES}) FROM {self._layout.writes} WHERE thread_id IN chosen GROUP BY {key}"
        writes = {row[:3]: row[3] for row in self._query(sql, thread_ids)}
        sql = f"SELECT {key}, {CHECKPOINT_BYTES} FROM {self._layout.checkpoints} WHERE thread_id IN chosen"
        groups = [
            RowGroup(thread_id, ns, "checkpoint", name, "", size + writes.pop((thread_id, ns, name), 0))
            for thread_id, ns, name, size in self._query(sql, thread_ids)
        ]
        return groups + [RowGroup(thread_id, ns, "writes", name, "", n) for (thread_id, ns, name), n in writes.items()]

    def threads_without_checkpoints(self) -> list[str]:
        sql = f"""
        SELECT thread_id FROM (SELECT DISTINCT thread_id FROM {self._layout.writes}) w WHERE typeof(thread_id) = 'text'
        AND NOT EXISTS (SELECT 1 FROM {self._layout.checkpoints} c WHERE c.thread_id = w.thread_id)
        """
        return [thread_id for (thread_id,) in self._query(sql, [""])]

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        return set()

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        return []

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        # LIMIT keeps the subquery apart, so that the sorter gets the lengths and not the blobs.
        rows = f"SELECT thread_id, channel, {_WRITE_BYTES} AS size FROM {self._layout.writes} WHERE thread_id IN chosen"
        sql = f"SELECT thread_id, channel, sum(size) FROM ({rows} AND size LIMIT -1) GROUP BY 1, 2"
        return list(map(ChannelBytes._make, self._query(sql, thread_ids)))

    def _query(self, sql: str, thread_ids: Sequence[str]) -> list[Any]:
        try:
            return self._file.query(f"WITH chosen AS (VALUES {', '.join(['(?)'] * len(thread_ids))}) {sql}", thread_ids)
        except sqlite3.Error as error:
            raise refusal_for(self._file.name, "read", error) from None
