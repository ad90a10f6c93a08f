"""A live value in the JSON that `show` prints for it, to tell which value the user means.

The worker cannot import `explorer.values`, whose spelling this follows. Where the two differ, an edit is refused.
"""

import base64
import math
import re
from collections.abc import Iterable
from datetime import date, time, timezone
from enum import Enum
from typing import Any

from pydantic import RootModel

from .. import conventions
from ..conventions import BYTES, MASK, TYPE, in_set_order
from ..saving.content import PLAIN
from .objects import SEQUENCES, SETS, fields_of

MASKED = MASK.removesuffix("›")
_LABELS = ("damaged", "pickled", "encrypted", "cut off", "unknown")


class Unordered(list[Any]):
    """The items of a set."""


def shown(value: Any) -> Any:
    if isinstance(value, Enum):
        return shown(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray):
        return {TYPE: BYTES, "base64": base64.b64encode(value).decode()}
    if (fields := fields_of(value)) is not None:
        dump = getattr(value, "model_dump", None) or (value.dict if hasattr(value, "__fields__") else None)
        fields = dump() if dump else fields
        if isinstance(value, RootModel) and not isinstance(fields, dict):
            fields = {"root": fields}
        return {TYPE: f"{type(value).__module__}.{type(value).__name__}", **shown(fields)}
    if isinstance(value, dict):
        return dict(zip(key_names(value), map(shown, value.values()), strict=True))
    if isinstance(value, SETS):
        return Unordered(in_set_order(map(shown, value)))
    return list(map(shown, value)) if isinstance(value, SEQUENCES) else _as_text(value)


def _as_text(value: Any) -> Any:
    if hasattr(value, "get_secret_value"):
        return f"{MASKED}: {type(value).__name__}›"
    if isinstance(value, time) and value.tzinfo:
        return f"{value.replace(tzinfo=None).isoformat()} {_as_text(value.tzinfo)}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timezone):
        offset, *name = value.__getinitargs__()  # type: ignore[attr-defined]
        return name[0] if name else f"UTC offset {offset}"
    if type(value).__name__ == "ndarray":
        return {
            TYPE: "numpy.ndarray",
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "values": shown(value.tolist()),
        }
    return shown(value.pattern) if isinstance(value, re.Pattern) else str(value)


def stored_key(key: Any) -> Any:
    """An enum member, a date or a UUID is stored as a plain value where it is a key."""
    return key if type(key) in (str, int) else next(iter(PLAIN.loads_typed(PLAIN.dumps_typed({key: None}))))


def key_names(keys: Iterable[Any]) -> list[str]:
    """A dict's keys in JSON. Those that would read alike, such as 1 and "1", are numbered."""
    return conventions.key_names(map(stored_key, keys), (str,))


def is_label(data: Any) -> bool:
    """Whether it stands for a value that could not be read."""
    return isinstance(data, dict) and data.keys() == {TYPE, "detail"} and data[TYPE] in _LABELS


def is_unchanged(data: Any, live: Any) -> bool:
    """Whether what was typed says just what is shown for a value. `live` comes from `shown`."""
    return _agree(data, live, exactly=True)


def resembles(seen: Any, live: Any) -> bool:
    """Whether both can be the same item, allowing for what loading adds, such as a new field or a message's id."""
    return _agree(seen, live, exactly=False)


def _agree(data: Any, live: Any, *, exactly: bool) -> bool:
    if not exactly and is_label(data):
        return True
    if isinstance(data, dict) and isinstance(live, dict):
        if not exactly and "Message" in str(live.get(TYPE)) and "content" in data:
            told = (key for key in ("id", "content", "tool_call_id") if data.get(key) is not None)
            return all(resembles(data[key], live.get(key)) for key in told)
        if exactly and data.keys() != live.keys():
            return False
        keys = data.keys() if exactly else data.keys() - {TYPE}
        return all(key in live and _agree(data[key], live[key], exactly=exactly) for key in keys)
    if isinstance(data, list) and isinstance(live, list):
        if len(data) != len(live):
            return False
        if not isinstance(live, Unordered):
            return all(_agree(one, other, exactly=exactly) for one, other in zip(data, live, strict=True))
        return (sorted(map(repr, data)) == sorted(map(repr, live)) and not (exactly and MASKED in repr(live))) or all(
            any(_agree(one, other, exactly=exactly) for one in data) for other in live
        )
    if exactly and isinstance(live, str) and live.startswith(MASKED):
        return False  # the label does not say which secret is meant
    return (type(data) is type(live) or (isinstance(data, float) and isinstance(live, float))) and bool(data == live)
