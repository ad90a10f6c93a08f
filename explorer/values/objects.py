"""Turns a stored constructor call (a class name and its arguments) into a value that reads naturally."""

import datetime
import math
import struct
import sys
import uuid
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from xxhash import xxh3_128_intdigest

from explorer.values.limits import MAX_ITEMS
from explorer.values.model import Collection, Hidden, Object, Opaque, Scalar, Value
from explorer.worker.conventions import in_set_order

_SETS = {"builtins.set", "builtins.frozenset", "Set"}
_SPELLINGS: dict[str, Callable[..., str]] = {
    "UUID": lambda digits: str(uuid.UUID(digits)),
    "date": lambda *parts: datetime.date(*parts).isoformat(),
    "time": lambda tzinfo=None, **parts: datetime.time(**parts).isoformat() + (f" {tzinfo.value}" if tzinfo else ""),
    "timedelta": lambda *parts: str(datetime.timedelta(*parts)),
    "timezone": lambda offset, name=None: name or f"UTC offset {offset.value}",
    "compile": lambda pattern, _flags: pattern,
    "PosixPath": lambda *parts: str(PurePosixPath(*parts)),
    "WindowsPath": lambda *parts: str(PureWindowsPath(*parts)),
}
_STANDARD_MODULES = {"uuid", "datetime", "re", "pathlib"}
_ARRAY_FORMATS = dict(zip("b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split(), "?bhiqBHIQefd", strict=True))  # noqa: SIM905

MALFORMED = (ValueError, TypeError, AttributeError, OverflowError, LookupError, struct.error)
"""What the functions here raise when the arguments do not fit the class."""


def construct(type_name: str, args: list[Value], fields: dict[Any, Value]) -> Value:
    name = type_name.rpartition(".")[2]
    if name in _SPELLINGS and type_name.partition(".")[0] in _STANDARD_MODULES:
        return Scalar(type_name, _SPELLINGS[name](*args, **fields))
    if name in ("SecretStr", "SecretBytes"):
        return Hidden.behind(Opaque("masked", name), hash(repr(args)))
    if name == "Send" and len(args) >= 2:
        return Object(type_name, dict(zip(("node", "arg", "timeout"), args, strict=False)))
    if type_name in _SETS:
        return Collection(type_name, in_set_order(args[0]))
    if type_name == "collections.deque":
        return Collection(type_name, args[0])
    if type_name in ("builtins.bytes", "builtins.bytearray"):
        return bytes.fromhex(args[0])
    if len(args) == 1 and not fields:
        only = args[0]
        return Object(type_name, {"value": only}) if isinstance(only, dict | list) else Scalar(type_name, only)
    return Object(type_name, {"args": args, **fields} if args else fields)


def from_extension(code: int, parts: Value) -> Value:
    """One of LangGraph's msgpack extension types, with its payload already decoded."""
    if code == 7 or isinstance(parts, Opaque):  # 7 wraps a DeltaChannel's snapshot
        return parts
    if code == 6:
        return _array(*parts)
    if code == 8:
        return Hidden.behind(Opaque("unknown", "a transcript that the saver keeps elsewhere"), repr(parts))
    if not 0 <= code <= 5:
        return Hidden.behind(Opaque("unknown", f"msgpack extension {code}"), hash(repr(parts)))
    module, name, payload = parts[:3]
    if isinstance(payload, Opaque):
        return payload
    type_name = sys.intern(module + "." + name)
    if code in (0, 3):
        return construct(type_name, [payload], {})
    if code == 1:
        return construct(type_name, list(payload), {})
    # A pydantic RootModel dumps as its bare root.
    return construct(type_name, [], payload if isinstance(payload, dict) else {"root": payload})


def from_lc(stored: dict[Any, Value]) -> Value:
    """A JSON object with an `lc` key, as LangChain and LangGraph.js write classes."""
    match stored:
        case {"type": "constructor", "id": list(path)}:
            return construct(".".join(path), stored.get("args") or [], stored.get("kwargs") or {})
        case {"type": "undefined"}:
            return None
    return stored


def _array(dtype: str, shape: list[int], order: str, data: bytes) -> Object:
    fields: dict[str, Value] = {"dtype": dtype, "shape": shape}
    if len(shape) > 64:
        raise ValueError("too many dimensions")
    count, letter = math.prod(max(int(size), 1) for size in shape), _ARRAY_FORMATS.get(dtype[1:])
    if letter is None or not data:
        fields["data"] = data
    elif count * len(shape) > MAX_ITEMS:
        fields["values"] = Hidden.behind(Opaque("cut off", f"{count:,} numbers"), xxh3_128_intdigest(data))
    else:
        flat = struct.unpack(f"{'>' if dtype[0] == '>' else '<'}{count}{letter}", data)
        fields["values"] = _nest(flat, shape, order)
    return Object("numpy.ndarray", fields)


def _nest(flat: tuple[Value, ...], shape: list[int], order: str) -> Value:
    if len(shape) <= 1:
        return list(flat) if shape else flat[0]
    rows, width = shape[0], len(flat) // max(shape[0], 1)
    slices = (flat[row::rows] if order == "F" else flat[row * width : (row + 1) * width] for row in range(rows))
    return [_nest(part, shape[1:], order) for part in slices]
