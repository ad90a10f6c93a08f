"""The metadata of whole threads, without their checkpoints."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.layout import SMALL_BYTES, Layout
from explorer.storage.store import STEP_METADATA

_NEWEST, _OLDEST = 4, 2  # a login is often given to the first run alone


def read_metadata(
    file: ReadOnlyFile, layout: Layout, thread_ids: Sequence[str], thorough: bool
) -> list[tuple[str, bytes]]:
    """Unless `thorough`, only the newest and the oldest few of a thread's large rows are read."""
    text, paths = "CAST(metadata AS TEXT)", ", ".join(f"'$.{key}'" for key in STEP_METADATA)
    lasting = f"CAST(CASE WHEN json_valid({text}) THEN json_remove({text}, {paths}) ELSE metadata END AS BLOB)"
    # SQLite keeps the metadata behind the checkpoint, so reading that of a large row costs as much as the row.
    is_large = "FALSE" if thorough else f"length(checkpoint) > {SMALL_BYTES}"
    of_small_rows = (
        f"SELECT DISTINCT thread_id, CASE WHEN {is_large} THEN NULL ELSE {lasting} END,"
        f" CASE WHEN {is_large} THEN checkpoint_id END"
        f" FROM {layout.checkpoints} WHERE thread_id IN ({', '.join('?' * len(thread_ids))})"
    )
    of_one_row = f"SELECT thread_id, {lasting} FROM {layout.checkpoints} WHERE thread_id = ? AND checkpoint_id = ?"
    of_ids = f"SELECT checkpoint_id FROM {layout.checkpoints} WHERE thread_id = ?"
    try:
        rows = file.query(of_small_rows, thread_ids)
        found, large = [row[:2] for row in rows], dict[str, list[str]]()
        for checkpoint_id, thread_id in sorted((str(row[2]), row[0]) for row in rows if row[2]):
            large.setdefault(thread_id, []).append(checkpoint_id)
        for thread_id, ids in large.items():
            for checkpoint_id in {*ids[:_OLDEST], *ids[-_NEWEST:]}:
                found += file.query(of_one_row, [thread_id, checkpoint_id])
    except sqlite3.Error:  # a torn page must not hide the thread, nor the metadata of the threads around it
        if len(thread_ids) > 1:
            return [row for one in thread_ids for row in read_metadata(file, layout, [one], thorough)]
        found = []  # the rows that can still be shown may repeat a secret, so each is asked for its own
        with suppress(sqlite3.Error):
            for (checkpoint_id,) in file.query(of_ids, thread_ids):
                with suppress(sqlite3.Error):
                    found += file.query(of_one_row, [*thread_ids, checkpoint_id])
    return [(thread_id, metadata) for thread_id, metadata in found if metadata]
