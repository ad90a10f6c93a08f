"""Gives a file's free pages back to the disk, by rewriting it."""

import os
from collections.abc import Callable
from pathlib import Path

from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.writing import close_last, connect_for_writing, refusing_errors

_STEPS_PER_TICK = 20_000


def used_bytes(file: ReadOnlyFile) -> int:
    pages, free, size = (file.query(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


def scratch_folders(file: ReadOnlyFile) -> tuple[Path, Path]:
    """Each holds a copy of what stays: SQLite's folder for temporary files, and the file's own for its journal."""
    choices = (os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/usr/tmp", "/tmp")
    usable = (folder for folder in choices if folder and os.access(folder, os.W_OK | os.X_OK))
    return Path(next(usable, ".")), file.path.parent


def vacuum(file: ReadOnlyFile, tick: Callable[[], object]) -> None:
    """`tick` may raise to cancel, which leaves the file as it was."""
    raised: list[BaseException] = []

    def should_stop() -> bool:
        try:
            tick()
        except BaseException as error:  # sqlite3 would swallow it
            raised.append(error)
        return bool(raised)

    connection = connect_for_writing(file)
    try:
        with refusing_errors(file.name):
            connection.set_progress_handler(should_stop, _STEPS_PER_TICK)
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        close_last(connection, file)
        if raised:
            raise raised[0]
