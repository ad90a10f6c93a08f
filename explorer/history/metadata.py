"""Compares a checkpoint's metadata with what a person types."""

from collections.abc import Mapping

import msgspec

_MISSING = object()
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_decode = msgspec.json.Decoder(dict[str, object]).decode


def read_metadata(stored: bytes | None) -> dict[str, object]:
    try:
        return _decode(stored or b"{}")
    except (ValueError, RecursionError):
        return {}


def has_values(metadata: Mapping[str, object], where: Mapping[str, object]) -> bool:
    """A tuple or a set in `where` gives alternatives."""
    return all(
        any(_equals(_look_up(metadata, key), one) for one in (wanted if isinstance(wanted, tuple | set) else (wanted,)))
        for key, wanted in where.items()
    )


def equal_scalars(wanted: object) -> list[str | int | float | bool | None] | None:
    """Every stored text, flag, null and whole number that `has_values` takes for this. None if they are not known."""
    found: list[str | int | float | bool | None] = []
    for one in wanted if isinstance(wanted, tuple | set) else (wanted,):
        parsed = _parsed(one)
        if not (parsed is None or type(parsed) in (str, int, float, bool)):
            return None
        found += [str(one), parsed]  # type: ignore[list-item]
    return found


def _look_up(value: object, key: str) -> object:
    """`user.id` is the key of that name, or else `id` inside `user`."""
    if not isinstance(value, Mapping):
        return _MISSING
    if key in value:
        return value[key]
    outer, dot, inner = key.partition(".")
    return _look_up(value.get(outer), inner) if dot else _MISSING


def _equals(stored: object, wanted: object) -> bool:
    """`42` is the number and the text, `true` and `True` are the flag, and a list has each of its items."""
    if isinstance(stored, str):
        return stored == str(wanted) or stored == _parsed(wanted)
    if isinstance(stored, list) and any(_equals(item, wanted) for item in stored):
        return True
    wanted = _parsed(wanted)
    return stored == wanted and isinstance(stored, bool) == isinstance(wanted, bool)


def _parsed(wanted: object) -> object:
    if not isinstance(wanted, str):
        return wanted
    try:
        return msgspec.json.decode(wanted)
    except ValueError:
        return _WORDS.get(wanted.lower(), wanted)
