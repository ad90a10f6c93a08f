"""Erases whole threads from tables that an application is writing. It locks only the rows that go."""

from collections.abc import Sequence

from explorer.storage.maintenance import Skipped, ThreadRows
from explorer.storage.postgres.layout import Layout
from explorer.storage.postgres.rows import ID_AS_BYTES
from explorer.storage.postgres.server import BY_INDEX, Cursor, Server

_TABLES = ("checkpoints", "checkpoint_writes", "checkpoint_blobs")


class PostgresEraser:
    def __init__(self, reader: Server, layout: Layout) -> None:
        self._reader, self._layout = reader, layout
        self._writer = Server(reader.url, may_write=True)

    def count(self, thread_ids: Sequence[str]) -> list[ThreadRows]:
        return self._reader.transact(lambda cursor: self._count(cursor, thread_ids))

    def erase(self, expected: Sequence[ThreadRows]) -> Skipped:
        def work(cursor: Cursor) -> Skipped:
            now = self._count(cursor, [thread.thread_id for thread in expected])
            moved = {thread.thread_id for thread in set(now).difference(expected)}
            going = {thread.thread_id for thread in now} - moved
            protected: set[str] = set()
            cursor.execute("SAVEPOINT whole")
            while True:
                for table in _TABLES:
                    cursor.execute(f"DELETE FROM {table} WHERE thread_id = ANY(%s)", [list(going - protected)])
                if not (left := self._count(cursor, list(going - protected))):
                    return Skipped(moved, protected)
                cursor.execute("ROLLBACK TO whole")  # row-level security kept some rows
                protected.update(thread.thread_id for thread in left)

        return self._writer.transact(work)

    def empty_log(self) -> bool:
        return False

    def close(self) -> None:
        self._writer.close()

    def _count(self, cursor: Cursor, thread_ids: Sequence[str]) -> list[ThreadRows]:
        chosen = "WHERE thread_id = ANY(%(ids)s)"
        sql = f"""
        SELECT thread_id, count(id), count(*) - count(id), coalesce(sum(size), 0), coalesce(max(id), '') FROM (
            SELECT thread_id, {ID_AS_BYTES} AS id, pg_column_size(checkpoint) + pg_column_size(metadata) AS size
            FROM {self._layout.checkpoints} c {chosen}
            UNION ALL SELECT thread_id, NULL, pg_column_size(blob) FROM checkpoint_writes {chosen}
            UNION ALL SELECT thread_id, NULL, pg_column_size(blob) FROM checkpoint_blobs {chosen}
        ) found GROUP BY thread_id
        """
        return list(map(ThreadRows._make, cursor.execute(BY_INDEX).execute(sql, {"ids": list(thread_ids)})))
