"""Maps each layout of the tables onto today's column names, so that every query is written once."""

import sqlite3
from typing import NamedTuple

from explorer.errors import CannotRead
from explorer.storage.items import COLUMNS
from explorer.storage.sqlite.failures import refusal_for
from explorer.storage.sqlite.file import ReadOnlyFile

SMALL_BYTES = 65536
"""A larger blob is read by itself, which bounds the memory of a batch."""

CHECKPOINT_BYTES = "ifnull(length(checkpoint), 0) + ifnull(length(metadata), 0)"

# For each of today's columns: older names, then the expression that stands in where a layout has none.
_KEY = {"thread_id": (), "checkpoint_ns": ("''",), "checkpoint_id": ("thread_ts",)}
_CHECKPOINTS = _KEY | {
    "parent_checkpoint_id": ("parent_ts",),
    "type": ("NULL",),
    "checkpoint": (),
    "metadata": ("NULL",),
}
_WRITES = _KEY | {"task_id": (), "task_path": ("''",), "idx": (), "channel": (), "type": ("NULL",), "value": ()}
_STAND_INS = ("''", "NULL")
# SQLite lets any column hold any type. The key stays as it is, because a cast would hide it from the index.
_CASTS = {
    "parent_checkpoint_id": "CAST({} AS TEXT)",
    "type": "CAST({} AS TEXT)",
    "idx": "ifnull(CAST({} AS INTEGER), 0)",
    **dict.fromkeys(("task_id", "task_path", "channel"), "ifnull(CAST({} AS TEXT), '')"),
}


class Layout(NamedTuple):
    """Two subqueries, each with today's columns and `rowid`. SQLite flattens them, so the indexes still serve."""

    checkpoints: str
    writes: str


def read_layout(file: ReadOnlyFile) -> Layout:
    try:
        checkpoints, writes = _columns(file, "checkpoints"), _columns(file, "writes")
        is_store_only = not checkpoints and COLUMNS.issubset(_columns(file, "store"))
        tables = [name for (name,) in file.query("SELECT name FROM sqlite_master WHERE type = 'table' LIMIT 6")]
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_NOTADB":
            raise CannotRead(f"{file.name} is not a SQLite database.") from None
        raise refusal_for(file.name, "read", error) from None
    checkpoints_view = _view("checkpoints", checkpoints, _CHECKPOINTS)
    if tables and not checkpoints_view and not is_store_only:
        cause = (
            f"its checkpoints table has the columns {', '.join(checkpoints)}"
            if checkpoints
            else f"it has no checkpoints table, only {', '.join(tables)}"
        )
        raise CannotRead(f"{file.name} is not a LangGraph checkpoint file: {cause}.")
    # A saver creates its tables on first use, and the oldest had no writes table.
    return Layout(checkpoints_view or _no_rows(_CHECKPOINTS), _view("writes", writes, _WRITES) or _no_rows(_WRITES))


def _columns(file: ReadOnlyFile, table: str) -> list[str]:
    sql = "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name = ?"
    return [name for (name,) in file.query(sql, [table])]


def _view(table: str, present: list[str], wanted: dict[str, tuple[str, ...]]) -> str | None:
    columns = ["rowid AS rowid"]
    for name, others in wanted.items():
        source = next((option for option in (name, *others) if option in present or option in _STAND_INS), None)
        if source is None:
            return None
        columns.append(f"{_CASTS.get(name, '{}').format(source)} AS {name}")
    return f"(SELECT {', '.join(columns)} FROM {table})"


def _no_rows(wanted: dict[str, tuple[str, ...]]) -> str:
    return f"(SELECT {', '.join(f'NULL AS {name}' for name in ('rowid', *wanted))} WHERE 0)"
