"""Notices which files the code in this process reads and writes."""

import os
import sys
from collections.abc import Callable
from typing import Any

from . import sources

_NO_FILES = ("/proc/", "/sys/", "/dev/")


class FileUse:
    def __init__(self) -> None:
        self.listener: Callable[[str, bool], None] = lambda path, is_written: None
        """Called just before a file is opened."""
        sources.on_load.append(lambda path: self.note(path, False))
        sys.addaudithook(self._audit)

    def note(self, path: Any, is_written: bool) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            return
        try:
            name = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
        except OSError:  # the current folder is gone, which the caller is about to learn
            return
        if "__pycache__" not in name and not name.startswith(_NO_FILES):
            self.listener(name, is_written)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self.note(arguments[0], bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event == "os.rename":
            self.note(arguments[0], True)
            self.note(arguments[1], True)
        elif event == "os.remove":
            self.note(arguments[0], True)
