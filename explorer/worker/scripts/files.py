"""Keeps a script from deleting or emptying a checkpoint file as it loads, and from leaving -wal files beside one."""

import os
import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

from .. import compat
from .user_code import user_code

_TABLES = ("checkpoints", "writes")
_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE, sqlite3.SQLITE_DROP_TABLE)


class Connection(sqlite3.Connection):
    path: Path | None = None
    """None for a database in memory."""


_to_close: WeakSet[Connection] = WeakSet()
_connect = sqlite3.connect
acted_on: set[Path] = set()
"""The checkpoint files of this worker's actions."""


def guard() -> None:
    compat.wrap(sqlite3, "connect", lambda _: _connect_guarded)
    for name in ("remove", "unlink"):
        compat.wrap(os, name, lambda delete: _sparing(delete, _is_langgraphs))
    compat.wrap(shutil, "rmtree", lambda delete: _sparing(delete, _holds_our_database))


def _holds_our_database(folder: Path) -> bool:
    return any(file.is_relative_to(folder) for file in acted_on)


def close_connections() -> None:
    """The last connection to close takes its -wal and -shm files with it. A killed one leaves them."""
    for connection in list(_to_close):
        with suppress(sqlite3.Error):
            sqlite3.Connection.close(connection)


def _connect_guarded(database: Any, *arguments: Any, **options: Any) -> Any:
    if not user_code.is_loading or arguments or "factory" in options:
        return _connect(database, *arguments, **options)
    connection = _connect(database, **{**options, "check_same_thread": False}, factory=Connection)
    name = os.fsdecode(database)
    if options.get("uri") and name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(urlsplit(name).path)
    if name not in ("", ":memory:"):
        connection.path = Path(name).resolve()
        connection.set_authorizer(_authorize)
        if not Path(f"{connection.path}-wal").exists():
            _to_close.add(connection)
    return connection


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    return (
        sqlite3.SQLITE_DENY if user_code.is_loading and action in _CHANGES and table in _TABLES else sqlite3.SQLITE_OK
    )


def _sparing(delete: Callable[..., None], is_kept: Callable[[Path], bool]) -> Any:
    def spare(path: Any, *arguments: Any, **options: Any) -> None:
        if user_code.is_loading and options.get("dir_fd") is None and is_kept(Path(os.fsdecode(path)).resolve()):
            user_code.note(f"Your code deletes {os.fsdecode(path)} as it loads. That was left out.")
        else:
            delete(path, *arguments, **options)

    return spare


def _is_langgraphs(path: Path) -> bool:
    """Whether it is a file of checkpoints or a Store's. A script may well remake a database of its own."""
    path = Path(re.sub(r"-(wal|shm|journal)$", "", str(path)))
    if path in acted_on:
        return True
    options = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with suppress(sqlite3.Error):
        if path.is_file():
            with closing(_connect(f"{path.as_uri()}?{options}", uri=True)) as connection:
                tables = "SELECT 1 FROM sqlite_master WHERE name IN ('checkpoints', 'store_migrations')"
                return bool(connection.execute(tables).fetchall())
    return False
