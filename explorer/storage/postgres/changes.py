"""Notices what other processes write, with no trigger and no right but SELECT.

While no transaction ends, a poll reads no table. After one, a row's `xmin` tells whether it is new, but has no index.
So each poll looks where changes are likely, and a sweep of the whole tables, as rare as it is costly, finds the rest.
"""

import time
from collections.abc import Callable, Collection

from explorer.storage.postgres.layout import Layout
from explorer.storage.postgres.rows import ID_AS_BYTES
from explorer.storage.postgres.server import BY_INDEX, Cursor, Server

SWEPT_EACH_TIME = 10_000  # checkpoints
_REST_PER_SWEEP = 50  # larger tables are left alone for this many times as long as their sweep took
_RECENT_SECONDS = 600
_FOLLOWED = 2000  # of the recent checkpoints, the newest so many are watched for writes
_UUID_EPOCH_SECONDS = 12_219_292_800

_NOW = "SELECT txid_current_snapshot()::text"
_IS_NEW = "(age({0}.xmin) BETWEEN 0 AND (SELECT age(%(next)s::text::xid)) OR {0}.xmin = ANY(%(running)s::text::xid[]))"
_NEW_CHECKPOINT, _NEW_WRITE = _IS_NEW.format("c"), _IS_NEW.format("w")


class PostgresChanges:
    def __init__(self, server: Server, layout: Layout, open_thread: Callable[[], str | None]) -> None:
        self._server, self._layout, self._open_thread = server, layout, open_thread
        started = time.monotonic()
        [(snapshot, count)] = server.query(f"{_NOW}, count(*) FROM checkpoints")
        self._polled: str = snapshot
        self._swept: str = snapshot
        self._count: int = count
        self._next_sweep = _after_a_rest(started)

    def poll(self) -> Collection[str] | None:
        return self._server.transact(self._poll)

    def _poll(self, cursor: Cursor) -> Collection[str] | None:
        [(now,)] = cursor.execute(_NOW)
        if now == self._swept:
            return ()
        if self._count <= SWEPT_EACH_TIME or time.monotonic() >= self._next_sweep:
            changed = self._sweep(cursor)
            self._swept = now
        else:
            changed = set() if now == self._polled else self._likely(cursor)
        self._polled = now
        return changed

    def _likely(self, cursor: Cursor) -> set[str]:
        """Recent checkpoints, which an index finds as an id begins with its time, their writes, and the open thread."""
        sql = f"""
        WITH recent AS (
            SELECT xmin, thread_id, checkpoint_ns, checkpoint_id FROM {self._layout.checkpoints} c
            WHERE checkpoint_id >= %(recent)s
        )
        SELECT thread_id FROM recent c WHERE {_NEW_CHECKPOINT}
        UNION SELECT thread_id FROM (SELECT * FROM recent ORDER BY {ID_AS_BYTES} DESC LIMIT {_FOLLOWED}) c
        WHERE EXISTS (
            SELECT FROM checkpoint_writes w WHERE {_NEW_WRITE}
            AND (w.thread_id, w.checkpoint_ns, w.checkpoint_id) = (c.thread_id, c.checkpoint_ns, c.checkpoint_id)
            OFFSET 0
        )
        UNION SELECT thread_id FROM checkpoints c WHERE thread_id = %(open)s AND {_NEW_CHECKPOINT}
        UNION SELECT thread_id FROM checkpoint_writes w WHERE thread_id = %(open)s AND {_NEW_WRITE}
        """
        ticks = int(time.time() - _RECENT_SECONDS + _UUID_EPOCH_SECONDS) * 10**7
        recent = f"{ticks >> 28:08x}-0000-0000-0000-000000000000"
        parameters = _since(self._polled) | {"recent": recent, "open": self._open_thread()}
        cursor.execute(BY_INDEX)
        return {thread_id for (thread_id,) in cursor.execute(sql, parameters)}

    def _sweep(self, cursor: Cursor) -> set[str] | None:
        sql = f"""
        SELECT count(*), array_agg(thread_id) FILTER (WHERE {_NEW_CHECKPOINT}),
            ARRAY(SELECT DISTINCT thread_id FROM checkpoint_writes w WHERE {_NEW_WRITE})
        FROM checkpoints c
        """
        started = time.monotonic()
        [(count, added, written)] = cursor.execute(sql, _since(self._swept))
        added, before = added or [], self._count
        self._count, self._next_sweep = count, _after_a_rest(started)
        # Deleted rows leave no trace but the count. The shallow saver's new rows replace older ones.
        is_explained = count >= before if self._layout.is_shallow else count == before + len(added)
        return {*added, *written} if is_explained else None


def _after_a_rest(started: float) -> float:
    return started + (time.monotonic() - started) * _REST_PER_SWEEP


def _since(snapshot: str) -> dict[str, str | None]:
    """The transactions that a snapshot did not see, in the 32 bits that a row has for them."""
    _, following, running = snapshot.split(":")
    short = [str(int(number) % 2**32) for number in (following, *filter(None, running.split(",")))]
    return {"next": short[0], "running": f"{{{','.join(short[1:])}}}"}
