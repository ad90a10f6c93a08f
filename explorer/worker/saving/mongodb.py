"""LangGraph's saver on MongoDB.

A standalone server has no transactions. So what is stored in a `transaction` is held back, and then sent in two
commands: the writes, which nothing reads without their checkpoint, and then the checkpoints. The server finishes a
command that it has received, even if its sender is killed.

Nor can a look for another writer share a transaction with our write. So it is repeated afterwards, and a write that
came too late is withdrawn.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import bson
from langgraph.checkpoint.base import WRITES_IDX_MAP
from langgraph.checkpoint.mongodb import MongoDBSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from pymongo import ReadPreference, UpdateOne
from pymongo.errors import DocumentTooLarge, PyMongoError

from ..errors import Refused
from .database import Saver
from .forwarding import Writes
from .mongodb_lease import lease
from .mongodb_rows import MongoRows
from .mongodb_url import cause_of, place_of
from .rows import Rows

_LARGEST = 16 * 2**20
_TOO_LARGE = "MongoDB cannot store a checkpoint or a write of more than 16 MiB."


class _Collection:
    """A collection as the saver sees it. It makes no index, and can hold back what is written."""

    def __init__(self, collection: Any, *, may_write: bool) -> None:
        self.real, self._may_write = collection, may_write
        self.find, self.list_indexes = collection.find, collection.list_indexes
        self.held: list[tuple[bool, UpdateOne]] | None = None
        """Each with whether it must come last."""
        self._added: list[Any] = []
        self.replaced: list[dict[str, Any]] = []

    def create_index(self, *_: Any, **__: Any) -> None:
        """The indexes are the application's to make."""

    def update_one(self, key: dict[str, Any], update: dict[str, Any], upsert: bool) -> None:
        if len(bson.encode({"_id": bson.ObjectId(), **key, **update})) > _LARGEST:  # before its writes are sent
            raise Refused(_TOO_LARGE, kind="CannotWrite")
        self.bulk_write([UpdateOne(key, update, upsert=upsert)], is_root=not key["checkpoint_ns"])

    def bulk_write(self, operations: list[UpdateOne], *, is_root: bool = False) -> None:
        assert self._may_write
        if self.held is None:
            self.real.bulk_write(operations)
        else:
            self.held += [(is_root, operation) for operation in operations]

    def note_replaced(self, key: dict[str, Any]) -> None:
        """Keeps the documents that a held write will replace."""
        if self.held is not None:
            self.replaced += self.real.find(key)

    def send(self, session: Any) -> list[Any]:
        """Returns the ids of the new documents."""
        self._added = []
        if self.held:
            in_order = [operation for _, operation in sorted(self.held, key=lambda each: each[0])]
            self._added += self.real.bulk_write(in_order, session=session).upserted_ids.values()
        return self._added

    def withdraw(self) -> None:
        self.real.delete_many({"_id": {"$in": self._added}})
        for old in self.replaced:
            self.real.replace_one({"_id": old["_id"]}, old)


class _Saver(MongoDBSaver):
    def put_writes(self, config: Any, writes: Writes, task_id: str, task_path: str = "") -> None:
        if all(channel in WRITES_IDX_MAP for channel, _ in writes):  # an error, a question or an answer
            place = {name: config["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id")}
            channels = {"$in": [channel for channel, _ in writes]}
            self.writes_collection.note_replaced({**place, "task_id": task_id, "channel": channels})
        super().put_writes(config, writes, task_id, task_path)


class _Client(dict[str, Any]):
    append_metadata = None  # some releases of the saver look for it


class Mongo:
    def __init__(self, url: str) -> None:
        self._place = place_of(url)
        self._database = self._place.connect()
        self._checkpoints = _Collection(self._database[self._place.checkpoint_collection_name], may_write=True)
        self._writes = _Collection(self._database[self._place.writes_collection_name], may_write=True)
        self.rows = MongoRows(self._checkpoints.real, self._writes.real)
        self._lock = threading.RLock()
        self._was_alone: Callable[[Rows], bool] | None = None
        try:
            indexes = list(self._checkpoints.list_indexes())
            hello = self._database.command("hello")
        except PyMongoError as error:
            self.close()
            raise Refused(f"The database cannot be opened: {cause_of(error)}", kind="CannotRead") from None
        self._has_transactions = "setName" in hello or hello.get("msg") == "isdbgrid"
        # Without the saver's `ttl`, our documents would lack the field by which the application's expire.
        self._ttl = next((one.get("expireAfterSeconds") for one in indexes if "created_at" in one["key"]), None)

    def reader(self, serde: SerializerProtocol) -> Saver:
        return self._saver(
            serde, *(_Collection(one.real, may_write=False) for one in (self._checkpoints, self._writes))
        )

    def writer(self, serde: SerializerProtocol) -> Saver:
        return self._saver(serde, self._checkpoints, self._writes)

    def _saver(self, serde: SerializerProtocol, checkpoints: _Collection, writes: _Collection) -> Saver:
        client: Any = _Client(db={"checkpoints": checkpoints, "writes": writes})
        saver = _Saver(client, "db", "checkpoints", "writes", self._ttl)
        saver.serde = serde
        return saver

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self._checkpoints.held, self._writes.held, self._writes.replaced = [], [], []
            try:
                yield
                if self._has_transactions and len(self._checkpoints.held) + len(self._writes.held) > 1:
                    with self._database.client.start_session() as session:
                        first = session.with_transaction(self._send, read_preference=ReadPreference.PRIMARY)
                else:
                    first = self._send(None)
                if self._was_alone and not self._was_alone(MongoRows(self._checkpoints.real, self._writes.real, first)):
                    self._checkpoints.withdraw()
                    self._writes.withdraw()
            except DocumentTooLarge:
                raise Refused(_TOO_LARGE, kind="CannotWrite") from None
            except PyMongoError as error:
                raise Refused(cause_of(error), kind="CannotWrite") from None
            finally:
                self._checkpoints.held = self._writes.held = self._was_alone = None

    def check_again(self, was_alone: Callable[[Rows], bool]) -> None:
        """This transaction is withdrawn unless `was_alone` accepts the rows that were stored before its own."""
        self._was_alone = was_alone

    def _send(self, session: Any) -> object:
        """Returns the `_id` of the first new document. The server makes them in rising order."""
        return min([*self._writes.send(session), *self._checkpoints.send(session)], default=None)

    def prove_writable(self, thread_id: str) -> None:
        """The server checks the right to a statement even if it matches nothing."""
        with self.transaction():
            for collection in (self._checkpoints, self._writes):
                collection.real.update_one({"_id": {"$in": []}}, {"$set": {"thread_id": thread_id}})

    def wait_for_locks(self, tell: Callable[[str], None], cancelled: threading.Event) -> None:
        """The server itself makes a write wait."""

    def claim(self, thread_id: str) -> AbstractContextManager[object]:
        return lease(self._checkpoints.real, thread_id)

    def close(self) -> None:
        self._database.client.close()
