"""The metadata of whole threads, without their checkpoints."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

from explorer.storage.batches import batches
from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.store import Store

if TYPE_CHECKING:
    from explorer.storage.postgres.store import PostgresStore

# SQLite keeps the metadata behind the checkpoint, so reading that of a large row costs as much as the row.
_LARGE_BYTES = 65536
_LARGE_ROWS = 4
_OF_ONE_STEP = ("step", "source", "parents", "writes", "counters_since_delta_snapshot")


def run_metadata(store: Store, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
    """Each thread's distinct metadata as JSON, in all namespaces, less the keys that change from step to step.

    Unless `thorough`, only the newest few of a thread's large SQLite rows are read.
    """
    for batch in batches(thread_ids):
        if isinstance(store, SqliteStore):
            yield from _of_sqlite(store, batch, thorough)
        else:
            yield from _of_postgres(cast("PostgresStore", store), batch)


def _of_postgres(store: "PostgresStore", thread_ids: Sequence[str]) -> list[tuple[str, bytes]]:
    sql = (
        "SELECT DISTINCT thread_id, convert_to((metadata - %(keys)s::text[])::text, 'UTF8')"
        f" FROM {store.layout.checkpoints} c WHERE thread_id = ANY(%(ids)s) AND jsonb_typeof(metadata) = 'object'"
    )
    return store.server.look_up(sql, {"ids": list(thread_ids), "keys": list(_OF_ONE_STEP)})


def _of_sqlite(store: SqliteStore, thread_ids: Sequence[str], thorough: bool) -> list[tuple[str, bytes]]:
    text, paths = "CAST(metadata AS TEXT)", ", ".join(f"'$.{key}'" for key in _OF_ONE_STEP)
    lasting = f"CAST(CASE WHEN json_valid({text}) THEN json_remove({text}, {paths}) ELSE metadata END AS BLOB)"
    is_large = "FALSE" if thorough else f"length(checkpoint) > {_LARGE_BYTES}"
    of_small_rows = (
        f"SELECT DISTINCT thread_id, CASE WHEN {is_large} THEN NULL ELSE {lasting} END,"
        f" CASE WHEN {is_large} THEN checkpoint_id END"
        f" FROM {store.layout.checkpoints} WHERE thread_id IN ({', '.join('?' * len(thread_ids))})"
    )
    of_one_row = (
        f"SELECT thread_id, {lasting} FROM {store.layout.checkpoints} WHERE thread_id = ? AND checkpoint_id = ?"
    )
    try:
        rows = store.file.query(of_small_rows, thread_ids)
        found, taken = [row[:2] for row in rows], Counter[str]()
        for checkpoint_id, thread_id in sorted(((str(row[2]), row[0]) for row in rows if row[2]), reverse=True):
            taken[thread_id] += 1
            if taken[thread_id] <= _LARGE_ROWS:
                found += store.file.query(of_one_row, [thread_id, checkpoint_id])
    except sqlite3.Error:  # a torn page must not hide the thread, nor the metadata of the threads around it
        return [row for one in thread_ids if len(thread_ids) > 1 for row in _of_sqlite(store, [one], thorough)]
    return [(thread_id, metadata) for thread_id, metadata in found if metadata]
