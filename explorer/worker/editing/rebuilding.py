"""Turns typed text into a value of the kind that belongs in its place, so that objects keep their classes."""

import base64
import inspect
import json
import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Literal, get_origin
from uuid import UUID

from langchain_core.messages import BaseMessage, convert_to_messages
from pydantic import BaseModel, PydanticUserError, RootModel, TypeAdapter, ValidationError
from typing_extensions import is_typeddict

from ..conventions import BYTES, TYPE, UNFOLDED
from ..errors import Refused
from ..saving.serializers import data_class
from .objects import MISSING, SEQUENCES, construct, field_names, fields_of, hint_of_item, hint_of_key, options
from .shown import MASKED, is_label, is_unchanged, key_names, shown

_JSON_TYPES = (str, int, float, bool, type(None), list, dict, tuple)
_TEXTS = (str, Enum, date, time, timedelta, UUID, PurePath)


class _TypedNumber(float):
    """A number whose digits a float would change, such as 19.90. A Decimal keeps them."""

    digits: str


def _number(digits: str) -> float:
    if repr(float(digits)) == digits:
        return float(digits)
    number = _TypedNumber(digits)
    number.digits = digits
    return number


def parse(text: str, old: Any, hint: Any) -> Any:
    """JSON, or the text itself where text belongs."""
    try:
        return json.loads(text, parse_float=_number)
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
    may_be_unchanged = (
        len(data) == len(old) if isinstance(data, list) and isinstance(old, SEQUENCES) else old is not MISSING
    )
    if may_be_unchanged and is_unchanged(data, shown(old)):
        return old  # JSON cannot say all that it is
    model = like if old is MISSING or old is None else old
    built = _build(data, old, model, hint)
    return _validated(built, old, hint)


def _build(data: Any, old: Any, model: Any, hint: Any) -> Any:
    if isinstance(data, _TypedNumber) and not isinstance(model, RootModel):
        if isinstance(model, Decimal) or (Decimal in options(hint) and not isinstance(model, float)):
            return Decimal(data.digits)
        data = float(data)
    if isinstance(model, RootModel) and not isinstance(data, dict | None):  # as it is shown inside another model
        return type(model)(rebuild(data, model.root, Any))
    if isinstance(data, dict):
        return _build_dict(dict(data), old, model, hint)
    if isinstance(data, list):
        items = _build_list(data, old, hint)
        if hasattr(model, "_make") and len(items) == len(model):  # likewise a named tuple
            return model._make(items)
        return type(model)(items) if type(model) in SEQUENCES else items
    if isinstance(data, str) and data.startswith(MASKED):
        raise Refused("it holds the label of a masked secret, which would replace the secret. Edit a narrower path")
    if data is None or model is MISSING or isinstance(model, SEQUENCES) or fields_of(model) is not None:
        return data
    if isinstance(model, float) and data in ("nan", "inf", "-inf"):
        return float(data)
    if isinstance(model, re.Pattern) and isinstance(data, str):
        return re.compile(data, model.flags)
    return data if type(model) in _JSON_TYPES else TypeAdapter(type(model)).validate_python(data)


def _build_list(data: list[Any], old: Any, hint: Any) -> list[Any]:
    olds = list(old) if isinstance(old, SEQUENCES) else []
    by_id = {item.id: item for item in olds if isinstance(item, BaseMessage)}
    by_text: dict[str, deque[Any]] = {}
    for item in (item for item in olds if not (isinstance(item, BaseMessage) and item.id)):
        by_text.setdefault(_fingerprint(shown(item)), deque()).append(item)
    items, item_hint = [], hint_of_item(hint, old, 0)
    for position, item in enumerate(data):
        # A list is rewritten freely, so only an id, or the same text, tells which old item a new one is.
        before = by_id.get(item.get("id"), MISSING) if isinstance(item, dict) and item.get("id") else MISSING
        if before is MISSING and (alike := by_text.get(_fingerprint(item))):
            before = alike.popleft()
        items.append(rebuild(item, before, item_hint, olds[min(position, len(olds) - 1)] if olds else MISSING))
    return items


