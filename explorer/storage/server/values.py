"""The states that the server has sent, in bounded memory. One that was dropped is fetched again."""

import threading
from collections.abc import Mapping

import msgspec

from explorer.storage.store import Key

GENERATION_BYTES = 16 * 2**20
_REFERENCE_BYTES, _OBJECT_BYTES = 8, 100

_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_Kept = dict[str, bytes | list[bytes]]


class KeptValues:
    """Every reply repeats the whole state, so a value or a list's item is kept only once.

    When the newer of two generations is full, the older one is dropped.
    """

    def __init__(self) -> None:
        self._newer: dict[Key, _Kept] = {}
        self._older: dict[Key, _Kept] = {}
        self._pool: dict[bytes, bytes] = {}
        self._size = 0
        self._lock = threading.Lock()

    def keep(self, key: Key, values: Mapping[str, bytes]) -> None:
        with self._lock:
            if self._size >= GENERATION_BYTES:
                self._older, self._newer, self._pool, self._size = self._newer, {}, {}, 0
            self._newer[key] = {
                name: [self._shared(bytes(item)) for item in _items(data)] if data[:1] == b"[" else self._shared(data)
                for name, data in values.items()
            }

    def get(self, key: Key) -> dict[str, bytes] | None:
        with self._lock:
            kept = self._newer.get(key, self._older.get(key))
        if kept is None:
            return None
        return {name: data if isinstance(data, bytes) else b"[%b]" % b",".join(data) for name, data in kept.items()}

    def _shared(self, data: bytes) -> bytes:
        self._size += _REFERENCE_BYTES if data in self._pool else len(data) + _OBJECT_BYTES
        return self._pool.setdefault(data, data)
