"""SQLite's errors as causes and remedies."""

import sqlite3
from typing import Literal

from explorer.errors import CannotRead, CannotWrite, Refusal
from explorer.worker.conventions import DISK_FULL, LOCKED

_CAUSES = {
    sqlite3.SQLITE_BUSY: LOCKED,
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: "the disk reported an error. It may be full, over a quota or failing",
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_CANTOPEN: "it, or a file beside it, cannot be opened. Check the rights and the room in its folder",
}


def is_locked(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def refusal_for(name: str, verb: Literal["read", "written"], error: sqlite3.Error) -> Refusal:
    kind = CannotRead if verb == "read" else CannotWrite
    return kind(f"{name} cannot be {verb}: {_CAUSES.get(_code(error), error)}.")


def _code(error: sqlite3.Error) -> int:
    """An extended code has the plain one in its lowest byte. An error from Python's own side has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
