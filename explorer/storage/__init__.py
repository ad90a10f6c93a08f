"""Rows from a checkpoint database, behind one interface. All the SQL is here; what rows mean is in `history`."""

from explorer.storage.backends import open_store

__all__ = ["open_store"]
