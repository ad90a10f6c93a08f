"""Streams many threads' small blobs past a function. Making a row of each would take longer than reading it."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from explorer.storage.batches import batches
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import CHECKPOINT_BYTES, SMALL_BYTES, Layout

T = TypeVar("T")


class SqliteBareBlobs:
    def __init__(self, file: ReadOnlyFile, layout: Layout) -> None:
        self._file, self._layout = file, layout

    def fold_checkpoints(self, thread_ids: Sequence[str], fold: Callable[[Iterator[bytes | None]], T]) -> dict[str, T]:
        select = f"SELECT thread_id, {_if_plain('checkpoint')} FROM {self._layout.checkpoints} WHERE"
        return self._fold(select, thread_ids, lambda rows: fold(map(itemgetter(1), rows)))

    def fold_writes(
        self, thread_ids: Sequence[str], fold: Callable[[Iterator[tuple[str, bytes | None]]], T]
    ) -> dict[str, T]:
        select = f"SELECT thread_id, channel, {_if_plain('value')} FROM {self._layout.writes}"
        select += " WHERE type IS NOT 'null' AND"
        return self._fold(select, thread_ids, lambda rows: fold(map(itemgetter(1, 2), rows)))

    def root_totals(self, thread_ids: Sequence[str]) -> dict[str, tuple[int, int]]:
        def read(batch: Sequence[str], connection: sqlite3.Connection) -> dict[str, tuple[int, int]]:
            chosen, key = _among(batch), "thread_id, checkpoint_ns, checkpoint_id"
            checkpoints, writes = (f"FROM {table} WHERE {chosen}" for table in self._layout)
            sql = f"SELECT {key} {writes} EXCEPT SELECT {key} {checkpoints} ORDER BY 1, 2, 3"  # merges two indexes
            with_strays = {row[0] for row in connection.execute(sql, [*batch, *batch])}
            sql = f"SELECT thread_id, count(*), sum({CHECKPOINT_BYTES}) {checkpoints} GROUP BY 1"
            rows = connection.execute(f"{sql} HAVING min(checkpoint_ns IS '')", batch)
            return {thread_id: (count, size) for thread_id, count, size in rows if thread_id not in with_strays}

        return self._by_batch(thread_ids, read)

    def _fold(self, select: str, thread_ids: Sequence[str], fold: Callable[[Iterator[Any]], T]) -> dict[str, T]:
        def read(batch: Sequence[str], connection: sqlite3.Connection) -> dict[str, T]:
            with closing(connection.execute(f"{select} {_among(batch)} ORDER BY thread_id", batch)) as cursor:
                folded = {thread_id: fold(rows) for thread_id, rows in groupby(cursor, itemgetter(0))}
            return {each: folded[each] if each in folded else fold(iter(())) for each in batch}

        return self._by_batch(thread_ids, read)

    def _by_batch(
        self, thread_ids: Sequence[str], read: Callable[[Sequence[str], sqlite3.Connection], dict[str, T]]
    ) -> dict[str, T]:
        found: dict[str, T] = {}
        for batch in batches(thread_ids):
            with suppress(sqlite3.Error):  # reading them as rows will tell what is wrong
                found |= self._file.read(partial(read, batch))
        return found


def _among(thread_ids: Sequence[str]) -> str:
    return f"thread_id IN ({', '.join('?' * len(thread_ids))})"


def _if_plain(column: str) -> str:
    return f"CASE WHEN type = 'msgpack' AND length({column}) <= {SMALL_BYTES} THEN CAST({column} AS BLOB) END"
