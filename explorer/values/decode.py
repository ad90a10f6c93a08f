"""Decodes a stored blob. It never raises, and its time and memory are bounded by `limits`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from explorer.values import objects
from explorer.values.large import LARGE, LastLargeText, digest, fingerprints
from explorer.values.limits import MAX_BYTES, MAX_DEPTH, MAX_ITEMS
from explorer.values.model import Hidden, Opaque, Value
from explorer.values.wire import ITEMS, UNREADABLE, Bytes, Shape, first_byte, msgpack_container
from explorer.worker.conventions import key_names

_AT_ONCE = 2**18  # a larger container is split first, so that its items can be counted before they are built
_PREVIEWED = 100
_LONG_TEXT = b"\xdb"  # msgpack's tag
_PLAIN = frozenset((str, int, float, bool, bytes, type(None)))
_TOO_MANY = Opaque("cut off", f"more than {MAX_ITEMS:,} items")
_TOO_DEEP = Opaque("cut off", f"nested deeper than {MAX_DEPTH}")


class _Extension(NamedTuple):
    code: int
    payload: memoryview


_unpack = msgspec.msgpack.Decoder(ext_hook=_Extension).decode
_check = msgspec.msgpack.Decoder(msgspec.Raw).decode
_entries = msgspec.msgpack.Decoder(dict[Any, msgspec.Raw], ext_hook=_Extension).decode
_first_items = msgspec.msgpack.Decoder(
    msgspec.defstruct("FirstItems", [(f"item{n}", msgspec.Raw) for n in range(_PREVIEWED)], array_like=True)
).decode
_JSON = Shape[Any](Any)
_LARGE_TEXT = LastLargeText()


def sealed(wire: str) -> Opaque | None:
    """The label of a blob whose type says that it cannot be read, or could only be by running code."""
    if wire in ("msgpack", "json"):
        return None
    if "+" in wire:
        return Opaque("encrypted", wire.partition("+")[2])
    if wire == "pickle":
        return Opaque("pickled", "never loaded")
    return Opaque("unknown" if wire.isascii() else "damaged", f"stored as {wire!r}")


def decode(wire: str, data: Bytes | None) -> Value:
    if wire == "null":
        return None
    if data is None:
        return Opaque("cut off", "too large to read")
    if len(data) > MAX_BYTES:
        return _hidden(Opaque("cut off", f"{len(data):,} bytes, over the limit of {MAX_BYTES >> 20} MiB"), data)
    if wire in ("bytes", "bytearray"):
        return bytes(data)
    label = sealed(wire)
    return _hidden(label, data) if label else _Decoding().read(wire, data, 0)


def _hidden(label: Opaque, data: Bytes) -> Hidden:
    return Hidden.behind(label, digest(data))


def split_list(wire: str, data: Bytes | None) -> list[msgspec.Raw] | None:
    """The undecoded items of a stored list, or None if it is anything else or past the limits."""
    if data is None or len(data) > MAX_BYTES:
        return None
    if wire == "msgpack":
        kind, length = msgpack_container(data)
        if kind is not list or length > MAX_ITEMS:
            return None
    elif wire != "json" or first_byte(data) != b"[" or _json_overflows(data):
        return None
    try:
        return ITEMS.read(wire, data)
    except UNREADABLE:
        return None


def shared_prefix(a: Sequence[Any], b: Sequence[Any]) -> int:
    shorter = min(len(a), len(b))
    if a[:shorter] == b[:shorter]:
        return shorter
    return next(n for n in range(shorter) if a[n] != b[n])


class ChannelDecoder:
    """Decodes one channel at step after step. An unchanged value, or the unchanged start of a list, is reused."""

    def __init__(self) -> None:
        self._last: tuple[Sequence[object], list[Value]] = ([], [])
        self._last_whole: tuple[object, Value] = (None, None)

    def decode(self, wire: str, data: Bytes | None) -> Value:
        items = split_list(wire, data)
        if items is None or data is None:
            stored, value = (wire, None if data is None else digest(data)), self._last_whole[1]
            if stored != self._last_whole[0]:
                value = decode(wire, data)
                self._last_whole = (stored, value)
            return value
        (last_prints, last_values), prints = self._last, fingerprints(items, data)
        values = last_values[: shared_prefix(last_prints, prints)]
        decoding = _Decoding(MAX_ITEMS - len(items))
        for item in items[len(values) :]:
            if decoding.items_left < 0:
                return [*values, _hidden(_TOO_MANY, data)]
            values.append(decoding.read(wire, item, 1))
        self._last = (prints, values)
        return values


def _json_overflows(data: Bytes) -> bool:
    # JSON states no lengths, but it cannot hold more items than commas and brackets.
    if len(data) < MAX_ITEMS or first_byte(data) == b'"':
        return False
    return sum(map(bytes(data).count, (b",", b"[", b"{"))) > 2 * MAX_ITEMS


class _Decoding:
    """One value's decoding, which spends one budget of items."""

    def __init__(self, items_left: int = MAX_ITEMS) -> None:
        self.items_left = items_left
        self._is_json = False
        self._data: Bytes = b""
        self._digest: int | None = None

    def read(self, wire: str, data: Bytes, depth: int) -> Value:
        self._is_json, self._data, self._digest = wire != "msgpack", data, None
        return self._json(data) if self._is_json else self._msgpack(data, depth)

    def _hidden(self, label: Opaque) -> Hidden:
        """The part that is left out may have changed whenever the blob around it has."""
        self._digest = self._digest or digest(self._data)
        return Hidden.behind(label, self._digest)

    def _json(self, data: Bytes) -> Value:
        try:
            return self._hidden(_TOO_MANY) if _json_overflows(data) else self._finish(_JSON.from_json(data), 0)
        except UNREADABLE as error:
            return _hidden(_failure(error), data)

    def _msgpack(self, data: Bytes, depth: int) -> Value:
        if depth > MAX_DEPTH:
            return self._hidden(_TOO_DEEP)
        try:
            _check(data)  # a false length in a header would otherwise be allocated
            if len(data) > _AT_ONCE:
                kind, length = msgpack_container(data)
                if kind:
                    return (
                        self._large_list(data, length, depth) if kind is list else self._large_dict(data, length, depth)
                    )
                if len(data) >= LARGE and first_byte(data) == _LONG_TEXT:
                    return _LARGE_TEXT.decode(data)
            return self._finish(_unpack(data), depth)
        except UNREADABLE as error:
            return _hidden(_failure(error), data)

    def _large_list(self, data: Bytes, length: int, depth: int) -> Value:
        if length > max(self.items_left, _PREVIEWED):
            items = list(msgspec.structs.astuple(_first_items(data)))
        else:
            items = ITEMS.from_msgpack(data)
        self.items_left -= len(items)
        values = []
        for item in items:
            if self.items_left < 0:
                break
            values.append(self._msgpack(item, depth + 1))
        if len(values) < length:
            values.append(self._hidden(Opaque("cut off", f"{length - len(values):,} more items")))
        return values

    def _large_dict(self, data: Bytes, length: int, depth: int) -> Value:
        if length > self.items_left:
            return self._hidden(_TOO_MANY)
        self.items_left -= length
        entries, too_many = _entries(data), self._hidden(_TOO_MANY)
        return {
            key: self._msgpack(item, depth + 1) if self.items_left >= 0 else too_many
            for key, item in zip(self._keys(entries), entries.values(), strict=True)
        }

    def _finish(self, value: Value, depth: int) -> Value:
        """Counts what msgspec built, and replaces each stored object in it."""
        kind = type(value)
        if kind in _PLAIN:
            return value
        if depth > MAX_DEPTH:
            return self._hidden(_TOO_DEEP)
        if kind is not dict and kind is not list and kind is not _Extension:
            return str(value)
        self.items_left -= len(value)
        if self.items_left < 0:
            return self._hidden(_TOO_MANY)
        depth += 1
        try:
            if kind is _Extension:
                return objects.from_extension(value.code, self._msgpack(value.payload, depth))
            if kind is list:
                return [item if type(item) in _PLAIN else self._finish(item, depth) for item in value]
            has_odd_key = False
            for key, item in value.items():  # in place: msgspec has just built it
                if type(item) not in _PLAIN:
                    value[key] = self._finish(item, depth)
                if type(key) is not str:
                    has_odd_key = True
            if has_odd_key:
                value = dict(zip(self._keys(value), value.values(), strict=True))
            return objects.from_lc(value) if self._is_json and "lc" in value else value
        except objects.MALFORMED:
            return value if kind is dict else self._hidden(Opaque("damaged", "a malformed object"))

    def _keys(self, keys: Iterable[Value]) -> list[str | int]:
        """As the parts of a path, which are text or whole numbers."""
        return key_names((self._object_key(key) if type(key) is _Extension else key for key in keys), (str, int))

    def _object_key(self, key: _Extension) -> str:
        finished = self._finish(key, MAX_DEPTH - 10)
        return str(getattr(finished, "value", finished))


def _failure(error: Exception) -> Opaque:
    return _TOO_DEEP if isinstance(error, RecursionError) else Opaque("damaged", str(error))
