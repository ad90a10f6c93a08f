"""Opens a database, by its URL or from the saver that uses it."""

from explorer.storage.postgres.store import PostgresStore


def open_location(location: str) -> PostgresStore:
    return PostgresStore(location)


def open_saver(saver: object) -> PostgresStore:
    from explorer.storage.postgres.saver_url import url_of_saver  # asyncio would slow the commands' start

    return PostgresStore(url_of_saver(saver))
