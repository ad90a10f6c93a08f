"""A value as text that a person can edit, and that reads back without loss."""

import json

from explorer.display.text import visible
from explorer.errors import BadInput
from explorer.values.model import Opaque, Scalar, Value
from explorer.values.plain import to_json

_LONGEST = 50_000


def plain_text(value: Value) -> str | None:
    """The value itself, if it is text that an editor can show as it is."""
    text = value.value if isinstance(value, Scalar) else value
    is_shown_as_is = isinstance(text, str) and len(text) <= _LONGEST and _without_controls(text)
    return text if is_shown_as_is else None


def json_text(value: Value) -> str | None:
    """None if the value is too large to edit, or holds something that is not shown."""
    pending, room = [value], _LONGEST
    while pending:
        item = pending.pop()
        room -= 10 + (len(item) if isinstance(item, str | dict | list) else 0)
        if room < 0 or isinstance(item, Opaque | bytes):
            return None
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    text = json.dumps(to_json(value), ensure_ascii=False)
    # What `visible` writes for a control character that JSON lets through is a JSON escape.
    return visible(
        text if len(text) <= 70 else json.dumps(json.loads(text), ensure_ascii=False, indent=2), multiline=True
    )


def as_typed(value: Value) -> str:
    """For a field of a form: text as it is where an editor can show that, and else JSON."""
    text = plain_text(value)
    return visible(json.dumps(to_json(value), ensure_ascii=False)) if text is None else text


def read_typed(text: str, old: Value, name: str) -> Value:
    """What a field that began as `as_typed(old)` now holds."""
    if plain_text(old) is not None:
        return text
    try:
        return json.loads(text)
    except ValueError as error:
        raise BadInput(f"{name} must be JSON, with text in quotes: {error}.") from None


def _without_controls(text: str) -> bool:
    flat = text.replace("\n", "").replace("\t", "")
    return visible(flat) == flat
