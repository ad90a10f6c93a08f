"""The rows that an application's saver has sent, kept for an export.

Secrets are known only once a whole thread has been read, so what may hold one stays in memory: metadata, errors and
questions. The rest goes to a file that has no name, and so vanishes even if the process is killed.
"""

import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from explorer.errors import Advice, CannotWrite
from explorer.storage.saver.rows import as_json
from explorer.storage.store import (
    MAX_ROW_BYTES,
    STATUS_CHANNELS,
    STEP_METADATA,
    Capability,
    CheckpointRow,
    Span,
    Store,
    ThreadKey,
    WriteRow,
)


class _Entry(NamedTuple):
    offset: int
    length: int
    metadata: bytes | None
    status_values: tuple[bytes | None, ...]


class SpoolStore(Store):
    kind = "saver"
    location = None
    capabilities = frozenset({Capability.ROWS})

    def __init__(self, name: str) -> None:
        self.name = name
        self.has_encrypted_metadata = False
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`discard` closes it)
        self._lock = threading.Lock()
        self._threads: dict[str, dict[str, dict[str, _Entry]]] = {}

    def add(self, row: CheckpointRow) -> None:
        writes = [replace(write, data=None) if write.channel in STATUS_CHANNELS else write for write in row.writes]
        packed = msgspec.msgpack.encode((row.parent_id, row.type, row.data, writes))
        values = tuple(write.data for write in row.writes if write.channel in STATUS_CHANNELS)
        entry = _Entry(self._file.tell(), len(packed), row.metadata, values)
        try:
            self._file.write(packed)
            self._file.flush()
        except OSError as error:
            raise CannotWrite(f"{tempfile.gettempdir()} cannot hold the rows meanwhile: {error.strerror}.") from None
        self._threads.setdefault(row.thread_id, defaultdict(dict))[row.ns][row.checkpoint_id] = entry

    def discard(self) -> None:
        self._threads.clear()
        self._file.close()

    def way_forward(self, capability: Capability) -> Advice:
        return Advice("It is a passing copy. Export the thread, and open that file.")

    def encrypts_metadata(self, thread_id: str) -> bool:
        return self.has_encrypted_metadata

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        chosen = self._threads.keys() if among is None or isinstance(among, Span) else self._threads.keys() & among
        return [
            ThreadKey(
                name, max(own.get("", ()), default=None), max(map(max, own.values())), sum(map(len, own.values()))
            )
            for name, own in ((name, self._threads[name]) for name in chosen)
        ]

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return filter(None, (self.whole_checkpoint(key.thread_id, "", key.head_id or "") for key in threads))

    def namespaces(self, thread_id: str) -> dict[str, int]:
        return {ns: len(entries) for ns, entries in sorted(self._threads.get(thread_id, {}).items())}

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        return sorted(self._entries(thread_id, ns), reverse=True)

    def checkpoints(
        self, thread_id: str, ns: str, ids: Iterable[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return filter(None, (self.whole_checkpoint(thread_id, ns, checkpoint_id) for checkpoint_id in ids))

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        if (entry := self._entries(thread_id, ns).get(checkpoint_id)) is None:
            return None
        with self._lock:
            self._file.seek(entry.offset)
            packed = self._file.read(entry.length)
        parent_id, wire, data, writes = _STORED.decode(packed)
        of_status = (write for write in writes if write.channel in STATUS_CHANNELS)
        for write, value in zip(of_status, entry.status_values, strict=True):
            write.data = value
        return CheckpointRow(thread_id, ns, checkpoint_id, parent_id, wire, data, entry.metadata, writes)

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for thread_id in thread_ids:
            places = ((found, ns) for ns, entries in self._threads.get(thread_id, {}).items() for found in entries)
            for row in filter(None, (self.whole_checkpoint(thread_id, ns, found) for found, ns in sorted(places))):
                yield replace(row, writes=[write for write in row.writes if write.channel in STATUS_CHANNELS])

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        rows = self.checkpoints(thread_id, ns, ids)
        return {row.checkpoint_id: own for row in rows if (own := [w for w in row.writes if w.channel == channel])}

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        for thread_id in thread_ids:
            entries = (entry for own in self._threads.get(thread_id, {}).values() for entry in own.values())
            yield from {(thread_id, _lasting(entry.metadata)) for entry in entries}

    def watch(self) -> "_NoChanges":
        return _NoChanges()

    def _entries(self, thread_id: str, ns: str) -> dict[str, _Entry]:
        return self._threads.get(thread_id, {}).get(ns, {})


class _NoChanges:
    def poll(self) -> Collection[str]:
        return ()


_STORED = msgspec.msgpack.Decoder(tuple[str | None, str, bytes | None, list[WriteRow]])


def _lasting(metadata: bytes | None) -> bytes:
    return as_json({key: value for key, value in json.loads(metadata or b"{}").items() if key not in STEP_METADATA})
