"""Opens a database, by its URL or from the saver that uses it."""

from contextlib import closing

from explorer.storage.postgres.items import ItemsOnly, find_items
from explorer.storage.postgres.layout import NoCheckpointTables
from explorer.storage.postgres.server import Server
from explorer.storage.postgres.store import PostgresStore


def open_location(location: str) -> PostgresStore | ItemsOnly:
    try:
        return PostgresStore(location)
    except NoCheckpointTables:
        with closing(Server(location)) as server:
            if find_items(server):
                return ItemsOnly(server)
        raise


def open_saver(saver: object) -> PostgresStore:
    from explorer.storage.postgres.saver_url import url_of_saver  # asyncio would slow the commands' start

    return PostgresStore(url_of_saver(saver))
