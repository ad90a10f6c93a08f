"""A MongoDB database as a store. As in SQLite, a checkpoint is one blob with all its values."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from explorer.errors import Advice, CannotRead
from explorer.storage.batches import batches
from explorer.storage.encryption import Cipher
from explorer.storage.mongodb.changes import MongoChanges
from explorer.storage.mongodb.copying import with_text_versions
from explorer.storage.mongodb.deleting import MongoDeleter, MongoEraser
from explorer.storage.mongodb.items import MongoItems
from explorer.storage.mongodb.metadata import as_json
from explorer.storage.mongodb.server import Server
from explorer.storage.mongodb.sizes import MongoSizes
from explorer.storage.mongodb.write_order import in_order
from explorer.storage.saver.rows import may_be_router_failure
from explorer.storage.store import (
    MAX_ROW_BYTES,
    SCHEDULING_CHANNELS,
    STATUS_CHANNELS,
    STEP_METADATA,
    Capability,
    CheckpointRow,
    Key,
    Span,
    Store,
    ThreadKey,
    WriteRow,
    require,
)
from explorer.worker.conventions import ERROR

Document = Mapping[str, Any]

_KEY = ("thread_id", "checkpoint_ns", "checkpoint_id")
_ONLY_KEY = {"_id": 0, **dict.fromkeys(_KEY, 1)}  # which the saver's index holds, so no document is read
_INDEX_ORDER = {"thread_id": 1, "checkpoint_ns": 1, "checkpoint_id": -1}
_WRITE = dict.fromkeys((*_KEY, "task_id", "task_path", "idx", "channel", "type", "created_at"), 1)
_STATUS_VALUE = {"$cond": [{"$in": ["$channel", STATUS_CHANNELS]}, "$value", None]}
_ENCRYPTED = re.compile(r"\+")  # as in msgpack+aes
_WITH_A_URL = Capability.TRY, Capability.RUN, Capability.PRUNE, Capability.DELETE
_BATCH_BYTES = 32 * 2**20
_SURROGATE = re.compile("[\ud800-\udfff]")  # an argument with one can match nothing


class MongoStore(Store):
    kind = "mongodb"

    def __init__(self, server: Server, location: str | None) -> None:
        self._server, self.name, self.location = server, server.name, location
        self.capabilities = frozenset({Capability.ROWS, Capability.SIZE, *(_WITH_A_URL if location else ())})
        self._last_opened: str | None = None
        self._cipher = Cipher(location)

    def as_stored(self) -> Store:
        return _ForCopying(self._server, self.location)

    def way_forward(self, capability: Capability) -> Advice:
        if capability is Capability.VACUUM:
            return Advice("MongoDB reuses freed space by itself. Its compact command gives that back to the disk.")
        return Advice("Its client was not made from a URL alone. Open the database by its mongodb:// URL.")

    def encrypts_metadata(self, thread_id: str) -> bool:
        with self._server.reading():
            return bool(self._server.checkpoints.find_one({**_of_threads([thread_id]), "type": _ENCRYPTED}, ["_id"]))

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        summary = {
            "_id": "$thread_id",
            "head": {"$max": {"$cond": [{"$eq": ["$checkpoint_ns", ""]}, "$checkpoint_id", None]}},
            "latest": {"$max": "$checkpoint_id"},
            "count": {"$sum": 1},
        }
        parts = [{}] if among is None or isinstance(among, Span) else map(_of_threads, batches(list(set(among))))
        groups = (group for part in parts for group in self._grouped(part, summary))
        return [ThreadKey(g["_id"], g["head"], g["latest"], g["count"]) for g in groups if isinstance(g["_id"], str)]

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows([(key.thread_id, "", key.head_id) for key in threads if key.head_id])

    def heads_with_values(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows([(key.thread_id, "", key.head_id) for key in threads if key.head_id], every_write=True)

    def with_subgraphs(self, thread_ids: Sequence[str]) -> set[str]:
        parts = ({**_of_threads(batch), "checkpoint_ns": {"$gt": ""}} for batch in batches(thread_ids))
        return {group["_id"] for part in parts for group in self._grouped(part, {"_id": "$thread_id"})}

    def namespaces(self, thread_id: str) -> dict[str, int]:
        groups = self._grouped(_of_threads([thread_id]), {"_id": "$checkpoint_ns", "count": {"$sum": 1}})
        return dict(sorted((group["_id"], group["count"]) for group in groups))

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        if _SURROGATE.search(thread_id + ns):
            return []
        self._last_opened = thread_id
        return sorted((key[2] for key in self._keys({"thread_id": thread_id, "checkpoint_ns": ns})), reverse=True)

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows([(thread_id, ns, checkpoint_id) for checkpoint_id in ids])

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        if row := next(self._rows([(thread_id, ns, checkpoint_id)], every_write=True), None):
            _order_as_the_saver_does(row.writes)
        return row

    def oldest_ids(self, thread_ids: Sequence[str]) -> dict[str, str]:
        parts = ({**_of_threads(batch), "checkpoint_ns": ""} for batch in batches(thread_ids))
        oldest = {"_id": "$thread_id", "id": {"$min": "$checkpoint_id"}}
        return {group["_id"]: group["id"] for part in parts for group in self._grouped(part, oldest)}

    def rows_with_values(self, keys: Sequence[Key], channel: str | None = None) -> Iterator[CheckpointRow]:
        return self._rows(keys)

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for batch in batches(thread_ids):
            order = {thread_id: position for position, thread_id in enumerate(batch)}
            for row in self._rows(sorted(self._keys(_of_threads(batch)), key=lambda key: (order[key[0]], key[2]))):
                row.writes = [write for write in row.writes if write.channel in STATUS_CHANNELS]
                yield row

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        value = {"$cond": [{"$lte": [{"$binarySize": "$value"}, largest]}, "$value", None]}
        found: dict[str, list[WriteRow]] = {}
        for batch in batches(ids):
            wanted = {**_of_keys([(thread_id, ns, checkpoint_id) for checkpoint_id in batch]), "channel": channel}
            found |= {key[2]: writes for key, writes in self._writes(wanted, value).items()}
        for writes in found.values():
            _order_as_the_saver_does(writes)
        return found

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        for batch in batches(thread_ids):
            stages: list[Document] = [
                {"$match": _of_threads(batch)},
                {"$project": {"thread_id": 1, "metadata": 1}},
                {"$project": {f"metadata.{key}": 0 for key in STEP_METADATA}},
                {"$group": {"_id": {"thread_id": "$thread_id", "metadata": "$metadata"}}},
            ]
            with self._server.reading():
                found = [group["_id"] for group in self._server.checkpoints.aggregate(stages, allowDiskUse=True)]
            yield from {
                (one["thread_id"], text) for one in found if (text := as_json(one.get("metadata"), self._cipher))
            }

    def watch(self) -> MongoChanges:
        return MongoChanges(self._server, lambda: self._last_opened)

    def item_table(self) -> MongoItems | None:
        return MongoItems(self._server) if self._server.items.name in self._server.collection_names() else None

    def sizes(self) -> MongoSizes:
        return MongoSizes(self._server)

    def deleter(self) -> MongoDeleter:
        require(self, Capability.PRUNE)
        return MongoDeleter(self._server, self)

    def eraser(self) -> MongoEraser:
        require(self, Capability.DELETE)
        return MongoEraser(self._server)

    def close(self) -> None:
        self._server.close()

    def _grouped(self, wanted: Document, group: Document) -> list[Document]:
        """The sort makes the server read the index, and not every state."""
        stages: list[Document] = [{"$match": wanted}, {"$sort": _INDEX_ORDER}, {"$group": group}]
        with self._server.reading():
            return list(self._server.checkpoints.aggregate(stages, allowDiskUse=True))

    def _keys(self, wanted: Document) -> list[Key]:
        with self._server.reading():
            return list(map(_key_of, self._server.checkpoints.find(wanted, _ONLY_KEY)))

    def _rows(self, keys: Sequence[Key], *, every_write: bool = False) -> Iterator[CheckpointRow]:
        """In the order of `keys`. A batch grows for as long as its states are small."""
        keys = [key for key in keys if not _SURROGATE.search("".join(key))]
        start, count = 0, 8
        while batch := keys[start : start + count]:
            wanted = _of_keys(batch)
            with self._server.reading():
                found = {_key_of(one): one for one in self._server.checkpoints.find(wanted, batch_size=count + 1)}
            writes = self._writes(wanted, 1 if every_write else _STATUS_VALUE)
            rows = [self._row(key, found[key], writes.get(key, [])) for key in batch if key in found]
            largest = max((len(row.data or b"") for row in rows), default=0)
            start, count = start + count, max(1, min(count * 4, 256, _BATCH_BYTES // (largest + 1)))
            yield from rows

    def _row(self, key: Key, stored: Document, writes: list[WriteRow]) -> CheckpointRow:
        # A later error takes the place of the task's first, so its position does not say that a router failed.
        later = {"thread_id": key[0], "checkpoint_ns": key[1], "checkpoint_id": {"$gt": key[2]}}
        if may_be_router_failure(writes) and not self._keys(later):
            writes.sort(key=lambda write: write.channel == ERROR)
        parent_id, metadata = stored.get("parent_checkpoint_id"), as_json(stored.get("metadata"), self._cipher)
        if not isinstance(data := stored.get("checkpoint"), bytes):
            return CheckpointRow(*key, parent_id, "", None, metadata, writes, fault="its document holds no checkpoint")
        return CheckpointRow(*key, parent_id, str(stored.get("type")), data, metadata, writes)

    def _writes(self, wanted: Document, value: object) -> dict[Key, list[WriteRow]]:
        with self._server.reading():
            cursor = self._server.writes.find(wanted, {**_WRITE, "value": value}, batch_size=10_000)
            stored = in_order(self._server, list(cursor))
        found: dict[Key, list[WriteRow]] = {}
        for one in stored:
            fields = one["task_id"], one.get("task_path", ""), one["idx"], one["channel"], one["type"], one.get("value")
            found.setdefault(_key_of(one), []).append(WriteRow(*fields, is_unordered="is_unordered" in one))
        return found


class _ForCopying(MongoStore):
    def _row(self, key: Key, stored: Document, writes: list[WriteRow]) -> CheckpointRow:
        row = super()._row(key, stored, writes)
        try:
            row.data = row.data and with_text_versions(row.type, row.data, self._cipher)
        except CannotRead as refusal:
            row.fault = f"it is encrypted, and {refusal.cause}"
        return row


def _order_as_the_saver_does(writes: Sequence[WriteRow]) -> None:
    """Other savers hand a DeltaChannel its writes by their tasks' paths, and this one by their ids.

    Where that makes a difference, the paths are dropped.
    """
    tasks: dict[str, set[tuple[str, str]]] = {}
    for write in writes:
        if write.idx >= 0 and not write.channel.startswith(SCHEDULING_CHANNELS):
            tasks.setdefault(write.channel, set()).add((write.task_path, write.task_id))
    if any(sorted(some) != sorted(some, key=lambda task: task[1]) for some in tasks.values()):
        for write in writes:
            write.task_path = ""


def _key_of(stored: Document) -> Key:
    return stored["thread_id"], stored["checkpoint_ns"], stored["checkpoint_id"]


def _of_threads(thread_ids: Sequence[str]) -> Document:
    return {"thread_id": {"$in": [thread_id for thread_id in thread_ids if not _SURROGATE.search(thread_id)]}}


def _of_keys(keys: Sequence[Key]) -> Document:
    """It may match more, where threads share checkpoint ids, but is planned far sooner than an `$or`."""
    return {name: {"$in": list({key[at] for key in keys})} for at, name in enumerate(_KEY)}
