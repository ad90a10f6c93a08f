"""Reads large rows through a memory map, which saves a system call for each page."""

import sqlite3
from collections.abc import Callable
from typing import TypeVar

from explorer.storage.sqlite.file import ReadOnlyFile, Stamp

T = TypeVar("T")

_ROWS_PER_MAP = 16


class MappedFile(ReadOnlyFile):
    """Each `read` is for one row. A page counts as the process's memory while it is mapped, so no map lasts long."""

    _rows = 0

    def connect(self, stamp: Stamp) -> sqlite3.Connection:
        connection = super().connect(stamp)
        connection.execute(f"PRAGMA mmap_size = {2**40}")  # SQLite lowers it to its own limit
        return connection

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        self._rows += 1
        if self._rows % _ROWS_PER_MAP == 0:
            self.close()
        return super().read(work)
