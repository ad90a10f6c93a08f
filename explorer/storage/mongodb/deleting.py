"""Prunes and erases. A standalone server has no transactions, so the order of the commands keeps a kill harmless."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pymongo import DeleteMany, UpdateOne
from pymongo.errors import PyMongoError

from explorer.errors import CannotWrite
from explorer.storage.maintenance import PARTLY_DELETED, CommitUnconfirmed, RowGroup, Skipped, ThreadRows, ThreadVersion
from explorer.storage.mongodb.server import Server
from explorer.storage.mongodb.sizes import CHECKPOINT_BYTES, WRITE_BYTES, grouped
from explorer.storage.store import Store
from explorer.worker.saving.mongodb_url import cause_of


@contextmanager
def _deleting(server: Server) -> Iterator[None]:
    """Tries the rights first, so that a refusal means that nothing was deleted."""
    try:
        for collection in (server.checkpoints, server.writes):
            collection.delete_one({"_id": {"$in": []}})
    except PyMongoError as error:
        raise CannotWrite(f"{server.name} cannot be written: {cause_of(error)}") from None
    try:
        yield
    except PyMongoError as error:
        raise CommitUnconfirmed(f"{server.name} cannot be written: {cause_of(error)}") from None


class MongoDeleter:
    def __init__(self, server: Server, store: Store) -> None:
        self._server, self._store = server, store

    def delete(self, expected: Sequence[ThreadVersion], groups: Sequence[RowGroup]) -> Skipped:
        with _deleting(self._server):
            moved = {version.thread_id for version in set(expected) - self._versions(expected)}
            ids = defaultdict(list)
            for group in groups:
                if group.thread_id not in moved:
                    ids[group.thread_id, group.ns].append(group.name)
            commands = [
                DeleteMany({"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": {"$in": names}})
                for (thread_id, ns), names in ids.items()
            ]
            # Cut short, it leaves only writes that nothing reads, and that the next prune deletes.
            for collection in (self._server.checkpoints, self._server.writes) if commands else ():
                collection.bulk_write(commands)
        return Skipped(moved, set())

    def close(self) -> None:
        """The client is the store's."""

    def _versions(self, earlier: Sequence[ThreadVersion]) -> set[ThreadVersion]:
        keys = {key.thread_id: key for key in self._store.thread_keys([one.thread_id for one in earlier])}

        def now(thread_id: str) -> ThreadVersion:
            if (key := keys.get(thread_id)) is None:
                return ThreadVersion(thread_id, None, None, 0, 0)
            at_head = {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": key.head_id}
            return ThreadVersion(*key, self._server.writes.count_documents(at_head))

        return {now(one.thread_id) for one in earlier}


class MongoEraser:
    def __init__(self, server: Server) -> None:
        self._server = server

    def count(self, thread_ids: Sequence[str]) -> list[ThreadRows]:
        def totals(collection: Any, size: object) -> dict[str, Any]:
            wanted = {"count": {"$sum": 1}, "size": {"$sum": size}, "latest": {"$max": "$checkpoint_id"}}
            found = grouped(self._server, collection, thread_ids, ["thread_id"], **wanted)
            return defaultdict(lambda: {"count": 0, "size": 0, "latest": ""}, {one["_id"][0]: one for one in found})

        own, other = totals(self._server.checkpoints, CHECKPOINT_BYTES), totals(self._server.writes, WRITE_BYTES)
        return [
            ThreadRows(name, own[name]["count"], other[name]["count"], size, own[name]["latest"])
            for name, size in [(name, own[name]["size"] + other[name]["size"]) for name in {*own, *other}]
        ]

    def erase(self, expected: Sequence[ThreadRows]) -> Skipped:
        """The head is marked first and goes last. From its mark on, the application cannot take the thread up."""
        checkpoints = self._server.checkpoints
        with _deleting(self._server):
            moved = self._moved(expected)
            planned = [thread for thread in expected if thread.thread_id not in moved]
            heads = {thread.thread_id: head for thread in planned if (head := self._head(thread.thread_id))}
            self._set_types({head["_id"]: PARTLY_DELETED for head in heads.values()})
            moved |= self._moved(planned)  # a write may have come just before the mark
            self._set_types({head["_id"]: head.get("type") for name, head in heads.items() if name in moved})
            going = {"thread_id": {"$in": [thread.thread_id for thread in planned if thread.thread_id not in moved]}}
            checkpoints.delete_many({**going, "type": {"$ne": PARTLY_DELETED}})
            self._server.writes.delete_many(going)
            checkpoints.delete_many({**going, "type": PARTLY_DELETED})
        return Skipped(moved, set())

    def empty_log(self) -> bool:
        return False

    def close(self) -> None:
        """The client is the store's."""

    def _moved(self, expected: Sequence[ThreadRows]) -> set[str]:
        now = self.count([thread.thread_id for thread in expected])
        return {thread.thread_id for thread in set(now).difference(expected)}

    def _head(self, thread_id: str) -> Any:
        order = {"checkpoint_ns": 1, "checkpoint_id": -1}
        return self._server.checkpoints.find_one({"thread_id": thread_id}, ["type"], sort=order)

    def _set_types(self, types: dict[object, object]) -> None:
        if commands := [UpdateOne({"_id": key}, {"$set": {"type": wire}}) for key, wire in types.items()]:
            self._server.checkpoints.bulk_write(commands)
