"""Lets LangGraph's Postgres saver read the Agent Server's tables, whose ids are uuid columns."""

from typing import Any
from uuid import UUID

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

LACKS_TASK_PATH = """
SELECT FROM pg_attribute WHERE attrelid = to_regclass('checkpoint_writes')
HAVING bool_or(attname = 'thread_id' AND atttypid = 'uuid'::regtype) AND NOT bool_or(attname = 'task_path')
"""
_WRITES = "checkpoint_writes AS NOT MATERIALIZED (SELECT *, ''::text AS task_path FROM checkpoint_writes)"


class _UuidAsText(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        return str(UUID(bytes=bytes(data)))


def read_uuids_as_text(connection: psycopg.Connection[Any]) -> None:
    connection.adapters.register_loader("uuid", TextLoader)
    connection.adapters.register_loader("uuid", _UuidAsText)


def with_task_path(sql: Any) -> Any:
    """Some releases of the server have no such column, and the saver's queries name it."""
    if not isinstance(sql, str) or "task_path" not in sql:
        return sql
    return f"WITH {_WRITES} SELECT * FROM ({sql.rstrip().removesuffix(';')}) saver"
