"""Adds whole threads to the tables of langgraph-checkpoint-postgres. It only inserts, so it overwrites nothing."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import psycopg

from explorer.errors import CannotWrite, Unsupported
from explorer.storage.batches import BATCH, pages, weighed_batches
from explorer.storage.postgres.server import Cursor, Server
from explorer.storage.postgres.store import PostgresStore
from explorer.storage.store import Capability, CheckpointRow, ThreadKey

_BYTES_AT_ONCE = 2**22
_PLACE = "thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT ''"
# The saver's own `setup()` accepts these tables, and adds its indexes and its list of migrations.
_TABLES = {
    "checkpoints": "checkpoint_id TEXT NOT NULL, parent_checkpoint_id TEXT, type TEXT, checkpoint JSONB NOT NULL,"
    " metadata JSONB NOT NULL DEFAULT '{}', PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)",
    "checkpoint_blobs": "channel TEXT NOT NULL, version TEXT NOT NULL, type TEXT NOT NULL, blob BYTEA,"
    " PRIMARY KEY (thread_id, checkpoint_ns, channel, version)",
    "checkpoint_writes": "checkpoint_id TEXT NOT NULL, task_id TEXT NOT NULL, idx INTEGER NOT NULL,"
    " channel TEXT NOT NULL, type TEXT, blob BYTEA NOT NULL, task_path TEXT NOT NULL DEFAULT '',"
    " PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)",
}
_ANY_ROW = " OR ".join(f"EXISTS (SELECT FROM {table} WHERE thread_id = k.id)" for table in _TABLES)
_TAKEN = f"""
SELECT k.id, EXISTS (SELECT FROM checkpoints WHERE thread_id = k.id AND checkpoint_id = k.latest)
FROM unnest(%(ids)s::text[], %(latest)s::text[]) k(id, latest) WHERE {_ANY_ROW}
"""


class SplitRow(NamedTuple):
    row: CheckpointRow
    """Its `data` and `metadata` are JSON. Without `data`, only its writes are stored."""
    blobs: list[tuple[str, str, str, bytes]]
    """The channel, version, type and bytes of each value that no earlier row has brought."""

    @property
    def size(self) -> int:
        parts = (self.row.data, *(blob[3] for blob in self.blobs), *(write.data for write in self.row.writes))
        return sum(len(part or b"") for part in parts)


class PostgresImporter:
    def __init__(self, url: str) -> None:
        """It only reads, and refuses tables of any other layout."""
        self._server = Server(url, may_write=True)
        self.name = self._server.name
        with closing(self._server):
            sql = "SELECT FROM pg_tables WHERE tablename = ANY(%(names)s)"
            self.lacks_tables = not self._server.query(sql, {"names": list(_TABLES)})
        self._has_task_path = True
        if not self.lacks_tables:
            with closing(PostgresStore(url)) as store:
                if Capability.PRUNE not in store.capabilities:
                    raise Unsupported(
                        f"{self.name} cannot take threads: its tables are the shallow saver's or a server's own."
                        " Export to a database that PostgresSaver uses, or to an empty one."
                    )
                self._has_task_path = store.layout.task_path == "w.task_path"

    def taken(self, keys: Sequence[ThreadKey]) -> dict[str, bool]:
        """The ids that have rows here, and whether the thread's newest checkpoint is among them."""
        storable = pages((key for key in keys if "\0" not in key.thread_id and not self.lacks_tables), BATCH)
        parameters = ({"ids": [k.thread_id for k in b], "latest": [k.latest_id for k in b]} for b in storable)
        return dict(row for each in parameters for row in self._server.look_up(_TAKEN, each))

    def create_tables(self) -> None:
        sql = ";".join(f"CREATE TABLE IF NOT EXISTS {name} ({_PLACE}, {rest})" for name, rest in _TABLES.items())
        if self.lacks_tables:
            self._server.transact(lambda cursor: self._create(cursor, sql))
            self.lacks_tables = False

    def add(self, key: ThreadKey, rows: Iterable[SplitRow]) -> bool:
        """One transaction. False if the id is taken, and `Unsupported` for a thread that Postgres cannot hold."""

        def work(cursor: Cursor) -> bool:
            try:
                if cursor.execute(_TAKEN, {"ids": [key.thread_id], "latest": [key.latest_id]}).fetchall():
                    return False
                for batch in weighed_batches(rows, lambda split: split.size, _BYTES_AT_ONCE):
                    self._insert(cursor, batch)
            except psycopg.errors.UniqueViolation:  # the failed transaction stores nothing
                return False
            except (psycopg.DataError, UnicodeError) as error:
                cause = str(error).partition("\n")[0]
                raise Unsupported(f"Postgres cannot hold an id, a key or the metadata of it: {cause}.") from None
            except psycopg.errors.InsufficientPrivilege:
                raise CannotWrite(f"{self.name}: the role needs SELECT and INSERT on {', '.join(_TABLES)}.") from None
            return True

        return self._server.transact(work)

    def close(self) -> None:
        self._server.close()

    def _create(self, cursor: Cursor, sql: str) -> None:
        try:
            cursor.execute(sql, binary=False)
        except psycopg.errors.InsufficientPrivilege:
            raise CannotWrite(
                f"{self.name} has no checkpoint tables, and this role cannot create them."
                " Let the application call its saver's setup() first."
            ) from None

    def _insert(self, cursor: Cursor, batch: list[SplitRow]) -> None:
        cursor.executemany(
            "INSERT INTO checkpoint_blobs (thread_id, checkpoint_ns, channel, version, type, blob)"
            " VALUES (%s, %s, %s, %s, %s, %s)",
            [(row.thread_id, row.ns, *blob) for row, blobs in batch for blob in blobs],
        )
        cursor.executemany(
            "INSERT INTO checkpoints"
            " (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, checkpoint, metadata)"
            " VALUES (%s, %s, %s, %s, %s::jsonb, %s::jsonb)",
            [
                (r.thread_id, r.ns, r.checkpoint_id, r.parent_id, r.data.decode(), (r.metadata or b"{}").decode())
                for r, _ in batch
                if r.data
            ],
        )
        columns = ["thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel", "type", "blob"]
        columns += ["task_path"] if self._has_task_path else []
        writes = (
            (row.thread_id, row.ns, row.checkpoint_id, w.task_id, w.idx, w.channel, w.type, w.data, w.task_path)
            for row, _ in batch
            for w in row.writes
        )
        # One command for each, since that is how Postgres remembers the order of writing.
        cursor.executemany(
            f"INSERT INTO checkpoint_writes ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})",
            [write[: len(columns)] for write in writes],
        )
