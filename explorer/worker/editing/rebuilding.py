"""Turns typed text into a value of the kind that belongs in its place, so that objects keep their classes."""

import base64
import inspect
import json
from collections import deque
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from pathlib import PurePath
from typing import Any, Literal, get_origin
from uuid import UUID

from langchain_core.messages import BaseMessage, convert_to_messages
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ..errors import Refused
from ..saving.serializers import data_class
from .objects import MISSING, construct, fields_of, hint_of_item, options

_JSON_TYPES = (str, int, float, bool, type(None), list, dict, tuple)
_TEXTS = (str, Enum, date, time, timedelta, UUID, PurePath)
SEQUENCES = (list, tuple, set, frozenset, deque)


def parse(text: str, old: Any, hint: Any) -> Any:
    """JSON, or the text itself where text belongs."""
    try:
        return json.loads(text)
    except ValueError as error:
        declared = options(hint)
        is_scalar = old is not MISSING and type(old) not in _JSON_TYPES and not isinstance(old, SEQUENCES)
        is_open = (old is MISSING or old is None) and Any in declared and not text.lstrip().startswith(("{", "["))
        holds_text = any(map(_is_written_as_text, declared))
        if isinstance(old, str) or holds_text or is_open or (is_scalar and fields_of(old) is None):
            return text
        raise Refused(f"it is not JSON ({error}), and this field does not hold text") from None


def _is_written_as_text(kind: Any) -> bool:
    return get_origin(kind) is Literal or (inspect.isclass(kind) and not get_origin(kind) and issubclass(kind, _TEXTS))


def rebuild(data: Any, old: Any, hint: Any, like: Any = MISSING) -> Any:
    """`old` is the value that `data` replaces. Where there is none, `like` is a neighbour that shows the class."""
    model = like if old is MISSING or old is None else old
    built = _build(data, old, model, hint)
    return _validated(built, old, hint)


def _build(data: Any, old: Any, model: Any, hint: Any) -> Any:
    if isinstance(data, dict):
        return _build_dict(dict(data), old, model, hint)
    if isinstance(data, list):
        olds = list(old) if isinstance(old, SEQUENCES) else []
        by_id = {item.id: item for item in olds if isinstance(item, BaseMessage)}
        item_hint = hint_of_item(hint, old, 0)
        items = []
        for position, item in enumerate(data):
            # A list is rewritten freely, so only an id tells which old item a new one is.
            before = by_id.get(item.get("id"), MISSING) if isinstance(item, dict) and item.get("id") else MISSING
            items.append(rebuild(item, before, item_hint, olds[min(position, len(olds) - 1)] if olds else MISSING))
        return type(model)(items) if type(model) in SEQUENCES else items
    if isinstance(data, str) and data.startswith("‹masked"):
        raise Refused("it holds the label of a masked secret, which would replace the secret. Edit a narrower path")
    if data is None or model is MISSING or isinstance(model, SEQUENCES) or fields_of(model) is not None:
        return data
    if isinstance(model, float) and data in ("nan", "inf", "-inf"):
        return float(data)
    return data if type(model) in _JSON_TYPES else TypeAdapter(type(model)).validate_python(data)


def _build_dict(data: dict[str, Any], old: Any, model: Any, hint: Any) -> Any:
    named = data.pop("$type", None)
    if named == "builtins.bytes":
        return base64.b64decode(data["base64"])
    module, _, name = str(named).rpartition(".")
    kind = data_class(module, name) if named else type(model) if fields_of(model) is not None else None
    if named and kind is None:
        raise Refused(f"{named} is not a data class that the graph's code imports")
    if kind is None:
        olds = model if isinstance(model, dict) else {}
        keys = {str(key): key for key in olds}  # JSON has only text for keys
        return {
            keys.get(key, key): rebuild(item, olds.get(keys.get(key), MISSING), hint_of_item(hint, olds, key))
            for key, item in data.items()
        }
    if issubclass(kind, BaseMessage):
        if not named and {"role", "type"} & data.keys():
            kind = type(convert_to_messages([{"content": "", "tool_call_id": "", **data}])[0])
        elif not named and old is MISSING:
            raise Refused('a new message needs a role, as in {"role": "user", "content": "…"}')
        if "role" not in kind.model_fields:
            data.pop("role", None)
        data.pop("type", None)
    known = (fields_of(model) or {}) if type(model) is kind else {}
    fields = {key: rebuild(item, known.get(key, MISSING), Any) for key, item in data.items()}
    if issubclass(kind, BaseMessage) and type(old) is kind:
        fields = {**known, **fields}  # a message keeps its id, its tool calls and all else that was left out
    return construct(kind, fields, known)


def _validated(value: Any, old: Any, hint: Any) -> Any:
    if hint is Any:
        return value
    try:
        adapter = TypeAdapter(hint)
        if old is not MISSING and old is not None:
            adapter.validate_python(old, strict=True)
    except (PydanticUserError, ValidationError, NameError):
        return value  # nothing checks a TypedDict's hints, so they can be unusable or untrue
    if str in options(hint) and isinstance(value, int | float):
        with suppress(ValidationError):
            return adapter.validate_python(value)
        typed = json.dumps(value)
        raise Refused(f"""this field holds text. Write "{typed}" with the quotes, which in a shell is '"{typed}"'.""")
    return adapter.validate_python(value)
