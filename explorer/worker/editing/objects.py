"""Reads and rebuilds pydantic models, dataclasses and named tuples alike, and follows type hints into them."""

import dataclasses
import functools
import types
import typing
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from langgraph.store.base import Item
from langgraph.types import Send
from pydantic import AliasChoices, AliasPath, BaseModel, RootModel
from typing_extensions import is_typeddict

from ..errors import Refused

MISSING: Any = object()
SETS = (set, frozenset)
SEQUENCES = (list, tuple, deque, *SETS)


def fields_of(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        # An extra of the same name is only the stored copy of a computed field.
        return {name: item for name, item in value if name not in type(value).model_computed_fields}
    if isinstance(value, Send):
        return {name: item for name in Send.__slots__ if (item := getattr(value, name)) is not None or name == "arg"}
    if isinstance(value, Item):
        return {
            name: getattr(value, name)
            for kind in type(value).__mro__[-2::-1]
            for name in vars(kind).get("__slots__", ())
        }
    if hasattr(type(value), "__fields__") and hasattr(value, "dict"):  # pydantic 1
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return dict(value._asdict()) if hasattr(value, "_asdict") else None


def field_shown_as(value: Any, name: Any) -> Any:
    """A pydantic model may be stored under its aliases."""
    if not isinstance(value, BaseModel):
        return name
    kind = type(value)
    if name in kind.model_computed_fields:
        raise Refused(f"{kind.__name__} computes {name!r} from its other fields. Edit those.")
    if name in kind.model_fields and not kind.model_config.get("serialize_by_alias"):
        return name
    return field_names(kind).get(name, name)


def field_names(kind: Any) -> dict[str, str]:
    """By the alias under which each may be stored."""
    return {field.serialization_alias: name for name, field in kind.model_fields.items() if field.serialization_alias}


def construct(kind: Any, fields: dict[str, Any], known: Mapping[str, Any]) -> Any:
    """An object of that class, validated as the class sees fit. `known` are the fields that it has had so far."""
    if not issubclass(kind, BaseModel):
        declared = getattr(kind, "__fields__", {})  # pydantic 1
        return kind(**{declared[name].alias if name in declared else name: item for name, item in fields.items()})
    declared = kind.model_fields
    if unknown := [name for name in fields if name not in declared and name not in known]:
        raise Refused(f"{kind.__name__} has no field {unknown[0]!r}. It has {', '.join(declared)}.")
    if issubclass(kind, RootModel):
        return kind(**fields)
    arguments: dict[Any, Any] = {}
    for name, item in fields.items():
        is_aliased = name in declared and kind.model_config.get("validate_by_alias", True)
        alias = (declared[name].validation_alias if is_aliased else None) or name
        alias = alias.choices[0] if isinstance(alias, AliasChoices) else alias
        *outer, last = alias.path if isinstance(alias, AliasPath) else [alias]
        functools.reduce(lambda level, key: level.setdefault(key, {}), outer, arguments)[last] = item
    return kind(**arguments)


def options(hint: Any) -> list[Any]:
    """The plain alternatives of a hint, without its wrappers."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return [option for argument in arguments for option in options(argument)]
    if origin is typing.Annotated or getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
        return options(arguments[0])
    return [hint]


def hint_of_key(hint: Any) -> Any:
    """What the keys of a dict are declared as, or Any."""
    found = [typing.get_args(option) for option in options(hint) if option is not type(None)]
    return found[0][0] if len(found) == 1 and len(found[0]) == 2 else Any


def hint_of_item(hint: Any, container: Any, key: Any) -> Any:
    """What the item at `key` is declared as, or Any."""
    owners = [type(container)] if fields_of(container) is not None else options(hint)
    owners = [owner for owner in owners if owner is not type(None)]
    if len(owners) != 1:
        return Any
    owner = owners[0]
    origin, arguments = typing.get_origin(owner), typing.get_args(owner)
    if isinstance(origin, type):
        if issubclass(origin, Mapping) and len(arguments) == 2:
            return arguments[1]
        return arguments[0] if issubclass(origin, Sequence | set | frozenset) and len(arguments) == 1 else Any
    if isinstance(owner, type) and issubclass(owner, BaseModel):
        return owner.model_fields[key].annotation if key in owner.model_fields else Any
    if is_typeddict(owner) or dataclasses.is_dataclass(owner):
        with suppress(NameError):  # a name that only a type checker can see
            hints = typing.get_type_hints(owner)
            if key not in hints and key not in (container if isinstance(container, dict) else ()):
                raise Refused(f"{getattr(owner, '__name__', owner)} has no key {key!r}. It has {', '.join(hints)}.")
            return hints.get(key, Any)
    return Any
