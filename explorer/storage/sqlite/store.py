"""A SQLite checkpoint file as a store."""

import functools
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from explorer.storage.batches import batches
from explorer.storage.sqlite.changes import SqliteChanges
from explorer.storage.sqlite.failures import is_locked, refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile, set_cache
from explorer.storage.sqlite.huge_rows import HUGE, HugeRows
from explorer.storage.sqlite.layout import SMALL_BYTES, Layout, read_layout
from explorer.storage.sqlite.listing import KeyReader
from explorer.storage.sqlite.mapped_file import MappedFile
from explorer.storage.sqlite.metadata import read_metadata
from explorer.storage.store import (
    MAX_ROW_BYTES,
    SMALL_WRITE_BYTES,
    STATUS_CHANNELS,
    BareBlobs,
    Capability,
    CheckpointRow,
    Key,
    Span,
    Store,
    ThreadKey,
    WriteRow,
)

if TYPE_CHECKING:
    from explorer.storage.items import ItemTable
    from explorer.storage.maintenance import Deleter, Eraser, Sizes, Vacuum

T = TypeVar("T")

_ROW_CACHE_KIB = 2000  # a large row's pages are passed twice, first on the way to its metadata
_IS_SMALL = f"length(t.checkpoint) <= {SMALL_BYTES}"  # the metadata lies behind it on the disk, so it waits as well
_SAME_KEY = "t.thread_id = k.column1 AND t.checkpoint_ns = k.column2 AND t.checkpoint_id = k.column3"
_STATUS_ONLY = f"t.channel IN {STATUS_CHANNELS}"
_READ_APART: Any = 0
"""Stands for a huge write's data in a query's result."""


