"""Keeps a value of many megabytes in memory once, however many checkpoints and writes repeat it."""

import threading
from collections.abc import Sequence

import msgspec
from xxhash import xxh3_128_intdigest

from explorer.values.wire import Bytes

LARGE = 2**23
"""From this many bytes on, a copy costs more than the care to avoid it."""

_unpack_text = msgspec.msgpack.Decoder(str).decode


def digest(data: Bytes) -> int:
    return xxh3_128_intdigest(memoryview(data))


def fingerprint(blob: tuple[str, Bytes | None]) -> object:
    """What to keep in order to know a blob again. A large one itself would keep its whole row in memory."""
    wire, data = blob
    return blob if data is None or len(data) < LARGE else (wire, digest(data))


def fingerprints(parts: Sequence[Bytes], whole: Bytes) -> Sequence[object]:
    """The same for the items of a list."""
    return parts if len(whole) < LARGE else list(map(digest, parts))


class LastLargeText:
    """Remembers one text. Nothing can change a text, so every reader may be given the same one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._digest: int | None = None
        self._text = ""

    def decode(self, packed: Bytes) -> str:
        wanted = digest(packed)
        with self._lock:
            if wanted != self._digest:
                self._digest, self._text = None, ""  # before the next one takes as much again
                self._digest, self._text = wanted, _unpack_text(packed)
            return self._text
