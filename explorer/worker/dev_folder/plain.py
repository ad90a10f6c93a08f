"""Turns what was unpickled into ordinary values, where it is only data."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any
from uuid import UUID

from .unpickling import Inert, is_quick_key

MAX_DEPTH = 100


class NotPlain(ValueError):
    """It holds an object that only the application could rebuild, or is too deep or too large."""


def plain(value: Any, budget: Iterator[int]) -> Any:
    """Each part uses up one of `budget`: a pickle can name one list many times, and so spell a huge value."""

    def convert(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or next(budget, None) is None:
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
            case "__builtin__.set", (list(items),), None if all(map(is_quick_key, items)):
                return set(items)
        raise NotPlain

    try:
        return convert(value, 0)
    except (TypeError, ValueError, OverflowError):
        raise NotPlain from None
