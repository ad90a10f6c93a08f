"""Deletes from tables that an application is writing. It locks only the rows that go."""

from collections.abc import Sequence

import msgspec

from explorer.storage.maintenance import RowGroup, Skipped, ThreadVersion
from explorer.storage.postgres.rows import ID_AS_BYTES, versions_of
from explorer.storage.postgres.server import BY_INDEX, Cursor, Server

_VERSIONS = f"""
SELECT k ->> 0, c.*, (
    SELECT count(*) FROM checkpoint_writes WHERE thread_id = k ->> 0 AND checkpoint_ns = '' AND checkpoint_id = k ->> 1
)
FROM jsonb_array_elements(%s::jsonb) k, LATERAL (
    SELECT max({ID_AS_BYTES}) FILTER (WHERE checkpoint_ns = ''), max({ID_AS_BYTES}), count(*)
    FROM checkpoints WHERE thread_id = k ->> 0
) c
"""
_KEYS = "jsonb_array_elements(%s::jsonb) k"
_SAME_CHECKPOINT = "thread_id = k ->> 0 AND checkpoint_ns = k ->> 1 AND checkpoint_id = k ->> 3"
# Whatever the plan says, a value stays while any checkpoint names it.
_UNNAMED = f"""(
    WITH doomed AS (SELECT k ->> 0 AS t, k ->> 1 AS ns, k ->> 3 AS c, k ->> 4 AS v FROM {_KEYS})
    SELECT * FROM doomed
    EXCEPT SELECT thread_id, checkpoint_ns, key, value FROM checkpoints, {versions_of("checkpoint")}
    WHERE thread_id = ANY(ARRAY(SELECT DISTINCT t FROM doomed))
) d"""
_SAME_BLOB = "thread_id = d.t AND checkpoint_ns = d.ns AND channel = d.c AND version = d.v"


class PostgresDeleter:
    def __init__(self, url: str) -> None:
        self._server = Server(url, may_write=True)

    def delete(self, expected: Sequence[ThreadVersion], groups: Sequence[RowGroup]) -> Skipped:
        def work(cursor: Cursor) -> Skipped:
            cursor.execute(BY_INDEX)
            now = set(cursor.execute(_VERSIONS, [_json(expected)]))
            moved = {version.thread_id for version in expected if version not in now}
            protected: set[str] = set()
            cursor.execute("SAVEPOINT whole")
            going = [group for group in groups if group.thread_id not in moved]
            while survivors := _delete(cursor, [group for group in going if group.thread_id not in protected]):
                # A checkpoint that stays must keep its writes, so nothing of such a thread goes.
                cursor.execute("ROLLBACK TO whole")
                protected |= survivors
            return Skipped(moved, protected)

        return self._server.transact(work)

    def close(self) -> None:
        self._server.close()


def _delete(cursor: Cursor, groups: Sequence[RowGroup]) -> set[str]:
    """Returns the threads of the rows that are still there."""
    checkpoints, blobs = [p for p in groups if p.kind != "blob"], [p for p in groups if p.kind == "blob"]
    survivors: set[str] = set()
    for table, keys, match, going in (
        ("checkpoints", _KEYS, _SAME_CHECKPOINT, checkpoints),
        ("checkpoint_writes", _KEYS, _SAME_CHECKPOINT, checkpoints),
        ("checkpoint_blobs", _UNNAMED, _SAME_BLOB, blobs),
    ):
        if going:
            cursor.execute(f"DELETE FROM {table} USING {keys} WHERE {match}", [_json(going)])
            cursor.execute(f"SELECT DISTINCT thread_id FROM {table}, {keys} WHERE {match}", [_json(going)])
            survivors.update(thread_id for (thread_id,) in cursor)
    return survivors


def _json(rows: Sequence[object]) -> str:
    return msgspec.json.encode(rows).decode()
