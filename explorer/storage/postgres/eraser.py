"""Deletes from tables that an application is writing. It locks only the rows that go."""

from collections.abc import Sequence

import msgspec

from explorer.storage.parts import Part, Standing
from explorer.storage.postgres.rows import ID_AS_BYTES, versions_of
from explorer.storage.postgres.server import BY_INDEX, Cursor, Server
from explorer.storage.postgres.store import PostgresStore

_STANDINGS = f"""
SELECT k ->> 0, c.*, (
    SELECT count(*) FROM checkpoint_writes WHERE thread_id = k ->> 0 AND checkpoint_ns = '' AND checkpoint_id = k ->> 1
)
FROM jsonb_array_elements(%s::jsonb) k, LATERAL (
    SELECT max({ID_AS_BYTES}) FILTER (WHERE checkpoint_ns = ''), max({ID_AS_BYTES}), count(*)
    FROM checkpoints WHERE thread_id = k ->> 0
) c
"""
_DELETE = """
DELETE FROM {} USING jsonb_array_elements(%s::jsonb) k
WHERE thread_id = k ->> 0 AND checkpoint_ns = k ->> 1 AND checkpoint_id = k ->> 3
"""
# Whatever the plan says, a value stays while any checkpoint names it.
_DELETE_BLOBS = f"""
WITH doomed AS (SELECT k ->> 0 AS t, k ->> 1 AS ns, k ->> 3 AS c, k ->> 4 AS v FROM jsonb_array_elements(%s::jsonb) k)
DELETE FROM checkpoint_blobs USING (
    SELECT * FROM doomed
    EXCEPT SELECT thread_id, checkpoint_ns, key, value FROM checkpoints, {versions_of("checkpoint")}
    WHERE thread_id = ANY(ARRAY(SELECT DISTINCT t FROM doomed))
) d WHERE thread_id = d.t AND checkpoint_ns = d.ns AND channel = d.c AND version = d.v
"""


class PostgresEraser:
    def __init__(self, store: PostgresStore) -> None:
        self._server = Server(store.server.url, may_write=True)

    def erase(self, expected: Sequence[Standing], parts: Sequence[Part]) -> set[str]:
        def work(cursor: Cursor) -> set[str]:
            cursor.execute(BY_INDEX)
            now = set(cursor.execute(_STANDINGS, [_json(expected)]))
            moved = {standing.thread_id for standing in expected if standing not in now}
            going = [part for part in parts if part.thread_id not in moved]
            for table in ("checkpoints", "checkpoint_writes"):
                cursor.execute(_DELETE.format(table), [_json([part for part in going if part.kind != "blob"])])
            cursor.execute(_DELETE_BLOBS, [_json([part for part in going if part.kind == "blob"])])
            return moved

        return self._server.transact(work)

    def close(self) -> None:
        self._server.close()


def _json(rows: Sequence[object]) -> str:
    return msgspec.json.encode(rows).decode()
