"""Measures documents on the server, by the bytes of their states, metadata and values before compression."""

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.storage.maintenance import BlobKey, ChannelBytes, RowGroup
from explorer.storage.mongodb.server import Server


def _bytes_of(field: str) -> Mapping[str, Any]:
    by_type = [
        {"case": {"$eq": [{"$type": field}, kind]}, "then": {measure: field}}
        for kind, measure in (("binData", "$binarySize"), ("object", "$bsonSize"))
    ]
    return {"$switch": {"branches": by_type, "default": 0}}


CHECKPOINT_BYTES = {"$add": [_bytes_of("$checkpoint"), _bytes_of("$metadata")]}
WRITE_BYTES = _bytes_of("$value")


def grouped(server: Server, collection: Any, thread_ids: Sequence[str], by: Sequence[str], **totals: Any) -> list[Any]:
    """Each has the values of the fields `by` as its `_id`."""
    stages = [
        {"$match": {"thread_id": {"$in": list(thread_ids)}}},
        {"$group": {"_id": [f"${field}" for field in by], **totals}},
    ]
    with server.reading():
        return list(collection.aggregate(stages, allowDiskUse=True))


class MongoSizes:
    packs_values = True

    def __init__(self, server: Server) -> None:
        self._server = server

    def on_disk(self) -> int:
        stages: list[Any] = [{"$collStats": {"storageStats": {}}}]
        present = self._server.collection_names()
        with self._server.reading():
            ours = (one for one in (self._server.checkpoints, self._server.writes) if one.name in present)
            shards = (shard for one in ours for shard in one.aggregate(stages))
            return sum(int(shard["storageStats"]["totalSize"]) for shard in shards)

    def row_groups(self, thread_ids: Sequence[str]) -> list[RowGroup]:
        def sizes(collection: Any, size: object) -> dict[tuple[str, str, str], int]:
            key = "thread_id", "checkpoint_ns", "checkpoint_id"
            found = grouped(self._server, collection, thread_ids, key, size={"$sum": size})
            return {tuple(one["_id"]): one["size"] for one in found}

        checkpoints, writes = sizes(self._server.checkpoints, CHECKPOINT_BYTES), sizes(self._server.writes, WRITE_BYTES)
        return [
            RowGroup(*key[:2], "checkpoint" if key in checkpoints else "writes", key[2], "", size)
            for key, size in ((key, checkpoints.get(key, 0) + writes.get(key, 0)) for key in checkpoints | writes)
        ]

    def threads_without_checkpoints(self) -> list[str]:
        def threads(collection: Any) -> set[str]:
            found = collection.aggregate([{"$group": {"_id": "$thread_id"}}], allowDiskUse=True)
            return {one["_id"] for one in found if isinstance(one["_id"], str)}

        with self._server.reading():
            return sorted(threads(self._server.writes) - threads(self._server.checkpoints))

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        return set()

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        return []

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        by = "thread_id", "channel"
        found = grouped(self._server, self._server.writes, thread_ids, by, size={"$sum": WRITE_BYTES})
        return [ChannelBytes._make((*one["_id"], one["size"])) for one in found]
