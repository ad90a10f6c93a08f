"""Opens a database, by its URL or from the saver that uses it."""

from explorer.storage.postgres.store import PostgresStore


def open_location(location: str) -> PostgresStore:
    return PostgresStore(location)