def _fingerprint(data: Any) -> str:
    """The same for two spellings of a value, whatever the order of its sets."""
    if isinstance(data, dict):
        return repr(sorted((key, _fingerprint(item)) for key, item in data.items()))
    return repr(sorted(map(_fingerprint, data))) if isinstance(data, list) else repr(data)


def new_key(name: Any, hint: Any) -> Any:
    """JSON and paths have only text and whole numbers, so the hint tells what kind of key is meant."""
    for spelling in (name, *([int(name)] if isinstance(name, str) and name.lstrip("-").isdecimal() else ())):
        with suppress(PydanticUserError, ValidationError, NameError):
            return TypeAdapter(hint_of_key(hint)).validate_python(spelling)
    return name


def _class_named(data: dict[str, Any], model: Any, hint: Any) -> Any:
    """The class that `$type` names, or None where it is a key like any other, as in .NET's or Bluesky's JSON."""
    named, fields = data.get(TYPE), fields_of(model)
    own = model if isinstance(model, dict) else fields or {}
    if not isinstance(named, str) or (TYPE in own and own[TYPE] == named):
        return None
    if is_label(data):
        raise Refused("it holds the label of a value that is not shown, which would replace it. Edit a narrower path")
    if named == UNFOLDED:
        raise Refused("these are the writes of a DeltaChannel. Give the value itself")
    module, _, name = named.rpartition(".")
    if named == f"{type(model).__module__}.{type(model).__name__}" and fields is not None:
        return type(model)
    kind = bytes if named == BYTES else data_class(module, name)
    if kind is None and TYPE not in own and (fields is not None or not any(map(_may_be_a_dict, options(hint)))):
        raise Refused(f"{named} is not a data class that the graph's code imports")
    return kind


def _may_be_a_dict(kind: Any) -> bool:
    kind = get_origin(kind) or kind
    return kind in (Any, object) or not inspect.isclass(kind) or issubclass(kind, Mapping)


def _build_dict(data: dict[str, Any], old: Any, model: Any, hint: Any) -> Any:
    if named := _class_named(data, model, hint):
        del data[TYPE]
    if named is bytes:
        return base64.b64decode(data["base64"])
    kind = named or (type(model) if fields_of(model) is not None else None)
    if kind is None:
        olds = model if isinstance(model, dict) else {}
        keys = dict(zip(key_names(olds), olds, strict=True))
        return {
            (key := keys[name] if name in keys else new_key(name, hint)): rebuild(
                item, olds.get(key, MISSING), hint_of_item(hint, olds, key)
            )
            for name, item in data.items()
        }
    if issubclass(kind, RootModel) and (data.keys() != {"root"} or isinstance(getattr(model, "root", None), dict)):
        data = {"root": data}
    elif issubclass(kind, BaseModel):
        by_alias = kind.model_config.get("serialize_by_alias")
        names = {alias: name for alias, name in field_names(kind).items() if by_alias or alias not in kind.model_fields}
        data = {names.get(key, key): item for key, item in data.items() if key not in kind.model_computed_fields}
    if issubclass(kind, BaseMessage):
        if not named and {"role", "type"} & data.keys():
            kind = type(convert_to_messages([{"content": "", "tool_call_id": "", **data}])[0])
        elif not named and old is MISSING:
            raise Refused('a new message needs a role, as in {"role": "user", "content": "…"}')
        if "role" not in kind.model_fields:
            data.pop("role", None)
        data.pop("type", None)
    known = (fields_of(model) or {}) if type(model) is kind else {}
    fields = {
        key: rebuild(item, known.get(key, MISSING), _decimal_or_any(kind, key, item)) for key, item in data.items()
    }
    if issubclass(kind, BaseMessage) and type(old) is kind:
        fields = {**known, **fields}  # a message keeps its id, its tool calls and all else that was left out
    return construct(kind, fields, known)


def _decimal_or_any(kind: Any, key: str, item: Any) -> Any:
    """A model validates its own fields, but by then a float would have lost its digits."""
    field = kind.model_fields.get(key) if issubclass(kind, BaseModel) else None
    return Decimal if field and isinstance(item, _TypedNumber) and Decimal in options(field.annotation) else Any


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
    validated = adapter.validate_python(value)
    # Pydantic drops the keys that a TypedDict does not declare.
    return {**value, **validated} if type(validated) is dict and any(map(is_typeddict, options(hint))) else validated
