"""The collection of `MongoDBStore`, LangGraph's long-term Store."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from explorer.storage.items import ItemRow, PrefixBytes
from explorer.storage.mongodb.server import Server

_JOINED = {"$reduce": {"input": "$namespace", "initialValue": "", "in": {"$concat": ["$$value", "/", "$$this"]}}}
_NOT_EMBEDDINGS = ("_id", "namespace", "namespace_str", "namespace_prefix", "key", "value", "created_at", "updated_at")


class MongoItems:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._indexed_as: dict[str, str] = {}
        """How the store has joined each namespace seen so far. Its separator is a setting."""
        with server.reading():
            indexes = list(server.items.list_indexes())
            self._is_old = bool(server.items.find_one({"namespace_str": None}, ["_id"]))
        self._ttl = next((one.get("expireAfterSeconds") for one in indexes if "updated_at" in one["key"]), None)

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        stages: list[Mapping[str, Any]] = [_within(prefix)]
        if self._is_old:  # early releases stored only the list of labels
            stages.append({"$set": {"namespace_str": _JOINED}})
        if after:
            name = self._indexed_as[after.prefix]
            later = [{"namespace_str": {"$gt": name}}, {"key": {"$gt": after.key}}]
            stages.append({"$match": {"namespace_str": {"$gte": name}, "$or": later}})
        stages += [{"$sort": {"namespace_str": 1, "key": 1}}, {"$limit": limit}]
        stages.append({"$project": dict.fromkeys(_NOT_EMBEDDINGS, 1)})
        with self._server.reading():
            found = list(self._server.items.aggregate(stages, allowDiskUse=True))
        rows = list(map(self._row, found))
        self._indexed_as.update((row.prefix, one["namespace_str"]) for row, one in zip(rows, found, strict=True))
        return rows

    def sizes(self, prefix: str) -> list[PrefixBytes]:
        # The field that holds the embedding is a setting, so whatever else a document has is counted as that.
        fields = {
            "$filter": {"input": {"$objectToArray": "$$ROOT"}, "cond": {"$not": {"$in": ["$$this.k", _NOT_EMBEDDINGS]}}}
        }
        totals = {
            "items": {"$sum": 1},
            "values": {
                "$sum": {
                    "$bsonSize": {"$cond": [{"$eq": [{"$type": "$value"}, "object"]}, "$value", {"value": "$value"}]}
                }
            },
            "embeddings": {"$sum": {"$subtract": [{"$bsonSize": {"$arrayToObject": fields}}, {"$bsonSize": {}}]}},
        }
        with self._server.reading():
            stages = [_within(prefix), {"$group": {"_id": "$namespace", **totals}}]
            found = list(self._server.items.aggregate(stages, allowDiskUse=True))
        return [PrefixBytes(".".join(one["_id"]), one["items"], one["values"], one["embeddings"]) for one in found]

    def _row(self, stored: Mapping[str, Any]) -> ItemRow:
        created_at, updated_at = stored.get("created_at"), stored.get("updated_at")
        expires = (
            self._ttl is not None and isinstance(updated_at, datetime) and updated_at + timedelta(seconds=self._ttl)
        )
        times = (str(moment) if moment else None for moment in (created_at, updated_at, expires))
        value = json.dumps(stored.get("value"), default=str).encode()
        return ItemRow(".".join(stored["namespace"]), stored["key"], value, *times)


def _within(prefix: str) -> Mapping[str, Any]:
    labels = {f"namespace.{at}": label for at, label in enumerate(prefix.split(".") if prefix else ())}
    return {"$match": {"namespace": {"$type": "array"}, "key": {"$type": "string"}, **labels}}
