"""The queries."""

import functools
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from explorer.errors import Refusal
from explorer.storage.batches import batches
from explorer.storage.sqlite.changes import SqliteChanges
from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import Layout, read_layout
from explorer.storage.store import MAX_ROW_BYTES, STATUS_CHANNELS, CheckpointRow, Key, ThreadKey, WriteRow

_INLINE_BYTES = 2**16  # a larger checkpoint is read by itself when its turn comes, which bounds a batch's memory
_SAME_KEY = "t.thread_id = k.column1 AND t.checkpoint_ns = k.column2 AND t.checkpoint_id = k.column3"
_STATUS_ONLY = f"t.channel IN {STATUS_CHANNELS}"


class SqliteStore:
    def __init__(self, location: str) -> None:
        self.name = location
        self.file = ReadOnlyFile(location)
        self.layout = read_layout(self.file)

    def thread_keys(self, thread_ids: Collection[str] | None = None) -> list[ThreadKey]:
        sql = (
            "SELECT thread_id, max(CASE checkpoint_ns WHEN '' THEN checkpoint_id END), max(checkpoint_id), count(*)"
            f" FROM {self.layout.checkpoints} {{}} GROUP BY thread_id"
        )
        if thread_ids is None:
            return list(map(ThreadKey._make, self._query(sql.format(""))))
        return [
            ThreadKey(*row)
            for batch in batches(list(thread_ids))
            for row in self._query(sql.format(f"WHERE thread_id IN ({_marks('?', batch)})"), batch)
        ]

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows([(key.thread_id, "", key.head_id) for key in threads if key.head_id], _STATUS_ONLY)

    def namespaces(self, thread_id: str) -> dict[str, int]:
        sql = f"SELECT checkpoint_ns, count(*) FROM {self.layout.checkpoints} WHERE thread_id = ? GROUP BY 1"
        return dict(self._query(sql, [thread_id]))

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        sql = f"SELECT checkpoint_id FROM {self.layout.checkpoints} WHERE thread_id = ? AND checkpoint_ns = ?"
        return [found for (found,) in self._query(f"{sql} ORDER BY 1 DESC", [thread_id, ns])]

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows([(thread_id, ns, checkpoint_id) for checkpoint_id in ids], _STATUS_ONLY)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        return next(self._rows([(thread_id, ns, checkpoint_id)], "TRUE"), None)

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for batch in batches(thread_ids):
            sql = (
                f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM (VALUES {_marks('(?, ?)', batch)}) k"
                f" CROSS JOIN {self.layout.checkpoints} ON thread_id = k.column2 ORDER BY k.column1, checkpoint_id"
            )
            yield from self._rows(
                self._query(sql, [part for pair in enumerate(batch) for part in pair]), _STATUS_ONLY, _STATUS_ONLY
            )

    def channel_writes(self, thread_id: str, ns: str, ids: Sequence[str], channel: str) -> dict[str, list[WriteRow]]:
        found: dict[str, list[WriteRow]] = {}
        for batch in batches(ids):
            sql = self._writes_sql(batch, "TRUE", "t.channel = ?")
            keys = [(thread_id, ns, checkpoint_id) for checkpoint_id in batch]
            writes = _by_position(self._query(sql, [*_flat(keys), channel]))
            found.update((batch[position], rows) for position, rows in writes.items())
        return found

    def watch(self) -> SqliteChanges:
        return SqliteChanges(self.file, self._refresh_layout)

    def close(self) -> None:
        self.file.close()

    def _refresh_layout(self) -> Layout:
        # A writer may have created the tables, or added a column, since the file was opened.
        self.layout = read_layout(self.file)
        return self.layout

    def _query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        try:
            return self.file.query(sql, parameters)
        except sqlite3.Error as error:
            raise Refusal(f"{self.name} cannot be read: {error}.") from None
        except UnicodeEncodeError:  # an argument that is not text can match nothing
            return []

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
            f" CASE WHEN length(t.checkpoint) <= {_INLINE_BYTES} THEN CAST(t.checkpoint AS BLOB) END,"
            f" CAST(t.metadata AS BLOB) FROM {_key_table(keys)} CROSS JOIN {self.layout.checkpoints} t ON {_SAME_KEY}"
        )

        def read(connection: sqlite3.Connection) -> list[CheckpointRow]:
            rows = {
                position: CheckpointRow(*keys[int(position)], parent_id, wire, data, metadata)
                for position, parent_id, wire, data, metadata in connection.execute(checkpoints_sql, parameters)
            }
            writes = _by_position(connection.execute(self._writes_sql(keys, with_data, included), parameters))
            for position in writes.keys() & rows.keys():
                rows[position].writes = writes[position]
            return list(rows.values())

        try:
            return self.file.read(read)
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise Refusal(f"{self.name} is locked by another program.") from None
            if len(keys) == 1:
                return [CheckpointRow(*keys[0], None, "", None, None, fault=str(error))]
        # One torn page must not hide the rows around it.
        return [row for key in keys for row in self._batch([key], with_data, included)]

    def _writes_sql(self, keys: Sequence[object], with_data: str, included: str) -> str:
        return (
            "SELECT t.rowid, k.column4, t.task_id, ifnull(t.task_path, ''), t.idx, t.channel,"
            f" {_type_of('t.value')}, CASE WHEN {with_data} AND ifnull(length(t.value), 0) <= {MAX_ROW_BYTES}"
            " THEN ifnull(CAST(t.value AS BLOB), x'') END"
            f" FROM {_key_table(keys)} CROSS JOIN {self.layout.writes} t ON {_SAME_KEY} WHERE {included}"
        )

    def _with_large_data(self, row: CheckpointRow) -> CheckpointRow:
        sql = (
            f"SELECT rowid, typeof(checkpoint) FROM {self.layout.checkpoints}"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
        )

        def read(connection: sqlite3.Connection) -> bytes | None:
            with connection:
                connection.execute("BEGIN")  # a rowid holds only within one transaction
                found = connection.execute(sql, (row.thread_id, row.ns, row.checkpoint_id)).fetchall()
                if not found or found[0][1] == "null":
                    return b""
                with connection.blobopen("checkpoints", "checkpoint", found[0][0], readonly=True) as blob:
                    return blob.read() if len(blob) <= MAX_ROW_BYTES else None

        try:
            # A copy, so that the batch does not keep every large blob alive.
            return replace(row, data=self.file.read(read))
        except sqlite3.Error as error:
            return replace(row, fault=str(error))


def _by_position(rows: Iterable[Any]) -> dict[int, list[WriteRow]]:
    writes: dict[int, list[WriteRow]] = {}
    for _, position, *write in sorted(rows):  # by rowid, and here, as SQLite's sorter would copy every blob
        writes.setdefault(position, []).append(WriteRow(*write))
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
