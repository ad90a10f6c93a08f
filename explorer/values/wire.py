"""The two wire formats, msgpack and JSON, read piece by piece so that large values can stay undecoded."""

import json
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")
Bytes = bytes | memoryview | msgspec.Raw

UNREADABLE = (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError)
"""What msgspec and json raise on bytes that are not what they should be."""


class Shape(Generic[T]):
    """Decodes either wire format into one msgspec type."""

    def __init__(self, target: Any) -> None:
        self.from_msgpack: Callable[[Bytes], T] = msgspec.msgpack.Decoder(target).decode
        self._from_strict_json: Callable[[Bytes], T] = msgspec.json.Decoder(target).decode

    def from_json(self, data: Bytes) -> T:
        try:
            return self._from_strict_json(data)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's savers write NaN and JavaScript's write lone surrogates, which strict JSON forbids.
            lenient = json.loads(bytes(data), parse_constant=str)
            return self._from_strict_json(json.dumps(lenient, ensure_ascii=False).encode("utf-8", "replace"))

    def read(self, wire: str, data: Bytes) -> T:
        return self.from_msgpack(data) if wire == "msgpack" else self.from_json(data)


ITEMS = Shape[list[msgspec.Raw]](list[msgspec.Raw])


def first_byte(data: Bytes) -> bytes:
    return bytes(memoryview(data)[:1])


def msgpack_container(data: Bytes) -> tuple[type[Any] | None, int]:
    """Whether `data` is a list or a dict, and the length that its header claims."""
    head = bytes(memoryview(data)[:5]) or b"\0"
    tag = head[0]
    if 0x80 <= tag <= 0x9F:
        return dict if tag < 0x90 else list, tag & 0x0F
    if 0xDC <= tag <= 0xDF:
        return list if tag < 0xDE else dict, int.from_bytes(head[1 : 5 if tag & 1 else 3])
    return None, 0
