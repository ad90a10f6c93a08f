"""Gives a file's free pages back to the disk, by rewriting it."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from explorer.storage.sqlite.file import ReadOnlyFile
from explorer.storage.sqlite.writing import close_last, connect_for_writing, empty_wal, refusing_errors

_STEPS_PER_TICK = 20_000


class SqliteVacuum:
    def __init__(self, file: ReadOnlyFile) -> None:
        self._file = file

    def used_bytes(self) -> int:
        pages, free, size = (
            self._file.query(f"PRAGMA {name}")[0][0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def scratch_folders(self) -> tuple[Path, Path]:
        """SQLite's folder for temporary files, and the file's own for its journal."""
        choices = (os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/usr/tmp", "/tmp")
        usable = (folder for folder in choices if folder and os.access(folder, os.W_OK | os.X_OK))
        return Path(next(usable, None) or tempfile.gettempdir()), self._file.path.parent

    def run(self, tick: Callable[[], object]) -> None:
        raised: list[BaseException] = []

        def should_stop() -> bool:
            try:
                tick()
            except BaseException as error:  # sqlite3 would swallow it
                raised.append(error)
            return bool(raised)

        connection = connect_for_writing(self._file)
        try:
            with refusing_errors(self._file.name):
                connection.set_progress_handler(should_stop, _STEPS_PER_TICK)
                connection.execute("VACUUM")
                empty_wal(connection)
        finally:
            close_last(connection, self._file)
            if raised:
                raise raised[0]
