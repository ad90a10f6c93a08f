"""Opens a file, by its path or from the saver that uses it."""

import contextlib
import os
import sqlite3
from typing import Any

from explorer.errors import CannotRead
from explorer.storage.sqlite.store import SqliteStore

_FILES = "PRAGMA database_list"  # begins no transaction and takes no lock


def open_location(location: str) -> SqliteStore:
    return SqliteStore(location)


def open_saver(saver: Any) -> SqliteStore | None:
    """The saver's connection is asked for its path, and not used after that. None if it has no file."""
    try:
        if isinstance(saver.conn, sqlite3.Connection):
            with contextlib.closing(saver.conn.cursor()) as cursor:
                cursor.row_factory = None
                files = cursor.execute(_FILES).fetchall()
        elif hasattr(saver.conn, "execute_fetchall"):
            from explorer.storage.awaiting import wait_for

            files = wait_for(_files_of_aiosqlite(saver.conn))  # it works in its own thread, for any loop
        else:
            # Another copy of SQLite does not know of our descriptors, and would lose its locks when we close one.
            return None
    except (sqlite3.Error, ValueError) as error:
        raise CannotRead(
            f"The {type(saver).__name__}'s connection cannot be used: {str(error).rstrip('.')}."
            " Open the saver after its setup() and before it is closed, or give the file's path."
        ) from None
    path = os.fsdecode(files[0][2])
    return SqliteStore(path) if path else None


async def _files_of_aiosqlite(connection: Any) -> Any:
    async with connection.cursor() as cursor:
        cursor.row_factory = None
        await cursor.execute(_FILES)
        return await cursor.fetchall()
