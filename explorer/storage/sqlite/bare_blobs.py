"""Streams many threads' small blobs past a function. Making a row of each would take longer than reading it."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

from explorer.storage.batches import batches
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import CHECKPOINT_BYTES, SMALL_BYTES, Layout
from explorer.storage.store import BareCheckpoint, BareWrite

T = TypeVar("T")


class SqliteBareBlobs:
    def __init__(self, file: ReadOnlyFile, layout: Layout) -> None:
        self._file, self._layout = file, layout

    def fold_checkpoints(
        self, thread_ids: Sequence[str], fold: Callable[[Iterator[BareCheckpoint]], T]
    ) -> dict[str, T]:
        columns = f"{_if_plain('checkpoint')}, {CHECKPOINT_BYTES}"
        return self._fold(f"SELECT thread_id, {columns} FROM {self._layout.checkpoints} WHERE", thread_ids, fold)

    def fold_writes(self, thread_ids: Sequence[str], fold: Callable[[Iterator[BareWrite]], T]) -> dict[str, T]:
        select = f"SELECT thread_id, {_if_plain('value')}, channel FROM {self._layout.writes}"
        return self._fold(f"{select} WHERE type IS NOT 'null' AND", thread_ids, fold)

    def root_only(self, thread_ids: Sequence[str]) -> set[str]:
        def read(batch: Sequence[str], connection: sqlite3.Connection) -> dict[str, None]:
            key = "thread_id, checkpoint_ns, checkpoint_id"
            checkpoints, writes = (f"FROM {table} WHERE {_among(batch)}" for table in self._layout)
            strays = f"SELECT {key} {writes} EXCEPT SELECT {key} {checkpoints} ORDER BY 1, 2, 3"  # merges two indexes
            nested = f"SELECT DISTINCT thread_id {checkpoints} AND checkpoint_ns IS NOT ''"
            others = chain(connection.execute(strays, [*batch, *batch]), connection.execute(nested, batch))
            return dict.fromkeys(set(batch).difference(row[0] for row in others))

        return set(self._by_batch(thread_ids, read))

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
