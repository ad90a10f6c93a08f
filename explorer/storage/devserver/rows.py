"""Puts a checkpoint together from the server's tables. As in Postgres, its values stay outside it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from explorer.storage.store import MAX_ROW_BYTES, Blob, CheckpointRow, Key, WriteRow
from explorer.worker.dev_folder.files import Saved, Typed, Write

_TRANSCRIPT_POINTER = 8  # LangGraph's msgpack extension type
_POINTER_BYTES = 256
_UNDECODABLE = (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError)


class _Versions(msgspec.Struct):
    channel_versions: dict[str, str | int | float]
    v: int = 1


class Tables:
    """The files at one moment."""

    def __init__(
        self,
        checkpoints: dict[Key, Saved],
        writes: dict[tuple[Key, str, int], Write],
        blobs: dict[tuple[str, str, str, Any], Typed],
        forks: dict[Key, tuple[str, int]],
        entries: dict[tuple[Key, int], Typed],
    ) -> None:
        self.checkpoints, self._blobs, self._forks, self._entries = checkpoints, blobs, forks, entries
        self.ids: dict[str, dict[str, list[str]]] = {}
        """By thread and namespace, highest first."""
        for thread_id, ns, checkpoint_id in sorted(checkpoints, reverse=True):
            self.ids.setdefault(thread_id, {}).setdefault(ns, []).append(checkpoint_id)
        self.writes: dict[Key, list[WriteRow]] = defaultdict(list)
        for (key, task_id, idx), write in writes.items():
            self.writes[key].append(WriteRow(task_id, write.task_path, idx, write.channel, *_limited(write.value)))

    def keys(self, thread_id: str) -> list[Key]:
        return [(thread_id, ns, found) for ns, ids in self.ids.get(thread_id, {}).items() for found in ids]

    def row(self, key: Key) -> CheckpointRow | None:
        if (saved := self.checkpoints.get(key)) is None:
            return None
        row = CheckpointRow(*key, saved.parent_id, *saved.checkpoint, None, list(self.writes.get(key, ())))
        try:
            row.metadata = as_json(self.metadata(key))
            if row.type == "msgpack":
                self._join_values(row, saved.checkpoint[1])
        except _UNDECODABLE as error:
            row.fault = str(error)
        return row

    def metadata(self, key: Key) -> dict[str, Any]:
        """Empty if it is damaged, or is pickled because the run's config held an unusual object."""
        wire, data = self.checkpoints[key].metadata
        try:
            return msgspec.msgpack.decode(data, type=dict[str, Any]) if wire == "msgpack" else {}
        except _UNDECODABLE:
            return {}

    def value_sizes(self) -> Iterator[tuple[str, str, str, str, int]]:
        """Each value's thread, namespace, channel, version and bytes. A transcript counts for its channel."""
        channel_of = {}
        for (thread_id, ns, channel, version), value in self._blobs.items():
            yield thread_id, ns, channel, str(version), len(value[1])
            if self._entries and (pointer := _pointer(value)):
                channel_of[thread_id, ns, pointer[0]] = channel
        for (key, number), (_, data) in self._entries.items():
            yield key[0], key[1], channel_of.get(key, "__transcript__"), str(number), len(data)

    def changed_since(self, before: "Tables") -> set[str]:
        pairs: Any = (self.checkpoints, before.checkpoints), (self.writes, before.writes), (self._blobs, before._blobs)
        threads = {key[0] for new, old in pairs for key in {*new, *old} if new.get(key) != old.get(key)}
        return threads | {key[0] for key, _ in self._entries.keys() ^ before._entries.keys()}

    def _join_values(self, row: CheckpointRow, data: bytes) -> None:
        header = msgspec.msgpack.decode(data, type=_Versions)
        if header.v < 4:
            raise ValueError(f"its format {header.v} is older than 4, the first that is read from this folder")
        channels: dict[str, Blob] = {}
        for channel, version in header.channel_versions.items():
            # The server stores a value for every version, if only as "empty". Its files are saved one by one.
            if (value := self._blobs.get((row.thread_id, row.ns, channel, version))) is None:
                raise ValueError(f"the server has not saved its value of {channel!r}")
            if value[0] != "empty":
                channels[channel] = _limited(self._transcript(row, value) or value)
        row.type, row.channels = "json", channels
        row.data = as_json({**msgspec.msgpack.decode(data), "channel_values": {}})

    def _transcript(self, row: CheckpointRow, value: Typed) -> Typed | None:
        """The list of messages that the value points to, if it is a pointer and they are all there."""
        if not self._entries or (pointer := _pointer(value)) is None:
            return None
        name, length = pointer
        key, messages, passed = (row.thread_id, row.ns, name), [], set()
        for number in range(length, 0, -1):
            while (fork := self._forks.get(key)) and number <= fork[1] and key not in passed:
                passed.add(key)
                key = (row.thread_id, row.ns, fork[0])
            if (entry := self._entries.get((key, number))) is None or entry[0] != "msgpack":
                return None
            messages.append(msgspec.Raw(entry[1]))
        return "msgpack", msgspec.msgpack.encode(messages[::-1])


def _pointer(value: Typed) -> tuple[str, int] | None:
    """The name and the length of the transcript that the value stands for, if it does."""
    wire, data = value
    if wire != "msgpack" or len(data) > _POINTER_BYTES:
        return None
    try:
        pointer = msgspec.msgpack.decode(data, type=msgspec.msgpack.Ext)
        return (
            msgspec.msgpack.decode(pointer.data, type=tuple[str, int]) if pointer.code == _TRANSCRIPT_POINTER else None
        )
    except _UNDECODABLE:
        return None


def as_json(fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode(fields, enc_hook=_object_as_json)


def _object_as_json(extension: Any) -> Any:
    """A stored object is its module, its class, and then what it was made from, such as a UUID's digits."""
    match msgspec.msgpack.decode(extension.data):
        case [str(), str(), made_from, *_]:
            return made_from
    return None


def _limited(value: Typed) -> tuple[str, bytes | None]:
    return value if len(value[1]) <= MAX_ROW_BYTES else (value[0], None)
