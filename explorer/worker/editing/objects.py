"""Reads and rebuilds pydantic models, dataclasses and named tuples alike, and follows type hints into them."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, RootModel
from typing_extensions import is_typeddict

from ..errors import Refused

MISSING: Any = object()


def fields_of(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return dict(value._asdict()) if hasattr(value, "_asdict") else None


def construct(kind: Any, fields: dict[str, Any], known: Mapping[str, Any]) -> Any:
    """An object of that class, validated as the class sees fit. `known` are the fields that it has had so far."""
    if not issubclass(kind, BaseModel):
        return kind(**fields)
    declared = kind.model_fields
    if unknown := [name for name in fields if name not in declared and name not in known]:
        raise Refused(f"{kind.__name__} has no field {unknown[0]!r}. It has {', '.join(declared)}.")
    if issubclass(kind, RootModel):
        return kind(**fields)
    aliases = {name: field.alias or name for name, field in declared.items()}
    return kind(**{aliases.get(name, name): item for name, item in fields.items()})


def options(hint: Any) -> list[Any]:
    """The plain alternatives of a hint, without its wrappers."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return [option for argument in arguments for option in options(argument)]
    if origin is typing.Annotated or getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
        return options(arguments[0])
    return [hint]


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
