"""Turns what was unpickled into ordinary values, where it is only data."""

from datetime import datetime, timedelta, timezone
from typing import Any
from uuid import UUID

from .unpickling import Inert

MAX_DEPTH = 100
MAX_PARTS = 1_000_000
"""A pickle can name one list many times, so a small file can spell a huge value."""


class NotPlain(ValueError):
    """It holds an object that only the application could rebuild, or is too deep or too large."""


def plain(value: Any) -> Any:
    parts = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal parts
        parts += 1
        if depth > MAX_DEPTH or parts > MAX_PARTS:
            raise NotPlain
        if isinstance(value, dict):
            return {convert(key, depth + 1): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)([convert(item, depth + 1) for item in value])
        if not isinstance(value, Inert):
            return value
        match value.name, convert(value.arguments, depth + 1), convert(value.state, depth + 1):
            case "uuid.UUID", (), {"int": int(number)}:
                return UUID(int=number)
            case "datetime.datetime", (bytes(), *_) as arguments, None:
                return datetime(*arguments)
            case "datetime.timezone", tuple(arguments), None:
                return timezone(*arguments)
            case "datetime.timedelta", tuple(arguments), None:
                return timedelta(*arguments)
            case "__builtin__.set", (list(items),), None:
                return set(items)
        raise NotPlain

    try:
        return convert(value, 0)
    except (TypeError, ValueError, OverflowError):
        raise NotPlain from None
