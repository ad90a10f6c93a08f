"""Rows from a checkpoint database, behind one protocol. All the SQL is here; what rows mean is in `history`."""

from explorer.storage.locations import is_postgres, tidied
from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.store import Store


def open_store(location: str) -> Store:
    """Opens a SQLite path or a Postgres URL for reading, or refuses it with the cause."""
    location = tidied(location)
    if is_postgres(location):
        from explorer.storage.postgres.store import PostgresStore

        return PostgresStore(location)
    return SqliteStore(location)
