"""Tells whether any process that could be the application has a SQLite file open for writing."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from explorer import system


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
    return system.lock_holder(path) not in (None, *readers)


def _is_worker(process: psutil.Process) -> bool:
    """Explorers keep off each other's threads by a lock of their own."""
    return any(Path(word).parts[-3:] == ("explorer", "worker", "launch.py") for word in process.cmdline())
