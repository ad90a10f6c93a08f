"""What a saver's API cannot tell or do, asked of its database."""

from collections.abc import Collection
from typing import Any, Protocol, cast

from ..conventions import NULL_TASK
from .database import Database

Link = tuple[str, str, str | None]
"""A namespace, a checkpoint's id and its parent's."""
TaskKey = tuple[str, str | None, str]
"""A namespace, a checkpoint's id and a task's."""


class Rows(Protocol):
    def links(self, thread_id: str, since: str = "", namespaces: Collection[str] = ()) -> list[Link]:
        """Of the checkpoints from the id `since` on, in these namespaces or in all."""

    def with_results(
        self, thread_id: str, since: str, namespaces: Collection[str] = (), task: TaskKey | None = None
    ) -> set[TaskKey]:
        """An error or a question has a negative index. An answer of the application's counts, since a run follows."""

    def first_output_index(self, thread_id: str, task: TaskKey) -> int | None: ...

    def root_writes(self, thread_id: str, checkpoint_id: str) -> list[tuple[str, bytes]]:
        """The serialized values that are filed under this id, which need not be a checkpoint's."""

    def delete_root_checkpoint(self, thread_id: str, checkpoint_id: str) -> None:
        """With its writes. Call it in a transaction."""


class SqlDatabase(Protocol):
    writes_table: str
    value_column: str

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """`?` stands for a parameter. Only a `transaction` can change rows."""


def rows_of(database: Database) -> Rows:
    """A database either has `rows` of its own, or speaks SQL."""
    return getattr(database, "rows", None) or _SqlRows(cast(SqlDatabase, database))


_AT_ROOT = "thread_id = ? AND checkpoint_ns = '' AND checkpoint_id = ?"
_OF_TASK = "checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ?"


class _SqlRows:
    def __init__(self, database: SqlDatabase) -> None:
        self._query, self._writes, self._value = database.query, database.writes_table, database.value_column

    def links(self, thread_id: str, since: str = "", namespaces: Collection[str] = ()) -> list[Link]:
        where, values = _since(thread_id, since, namespaces)
        sql = f"SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {where}"
        return self._query(sql, *values)

    def with_results(
        self, thread_id: str, since: str, namespaces: Collection[str] = (), task: TaskKey | None = None
    ) -> set[TaskKey]:
        where, values = _since(thread_id, since, namespaces)
        sql = f"SELECT DISTINCT checkpoint_ns, checkpoint_id, task_id FROM {self._writes} WHERE {where}"
        sql += f" AND (idx >= 0 OR task_id = '{NULL_TASK}') {f'AND {_OF_TASK}' if task else ''}"
        return set(self._query(sql, *values, *task or ()))

    def first_output_index(self, thread_id: str, task: TaskKey) -> int | None:
        sql = f"SELECT min(idx) FROM {self._writes} WHERE thread_id = ? AND {_OF_TASK} AND idx >= 0"
        first: int | None = self._query(sql, thread_id, *task)[0][0]
        return first

    def root_writes(self, thread_id: str, checkpoint_id: str) -> list[tuple[str, bytes]]:
        return self._query(f"SELECT type, {self._value} FROM {self._writes} WHERE {_AT_ROOT}", thread_id, checkpoint_id)

    def delete_root_checkpoint(self, thread_id: str, checkpoint_id: str) -> None:
        for table in ("checkpoints", self._writes):
            self._query(f"DELETE FROM {table} WHERE {_AT_ROOT}", thread_id, checkpoint_id)


def _since(thread_id: str, since: str, namespaces: Collection[str]) -> tuple[str, list[str]]:
    where, values = "thread_id = ?", [thread_id]
    if since:  # a server's uuid column cannot be compared with ""
        where, values = f"{where} AND checkpoint_id >= ?", [*values, since]
    if namespaces:
        where += f" AND checkpoint_ns IN ({', '.join('?' * len(namespaces))})"
    return where, [*values, *namespaces]
