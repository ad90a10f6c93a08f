"""Keeps the folder's files in memory, and reads one again when the server has replaced it."""

import threading
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from explorer.errors import CannotRead
from explorer.storage.devserver.rows import Tables
from explorer.worker.dev_folder import files
from explorer.worker.dev_folder.unpickling import Unreadable

K = TypeVar("K")
V = TypeVar("V")

_OF_ROWS: list[files.File[Any, Any]] = [files.CHECKPOINTS, files.WRITES, files.BLOBS]
_OF_ROWS += [files.TRANSCRIPT_FORKS, files.TRANSCRIPT_ENTRIES]
_REMEDY = "A server that still runs saves it anew when you stop it with Ctrl-C. Otherwise restore a copy of the folder."


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._read: dict[str, tuple[object, Any]] = defaultdict(lambda: (False, None))

    def stamp(self, file: files.File[Any, Any]) -> tuple[float, int, int] | None:
        """When it was saved, then what else tells one version from the next. None if it is not there."""
        try:
            status = (self.path / file.name).stat()
        except OSError:
            return None
        return status.st_mtime, status.st_ino, status.st_size

    def table(self, file: files.File[K, V]) -> dict[K, V]:
        with self._lock:
            if (stamp := self.stamp(file)) != self._read[file.name][0]:
                try:
                    self._read[file.name] = stamp, file.read(self.path)
                except Unreadable as error:
                    self._read[file.name] = stamp, error  # so that each poll does not read it again
            found: dict[K, V] | Unreadable = self._read[file.name][1]
        if isinstance(found, Unreadable):
            raise CannotRead(f"{found} {_REMEDY}")
        return found

    def tables(self) -> Tables:
        """The same object for as long as no file changes."""
        with self._lock:
            if (stamps := list(map(self.stamp, _OF_ROWS))) != self._read[""][0]:
                parts: list[Any] = [self.table(file) for file in _OF_ROWS]
                self._read[""] = stamps, Tables(*parts)
            tables: Tables = self._read[""][1]
        return tables


_open: WeakValueDictionary[Path, Folder] = WeakValueDictionary()


def folder_at(path: Path) -> Folder:
    """An action opens its database again, and a file can only be read whole, so stores share what was read."""
    return _open.setdefault(path, Folder(path))
