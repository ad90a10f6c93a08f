"""Tells whether any process that could be the application has a SQLite file open for writing."""

import fcntl
import functools
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

# `struct flock`, with the position of its type and of its pid.
_FLOCK, _TYPE, _PID = ("hhqqi", 0, 4) if sys.platform == "linux" else ("qqihh", 3, 2)


def has_other_writer(location: str) -> bool:
    path = os.path.realpath(location)
    readers = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if modes := {getattr(file, "mode", None) for file in process.open_files() if file.path == path}:
                # macOS does not tell the mode.
                only_reads = modes == {"r"} or (modes == {None} and process.pid == os.getpid())
                if not (only_reads or _is_worker(process)):
                    return True
                readers.add(process.pid)
    # Another user's process, or one in another container, shows only by the lock that SQLite holds for it.
    return _lock_holder(path) not in (None, *readers)


def _is_worker(process: psutil.Process) -> bool:
    """Explorers keep off each other's threads by a lock of their own."""
    return any(Path(word).parts[-3:] == ("explorer", "worker", "launch.py") for word in process.cmdline())


def _lock_holder(path: str) -> int | None:
    asked = [0] * 5
    asked[_TYPE] = fcntl.F_WRLCK
    descriptor = _kept_open(path, Path(path).stat().st_ino)
    lock = struct.unpack(_FLOCK, fcntl.fcntl(descriptor, fcntl.F_GETLK, struct.pack(_FLOCK, *asked)))
    return None if lock[_TYPE] == fcntl.F_UNLCK else int(lock[_PID])


@functools.cache
def _kept_open(path: str, inode: int) -> int:
    """Closing any descriptor of a file would release the locks that SQLite holds on it for this process."""
    return os.open(path, os.O_RDONLY)
