"""Notices what other processes write. A standalone server has no change stream, but an `_id` begins with its time."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from bson import ObjectId

from explorer.storage.mongodb.server import Server

_OVERLAP = timedelta(seconds=2)  # ids are in order only by the second, and are made before their document is stored
_FOLLOWED = 50


class MongoChanges:
    def __init__(self, server: Server, open_thread: Callable[[], str | None]) -> None:
        self._server, self._open_thread = server, open_thread
        self._recent: dict[str, dict[ObjectId, str]] = {}
        self._counts: dict[str, int] = {}
        self._replaceable: tuple[str | None, list[Any]] = (None, [])
        self.poll()

    def poll(self) -> Collection[str] | None:
        with self._server.reading():
            found = [self._added(self._server.checkpoints), self._added(self._server.writes), self._replaced()]
        return None if None in found else {thread_id for some in found for thread_id in some or ()}

    def _added(self, collection: Any) -> list[str] | None:
        """None if the count says that there is more to it, such as a deletion."""
        known = self._recent.get(collection.name, {})
        newest = max(known, default=None)
        if newest is None and (last := collection.find_one({"_id": {"$type": "objectId"}}, ["_id"], sort={"_id": -1})):
            newest = last["_id"]
        since = ObjectId.from_datetime(newest.generation_time - _OVERLAP) if newest else ObjectId(bytes(12))
        recent = {row["_id"]: row.get("thread_id") for row in collection.find({"_id": {"$gte": since}}, ["thread_id"])}
        added = [thread_id for key, thread_id in recent.items() if key not in known]
        before, count = self._counts.get(collection.name, 0), collection.estimated_document_count()
        self._recent[collection.name], self._counts[collection.name] = recent, count
        return added if count == before + len(added) else None

    def _replaced(self) -> list[str]:
        """An error, a question or an answer replaces the task's last one, and keeps its `_id`."""
        if (thread_id := self._open_thread()) is None:
            return []
        wanted = {"thread_id": thread_id, "idx": {"$lt": 0}}
        rows = list(self._server.writes.find(wanted, ["value"], sort={"checkpoint_id": -1, "_id": 1}, limit=_FOLLOWED))
        before, self._replaceable = self._replaceable, (thread_id, rows)
        return [thread_id] if before[0] == thread_id and before[1] != rows else []
