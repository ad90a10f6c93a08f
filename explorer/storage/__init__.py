"""Rows from a checkpoint database, behind one protocol. All the SQL is here; what rows mean is in `history`."""

from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.store import Store


def open_store(location: str) -> Store:
    """Opens a SQLite path for reading, or refuses it with the cause."""
    return SqliteStore(location)
