"""Opens the database behind a store for housekeeping."""

from typing import TYPE_CHECKING, cast

from explorer.storage.parts import Eraser, Scales
from explorer.storage.sqlite.eraser import SqliteEraser
from explorer.storage.sqlite.scales import SqliteScales
from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.store import Store

if TYPE_CHECKING:
    from explorer.storage.postgres.store import PostgresStore


POSTGRES_VACUUM = "VACUUM (FULL, ANALYZE) checkpoints, checkpoint_blobs, checkpoint_writes;"


def open_scales(store: Store) -> Scales:
    if isinstance(store, SqliteStore):
        return SqliteScales(store)
    from explorer.storage.postgres.scales import PostgresScales

    return PostgresScales(cast("PostgresStore", store))


def open_eraser(store: Store) -> Eraser:
    """Opens the store's database a second time, for writing."""
    if isinstance(store, SqliteStore):
        return SqliteEraser(store)
    from explorer.storage.postgres.eraser import PostgresEraser

    return PostgresEraser(cast("PostgresStore", store))
