"""The two collections, on a client that is opened when it is needed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bson.errors import BSONError
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import PyMongoError

from explorer.errors import CannotRead
from explorer.worker.saving.mongodb_url import Place, cause_of


class Server:
    def __init__(self, place: Place, borrowed: Database[Any] | None = None) -> None:
        """`borrowed` is the application's own, and is never closed."""
        self.place, self.name = place, f"{place.server}/{place.db_name}"
        self._borrowed = borrowed
        self._own: Database[Any] | None = None
        self._lock = threading.Lock()

    @property
    def database(self) -> Database[Any]:
        if self._borrowed is not None:
            return self._borrowed
        with self._lock:
            if self._own is None:
                self._own = self.place.connect()
            return self._own

    @property
    def checkpoints(self) -> Collection[Any]:
        return self.database[self.place.checkpoint_collection_name]

    @property
    def writes(self) -> Collection[Any]:
        return self.database[self.place.writes_collection_name]

    @property
    def items(self) -> Collection[Any]:
        return self.database[self.place.store_collection_name]

    def collection_names(self) -> list[str]:
        with self.reading():
            return self.database.list_collection_names(authorizedCollections=True, nameOnly=True)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (PyMongoError, BSONError) as error:
            raise CannotRead(f"{self.name} cannot be read: {cause_of(error)}") from None

    def close(self) -> None:
        with self._lock:
            if self._own is not None:
                self._own.client.close()
            self._own = None
