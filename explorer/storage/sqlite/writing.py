"""A connection that may change an existing file."""

import contextlib
import sqlite3
from collections.abc import Iterator

from explorer import system
from explorer.storage.sqlite.failures import refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile

_WAIT_SECONDS = 30


@contextlib.contextmanager
def refusing_errors(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise refusal_for(name, "written", error) from None


def connect_for_writing(file: ReadOnlyFile) -> sqlite3.Connection:
    with refusing_errors(file.name):
        return sqlite3.connect(
            f"{system.sqlite_uri(file.path)}?mode=rw", uri=True, timeout=_WAIT_SECONDS, isolation_level=None
        )


def close_last(connection: sqlite3.Connection, file: ReadOnlyFile) -> None:
    """The last connection to close tidies the -wal file away, but only if it can write."""
    file.close()
    connection.close()


def empty_wal(connection: sqlite3.Connection) -> bool:
    """Whether no reader stood in the way. Writers are blocked while it waits for one, so it waits only briefly."""
    connection.execute("PRAGMA busy_timeout = 1000")
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
