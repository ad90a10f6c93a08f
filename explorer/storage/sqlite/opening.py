"""Opens a file, by its path or from the saver that uses it."""

from explorer.storage.sqlite.store import SqliteStore


def open_location(location: str) -> SqliteStore:
    return SqliteStore(location)
