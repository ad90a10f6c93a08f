"""Finds the threads' keys in the index of `checkpoints`."""

import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from operator import attrgetter
from typing import Any

import msgspec

from explorer.storage.batches import batches
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import Layout
from explorer.storage.store import Span, ThreadKey

SPAN_ROWS = 4000
_SAMPLED_ROWS = 400
_CHECKPOINTS_PER_THREAD = 30
_MANY_ROWS, _SMALL_SHARE = 50_000, 10  # with fewer, or for more than a tenth, all keys come about as soon
_decode_keys = msgspec.json.Decoder(list[ThreadKey]).decode


class KeyReader:
    def __init__(self, file: ReadOnlyFile, layout: Layout, query: Callable[[str, Sequence[str]], list[Any]]) -> None:
        """`query` turns SQLite's errors into refusals."""
        self._file, self._table, self._query = file, layout.checkpoints, query

    def spans(self, most: int) -> list[Span]:
        rows, ids = self._sample("thread_id", 2 * SPAN_ROWS) if most > 1 else (0, [])
        parts = min(most, rows // SPAN_ROWS)
        cuts = {ids[len(ids) * n // parts] for n in range(1, parts) if ids}
        return [Span(*bounds) for bounds in pairwise([None, *sorted(cuts), None])]

    def within(self, span: Span) -> list[ThreadKey]:
        bounds = {sign: cut for sign, cut in ((">=", span.start), ("<", span.end)) if cut is not None}
        return self._keys("".join(f" AND thread_id {sign} ?" for sign in bounds), list(bounds.values()))

    def among(self, thread_ids: Collection[str]) -> list[ThreadKey]:
        return [
            key
            for batch in batches(list(thread_ids))
            for key in self._keys(f"AND thread_id IN ({', '.join('?' * len(batch))})", batch)
        ]

    def first(self, count: int) -> list[ThreadKey]:
        """The threads of the newest checkpoints. One pass over the index finds them, and groups nothing."""
        wanted = count * _CHECKPOINTS_PER_THREAD
        rows, ids = self._sample("checkpoint_id", max(_MANY_ROWS, _SMALL_SHARE * wanted))
        if not ids:
            return []
        newest = f"SELECT thread_id FROM {self._table} WHERE checkpoint_id >= ?"
        keys = self._keys(f"AND thread_id IN ({newest})", [ids[-1 - len(ids) * wanted // rows]])
        return sorted(keys, key=attrgetter("latest_id"), reverse=True)[:count]

    def _sample(self, column: str, fewest_rows: int) -> tuple[int, list[str]]:
        """About how many checkpoints there are, and some of their values in order. Counting them would take longer."""
        sql = f"SELECT (SELECT {column} FROM {self._table} WHERE rowid >= k.value ORDER BY rowid) FROM json_each(?) k"
        with suppress(sqlite3.Error):  # a torn page is for the reading to report
            [(last,)] = self._file.query(f"SELECT ifnull(max(rowid), 0) FROM {self._table}")
            if last >= fewest_rows:
                rows = self._file.query(sql, [str(list(range(0, last, last // _SAMPLED_ROWS or 1)))])
                return last, sorted(found for (found,) in rows if isinstance(found, str))
        return 0, []

    def _keys(self, where: str, parameters: Sequence[str]) -> list[ThreadKey]:
        # One row for all, so that SQLite works through the index without taking the GIL back for each thread.
        sql = (
            "SELECT CAST(json_group_array(json_array(id, head, latest, count)) AS BLOB) FROM ("
            " SELECT CASE typeof(thread_id) WHEN 'text' THEN thread_id ELSE quote(thread_id) END id,"
            " CAST(max(CASE checkpoint_ns WHEN '' THEN checkpoint_id END) AS TEXT) head,"
            " CAST(ifnull(max(checkpoint_id), '') AS TEXT) latest, count(*) count"
            f" FROM {self._table} WHERE thread_id NOT NULL {where} GROUP BY thread_id)"
        )
        documents = (found.decode(errors="replace") for (found,) in self._query(sql, parameters))
        return [key for document in documents for key in _decode_keys(document)]
