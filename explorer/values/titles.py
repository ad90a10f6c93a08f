"""Finds the words that say what a thread is about, in an input or a state of any shape."""

import re
from collections.abc import Iterator

from explorer.values.messages import blocks_of, role_of
from explorer.values.model import Value

TITLE_LENGTH = 200
MESSAGES = "messages"

_USER = ("user", "human")
_SPEAKERS = (*_USER, "system", "developer", "assistant", "ai", "tool")
_NAMING = ("id", "author", "from", "from_email", "sender", "to", "to_email", "recipient")
_HEADING_END = re.compile(r"\n(?<=\w\n)\n")
_DEPTH = 5
_ITEMS = 200


def as_title(text: str) -> str:
    """One line of bounded length. A heading is set off from the paragraph after it."""
    start = text.strip()[: TITLE_LENGTH * 5]
    if "\n" in start:
        start = _HEADING_END.sub(" · ", start.replace("\r\n", "\n"))
    line = " ".join(start.split())
    return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1] + "…"


def first_user_message(value: Value, key: object = None, depth: int = _DEPTH) -> str | None:
    """Its text. Under `messages`, a plain string is the user's, as it is for LangChain."""
    if message := _as_message(value, key):
        return _text(message) or None if role_of(message) == "human" else None
    parts = _parts(value, key) if depth else []
    if len(parts) > 1:
        parts.sort(key=lambda part: part[0] != MESSAGES)
    for name, item in parts:
        if text := first_user_message(item, name, depth - 1):
            return text
    return None


def first_text(value: Value) -> str | None:
    """An id or an address is taken only if there is nothing else, and a secret never."""
    from explorer.values.secrets import secrets_of_metadata  # its patterns would slow every start

    first_id = None
    for key, text in _texts(value, "", _DEPTH):
        if not any(secrets_of_metadata({key: as_title(text)})):
            if not (key in _NAMING or key.endswith(("_id", "Id", "_ids"))):
                return text
            first_id = first_id or text
    return first_id


def _texts(value: Value, key: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield from [(key, value)] if value.strip() else ()
    elif _as_message(value, key):
        return  # a system prompt or a greeting is the same in every thread
    elif isinstance(value, dict) and value.get("type") in ("text", "input_text"):
        yield from _texts(value.get("text"), key, 0)
    elif depth:
        for name, item in _parts(value, key):
            yield from _texts(item, str(name), depth - 1)


def _parts(value: Value, key: object) -> list[tuple[object, Value]]:
    """A list's items go by the list's key."""
    if isinstance(value, dict):
        return list(value.items())[:_ITEMS]
    return [(key, item) for item in value[:_ITEMS]] if isinstance(value, list) else []


def _as_message(value: Value, key: object) -> Value:
    match value:
        case str() if key == MESSAGES:
            return {"role": "user", "content": value}
        case [str(role), str() | list() as content] if role in _SPEAKERS and isinstance(value, list):
            return {"role": role, "content": content}
    return value if role_of(value) else None


def _text(message: Value) -> str:
    blocks = (b.get("text") if isinstance(b, dict) else b for b in blocks_of(message))
    return " ".join(block for block in blocks if isinstance(block, str)).strip()
