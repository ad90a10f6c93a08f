"""Paths into a value, written as `plan.files[0]` or `files["/notes.md"]`."""

import functools
import json
import re
from collections.abc import Sequence

from explorer.errors import BadInput, CannotRead, NotFound
from explorer.values.model import ABSENT, Value, is_unreadable

Path = tuple[str | int, ...]

_BARE_KEY = r'[^.\[\]"=\s]+'
_PART = re.compile(rf"""\.({_BARE_KEY})|\[(-?[0-9]{{1,20}})\]|\[("(?:[^"\\]|\\.)*")\]|\['([^']*)'\]""")
_KEYS_LISTED = 30


def parse_path(text: str) -> Path:
    text = text.strip()
    rest = text if text.startswith("[") else f".{text}"
    parts: list[str | int] = []
    while rest:
        match = _PART.match(rest)
        try:
            if match is None:
                raise ValueError(rest)
            key, index, quoted, single_quoted = match.groups()
            parts.append(key or (int(index) if index else json.loads(quoted) if quoted else single_quoted))
        except ValueError:
            raise BadInput(f'{text!r} is not a path. Write it like plan.files[0] or files["a.py"].') from None
        rest = rest[match.end() :]
    return tuple(parts)


def format_path(path: Sequence[str | int]) -> str:
    return "".join(map(_format_part, path)).removeprefix(".")


@functools.lru_cache(maxsize=1024)
def _format_part(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    if part.isprintable() and "/" not in part and re.fullmatch(_BARE_KEY, part):
        return f".{part}"
    return f"[{json.dumps(part, ensure_ascii=False)}]"


def child(value: Value, part: str | int) -> Value:
    """The item of `value` at one key or index, or ABSENT."""
    if isinstance(value, dict):
        return value.get(part, ABSENT)
    if isinstance(value, list) and isinstance(part, int) and -len(value) <= part < len(value):
        return value[part]
    return ABSENT


def lookup(value: Value, path: Sequence[str | int]) -> Value:
    for part in path:
        value = child(value, part)
    return value


def resolve(value: Value, path: Sequence[str | int]) -> Value:
    """Like `lookup`, but a path that leads nowhere is refused with what does exist there."""
    for depth, part in enumerate(path):
        found = child(value, part)
        if found is ABSENT:
            where = format_path(path[:depth]) or "The state"
            if is_unreadable(value):
                raise CannotRead(f"{format_path(path)} cannot be read, because {where} is {value}.")
            raise NotFound(f"There is no {format_path(path[: depth + 1])}. {where} {_contents(value)}.")
        value = found
    return value


def _contents(value: Value) -> str:
    if not isinstance(value, dict | list):
        return "is a single value"
    if not value:
        return "is empty"
    if isinstance(value, list):
        return f"has the items [0] to [{len(value) - 1}]"
    keys = [format_path([key]) for key in list(value)[:_KEYS_LISTED]]
    more = f" and {len(value) - len(keys)} more" if len(value) > len(keys) else ""
    return f"has the keys {', '.join(keys)}{more}"
