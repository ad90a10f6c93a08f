"""Reads a SQLite file without changing it, without leaving files beside it, and without blocking its writer."""

import itertools
import os
import sqlite3
import stat
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from explorer import system
from explorer.errors import CannotRead

T = TypeVar("T")
Stamp = tuple[int, ...]

_TRIES_WITHOUT_LOCKS = 3
_CACHE_KIB = 256  # most pages are read once, which is faster through buffers that stay in the processor's cache


class _PooledConnection(NamedTuple):
    connection: sqlite3.Connection
    stamp: Stamp


class ReadOnlyFile:
    def __init__(self, location: str) -> None:
        self.name = location
        self.path = Path(os.path.realpath(location))
        self._path = os.fspath(self.path)  # `stamp` runs twice for each query, and pathlib would double its time
        self.stamp()
        self._idle: list[_PooledConnection] = []

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` on a connection of its own. A file at rest is read without locks, so a writer causes a retry."""
        for tries in itertools.count():
            # A writer that opens the file for each request would otherwise restart a long read for ever.
            if tries >= _TRIES_WITHOUT_LOCKS and os.access(self.path.parent, os.W_OK):
                break
            pooled, is_new = self._take_connection()
            try:
                if is_new:  # not in `connect`: it reads the file's schema, which may fail like any query
                    set_cache(pooled.connection, _CACHE_KIB)
                result = _with_lenient_text(work, pooled.connection)
            except sqlite3.Error:
                if self.stamp() == pooled.stamp:
                    raise
            else:
                if self.stamp() == pooled.stamp:
                    return result
            finally:
                self._idle.append(pooled)
        self.close()
        with closing(self.connect(self.stamp()[:1])) as connection:
            return _with_lenient_text(work, connection)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self.read(lambda connection: connection.execute(sql, parameters).fetchall())

    def stamp(self) -> Stamp:
        """Changes whenever an open connection can no longer be trusted.

        While the file is in use, SQLite's locks keep readers right, and the stamp is the inode alone.
        """
        try:
            main = os.stat(self._path)  # noqa: PTH116
        except FileNotFoundError:
            raise CannotRead(f"{self.name} does not exist.") from None
        except OSError as error:
            raise CannotRead(f"{self.name} cannot be read: {error.strerror}.") from None
        if not stat.S_ISREG(main.st_mode):
            raise CannotRead(
                f"{self.name} is a {'folder' if stat.S_ISDIR(main.st_mode) else 'stream'}, not a checkpoint file."
            )
        has_wal = self._beside("-wal")
        if self._beside("-journal") or (has_wal and (self._beside("-shm") or os.access(self.path.parent, os.W_OK))):
            return (main.st_ino,)
        return (main.st_ino, main.st_size, main.st_mtime_ns, has_wal)

    def connect(self, stamp: Stamp) -> sqlite3.Connection:
        # At rest, `mode=ro` alone would create a -wal and a -shm file, or fail in a read-only folder.
        in_use, stranded_wal = len(stamp) == 1, len(stamp) > 1 and stamp[-1]
        options = "" if in_use else f"&vfs={system.VFS_WITHOUT_LOCKS}" if stranded_wal else "&immutable=1"
        connection = sqlite3.connect(
            f"{system.sqlite_uri(self.path)}?mode=ro{options}", uri=True, check_same_thread=False, isolation_level=None
        )
        connection.execute("PRAGMA writable_schema=ON")  # also makes SQLite read what is left of a truncated file
        if stranded_wal:
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the index of the -wal file in memory
        return connection

    def close(self) -> None:
        with suppress(IndexError):  # another thread may take the last one
            while True:
                self._idle.pop().connection.close()

    def _beside(self, suffix: str) -> bool:
        return os.access(self._path + suffix, os.F_OK)

    def _take_connection(self) -> tuple[_PooledConnection, bool]:
        """With whether it is new."""
        stamp = self.stamp()
        while True:
            try:
                pooled = self._idle.pop()
            except IndexError:
                return _PooledConnection(self.connect(stamp), stamp), True
            if pooled.stamp == stamp:
                return pooled, False
            pooled.connection.close()


def set_cache(connection: sqlite3.Connection, kib: int) -> None:
    connection.execute(f"PRAGMA cache_size = -{kib:d}")


def _with_lenient_text(work: Callable[[sqlite3.Connection], T], connection: sqlite3.Connection) -> T:
    """Decoding in Python is slower, so a connection switches to it only after meeting text that is not UTF-8."""
    try:
        return work(connection)
    except sqlite3.OperationalError as error:
        if not str(error).startswith("Could not decode"):
            raise
    connection.text_factory = lambda data: data.decode(errors="replace")
    return work(connection)
