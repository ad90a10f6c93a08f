"""Finds the threads of a project's folder, for a user who names no database."""

import os
from contextlib import closing, suppress
from pathlib import Path

from explorer.errors import Refusal
from explorer.storage.sqlite.store import SqliteStore
from explorer.worker.dev_folder.files import FOLDER

_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def find_locations(folder: Path) -> list[str]:
    """The folder of `langgraph dev`, then the checkpoint files."""
    return [*([str(folder / FOLDER)] if (folder / FOLDER).is_dir() else []), *checkpoint_files(folder)]


def checkpoint_files(folder: Path) -> list[str]:
    """In the folder and one level below it, the last written first."""
    paths = _entries(folder)
    paths += [inner for path in paths if not path.name.startswith(".") for inner in _entries(path)]
    found = [path for path in paths if path.suffix.lower() in _SUFFIXES and _has_checkpoints(path)]
    return list(map(str, sorted(found, key=os.path.getmtime, reverse=True)))


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _has_checkpoints(path: Path) -> bool:
    with suppress(Refusal), closing(SqliteStore(str(path))) as store:
        return bool(store.file.query("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'"))
    return False
