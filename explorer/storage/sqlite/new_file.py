"""Writes a new checkpoint file, which gets its name only once it is whole."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from explorer.errors import CannotWrite
from explorer.storage.sqlite.writing import refusing_errors
from explorer.storage.store import CheckpointRow

# The tables of langgraph-checkpoint-sqlite. A draft that fails is thrown away, so it needs no journal.
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE checkpoints (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    parent_checkpoint_id TEXT, type TEXT, checkpoint BLOB, metadata BLOB,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);
CREATE TABLE writes (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    task_id TEXT NOT NULL, task_path TEXT NOT NULL DEFAULT '', idx INTEGER NOT NULL,
    channel TEXT NOT NULL, type TEXT, value BLOB,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
);
"""


def refuse_if_taken(path: str) -> None:
    # SQLite would apply another file's journal to the new one.
    for name in (path, f"{path}-wal", f"{path}-journal"):
        if os.path.lexists(name):
            raise CannotWrite(f"{name} already exists, and is never overwritten. Choose another name.")


@contextlib.contextmanager
def draft_of(path: str) -> Iterator[Path]:
    """An empty file, readable by its owner alone, that becomes `path` if the block ends well."""
    refuse_if_taken(path)
    with _refusing_os_errors(path):
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=Path(path).parent)
    with scratch:
        draft = Path(scratch.name, "draft")
        draft.touch(0o600)
        yield draft
        with _refusing_os_errors(path):
            os.link(draft, path)  # unlike a rename, it fails if the name was taken meanwhile


def write_rows(path: str, rows: Iterable[CheckpointRow]) -> None:
    """Stores whole rows as they are, with their writes in the order given. One without `data` has only writes."""
    with draft_of(path) as draft, refusing_errors(path), contextlib.closing(sqlite3.connect(draft)) as connection:
        connection.executescript(_SCHEMA)
        for row in rows:
            key = row.thread_id, row.ns, row.checkpoint_id
            if row.data is not None:
                connection.execute(
                    "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*key, row.parent_id, row.type, row.data, row.metadata),
                )
            connection.executemany(
                "INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((*key, w.task_id, w.task_path, w.idx, w.channel, w.type, w.data) for w in row.writes),
            )
        connection.commit()


@contextlib.contextmanager
def _refusing_os_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"{path} cannot be created: {error.strerror}.") from None