class SqliteStore(Store):
    kind = "sqlite"
    capabilities = frozenset(
        {
            Capability.ROWS,
            Capability.SIZE,
            Capability.PRUNE,
            Capability.DELETE,
            Capability.VACUUM,
            Capability.TRY,
            Capability.RUN,
        }
    )

    def __init__(self, location: str) -> None:
        self.name = location
        self.file = ReadOnlyFile(location)
        self.location = str(self.file.path)  # absolute, since the program may change its folder
        self.layout = read_layout(self.file)
        self._huge_rows = HugeRows()
        self._large_rows = self.file

    @property
    def _keys(self) -> KeyReader:
        return KeyReader(self.file, self.layout, self._query)

    def spans(self, most: int) -> list[Span]:
        return self._keys.spans(most)

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        if among is None or isinstance(among, Span):
            return self._keys.within(among or Span())
        return self._keys.among(among)

    def first_keys(self, count: int) -> list[ThreadKey]:
        return self._keys.first(count)

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        keys = sorted([(key.thread_id, "", key.head_id) for key in threads if key.head_id])  # in the index's order
        return self._rows(keys, _STATUS_ONLY)

    def heads_with_values(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self.heads(threads)

    def with_subgraphs(self, thread_ids: Sequence[str]) -> set[str]:
        inner = f"SELECT 1 FROM {self.layout.checkpoints} WHERE thread_id = k.column1 AND checkpoint_ns > ''"
        sql = "SELECT k.column1 FROM (VALUES {}) k WHERE EXISTS ({})"
        found = (self._query(sql.format(_marks("(?)", batch), inner), batch) for batch in batches(thread_ids))
        return {thread_id for rows in found for (thread_id,) in rows}

    def namespaces(self, thread_id: str) -> dict[str, int]:
        sql = f"SELECT checkpoint_ns, count(*) FROM {self.layout.checkpoints} WHERE thread_id = ? GROUP BY 1"
        return {ns: count for ns, count in self._query(sql, [thread_id]) if isinstance(ns, str)}

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        sql = f"SELECT checkpoint_id FROM {self.layout.checkpoints} WHERE thread_id = ? AND checkpoint_ns = ?"
        return [found for (found,) in self._query(f"{sql} ORDER BY 1 DESC", [thread_id, ns]) if isinstance(found, str)]

    def parent_ids(self, thread_id: str, ns: str) -> dict[str, str | None]:
        sql = f"SELECT checkpoint_id, parent_checkpoint_id FROM {self.layout.checkpoints}"
        return dict(self._query(f"{sql} WHERE thread_id = ? AND checkpoint_ns = ? ORDER BY 1 DESC", [thread_id, ns]))

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows([(thread_id, ns, checkpoint_id) for checkpoint_id in ids], _STATUS_ONLY)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        return next(self._rows([(thread_id, ns, checkpoint_id)], "TRUE"), None)

    def nearly_whole(self, keys: Sequence[Key]) -> Iterator[CheckpointRow]:
        return self._rows(keys, f"({_STATUS_ONLY} OR ifnull(length(t.value), 0) <= {SMALL_WRITE_BYTES})")

    def oldest_ids(self, thread_ids: Sequence[str]) -> dict[str, str]:
        oldest = f"SELECT min(checkpoint_id) FROM {self.layout.checkpoints} WHERE thread_id = k.column1"
        return {
            thread_id: found
            for batch in batches(thread_ids)
            for thread_id, found in self._query(
                f"SELECT k.column1, ({oldest} AND checkpoint_ns = '') FROM (VALUES {_marks('(?)', batch)}) k", batch
            )
            if isinstance(found, str)
        }

    def rows_with_values(self, keys: Sequence[Key], channel: str | None = None) -> Iterator[CheckpointRow]:
        # A thread's rows mostly grow, and from the largest down each one fits into the memory of the last.
        return self._rows(sorted(keys, reverse=True), "FALSE", "FALSE")

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for batch in batches(thread_ids):
            sql = (
                f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM (VALUES {_marks('(?, ?)', batch)}) k"
                f" CROSS JOIN {self.layout.checkpoints} ON thread_id = k.column2"
                " WHERE typeof(checkpoint_ns) = 'text' AND typeof(checkpoint_id) = 'text'"
                " ORDER BY k.column1, checkpoint_id"
            )
            yield from self._rows(
                self._query(sql, [part for pair in enumerate(batch) for part in pair]), _STATUS_ONLY, _STATUS_ONLY
            )

    def bare_blobs(self) -> BareBlobs:
        from explorer.storage.sqlite.bare_blobs import SqliteBareBlobs

        return SqliteBareBlobs(self.file, self.layout)

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        found: dict[str, list[WriteRow]] = {}
        for batch in batches(ids):
            sql = self._writes_sql(batch, f"ifnull(length(t.value), 0) <= {largest:d}", "t.channel = ?")
            keys = [(thread_id, ns, checkpoint_id) for checkpoint_id in batch]
            writes = self._read(functools.partial(_read_writes, sql=sql, parameters=[*_flat(keys), channel])) or {}
            found.update((batch[position], rows) for position, rows in writes.items())
        return found

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        for batch in batches(thread_ids):
            yield from read_metadata(self.file, self.layout, batch, thorough)

    def watch(self) -> SqliteChanges:
        return SqliteChanges(self.file, self._refresh_layout)

    def item_table(self) -> "ItemTable | None":
        from explorer.storage.sqlite.items import find_items

        return find_items(self._query)

    def sizes(self) -> "Sizes":
        from explorer.storage.sqlite.sizes import SqliteSizes

        return SqliteSizes(self.file, self.layout)

    def deleter(self) -> "Deleter":
        from explorer.storage.sqlite.deleter import SqliteDeleter

        return SqliteDeleter(self.file, self.layout)

    def eraser(self) -> "Eraser":
        from explorer.storage.sqlite.eraser import SqliteEraser

        return SqliteEraser(self.file, self.layout)

    def vacuum(self) -> "Vacuum":
        from explorer.storage.sqlite.vacuum import SqliteVacuum

        return SqliteVacuum(self.file)

    def map_large_rows(self) -> None:
        self._large_rows = MappedFile(str(self.file.path))

    def close(self) -> None:
        self._large_rows.close()
        self.file.close()

    def _refresh_layout(self) -> Layout:
        # A writer may have created the tables, or added a column, since the file was opened.
        self.layout = read_layout(self.file)
        return self.layout

    def _query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self._read(lambda connection: connection.execute(sql, parameters).fetchall()) or []

    def _read(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        try:
            return self.file.read(work)
        except sqlite3.Error as error:
            raise refusal_for(self.name, "read", error) from None
        except UnicodeEncodeError:  # an argument that is not text can match nothing
            return None

    def _rows(self, keys: Sequence[Key], with_data: str, included: str = "TRUE") -> Iterator[CheckpointRow]:
        """`included` says which writes come along, and `with_data` which of them bring their data."""
        for batch in batches(keys):
            for row in self._batch(batch, with_data, included):
                if row.data is None and not row.fault:
                    yield self._with_large_data(row)
                else:
                    yield row

    def _batch(self, keys: Sequence[Key], with_data: str, included: str) -> list[CheckpointRow]:
        parameters = _flat(keys)
        checkpoints_sql = (
            f"SELECT k.column4, t.parent_checkpoint_id, {_type_of('t.checkpoint')},"
            f" CASE WHEN {_IS_SMALL} THEN CAST(t.checkpoint AS BLOB) END,"
            f" CASE WHEN {_IS_SMALL} THEN CAST(t.metadata AS BLOB) END"
            f" FROM {_key_table(keys)} CROSS JOIN {self.layout.checkpoints} t ON {_SAME_KEY}"
        )

        def read(connection: sqlite3.Connection) -> list[CheckpointRow]:
            rows = {
                position: CheckpointRow(*keys[int(position)], parent_id, wire, data, metadata)
                for position, parent_id, wire, data, metadata in connection.execute(checkpoints_sql, parameters)
            }
            if included == "FALSE":
                return list(rows.values())
            writes = _read_writes(connection, self._writes_sql(keys, with_data, included), parameters)
            for position in writes.keys() & rows.keys():
                rows[position].writes = writes[position]
            return list(rows.values())

        try:
            return self.file.read(read)
        except sqlite3.Error as error:
            if is_locked(error):
                raise refusal_for(self.name, "read", error) from None
            if len(keys) == 1:
                return [CheckpointRow(*keys[0], None, "", None, None, fault=str(error))]
        # One torn page must not hide the rows around it.
        return [row for key in keys for row in self._batch([key], with_data, included)]

    def _writes_sql(self, keys: Sequence[object], with_data: str, included: str) -> str:
        return (
            "SELECT t.rowid, k.column4, t.task_id, t.task_path, t.idx, t.channel,"
            f" {_type_of('t.value')}, CASE WHEN {with_data} AND ifnull(length(t.value), 0) <= {MAX_ROW_BYTES}"
            f" THEN CASE WHEN length(t.value) > {HUGE} THEN {_READ_APART}"
            " ELSE ifnull(CAST(t.value AS BLOB), x'') END END"
            f" FROM {_key_table(keys)} CROSS JOIN {self.layout.writes} t ON {_SAME_KEY} WHERE {included}"
        )

    def _with_large_data(self, row: CheckpointRow) -> CheckpointRow:
        """Returns a copy, so that the batch does not keep every large blob alive."""
        sql = (
            f"SELECT rowid, typeof(checkpoint), CAST(metadata AS BLOB) FROM {self.layout.checkpoints}"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
        )

        def read(connection: sqlite3.Connection, largest: int) -> CheckpointRow:
            set_cache(connection, _ROW_CACHE_KIB)
            with _one_transaction(connection):
                found = connection.execute(sql, (row.thread_id, row.ns, row.checkpoint_id)).fetchall()
                rowid, kind, metadata = found[0] if found else (0, "null", None)
                data = b"" if kind == "null" else _blob(connection, "checkpoints", "checkpoint", rowid, largest)
                return replace(row, data=data, metadata=metadata)

        try:
            whole = self._large_rows.read(lambda connection: read(connection, min(HUGE, MAX_ROW_BYTES)))
            if whole.data is None:
                return self._huge_rows.read(lambda: self.file.read(lambda connection: read(connection, MAX_ROW_BYTES)))
            return whole
        except sqlite3.Error as error:
            if is_locked(error):
                raise refusal_for(self.name, "read", error) from None
            return replace(row, fault=str(error))


def _one_transaction(connection: sqlite3.Connection) -> sqlite3.Connection:
    """For a `with` block. A rowid holds only within one transaction."""
    connection.execute("BEGIN")
    return connection


def _blob(connection: sqlite3.Connection, table: str, column: str, rowid: int, largest: int) -> bytes | None:
    """A query would hold two copies of it."""
    with connection.blobopen(table, column, rowid, readonly=True) as blob:
        return blob.read() if len(blob) <= largest else None


def _read_writes(connection: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> dict[int, list[WriteRow]]:
    """By the position of their checkpoint's key."""
    writes: dict[int, list[WriteRow]] = {}
    with _one_transaction(connection):
        # Sorted by rowid, and here, as SQLite's sorter would copy every blob.
        for rowid, position, *columns in sorted(connection.execute(sql, parameters)):
            write = WriteRow(*columns)
            if write.data == _READ_APART:
                write.data = _blob(connection, "writes", "value", rowid, MAX_ROW_BYTES)
            writes.setdefault(position, []).append(write)
    return writes


def _type_of(column: str) -> str:
    # The oldest layouts have no type, and hold JSON or, before that, pickles.
    return f"ifnull(t.type, CASE WHEN substr({column}, 1, 1) = x'80' THEN 'pickle' ELSE 'json' END)"


def _key_table(keys: Sequence[object]) -> str:
    return f"(VALUES {_key_marks(len(keys))}) k"


@functools.lru_cache(maxsize=16)
def _key_marks(count: int) -> str:
    return ", ".join(f"(?, ?, ?, {position})" for position in range(count))


def _marks(mark: str, items: Sequence[object]) -> str:
    return ", ".join([mark] * len(items))


def _flat(keys: Sequence[Key]) -> list[str]:
    return [part for key in keys for part in key]
