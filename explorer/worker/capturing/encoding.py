"""Stored values as JSON that people can read and edit, and back. docs/json.md describes the format."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..compat import ARRAY, DELTA_SNAPSHOT, PYDANTIC_MODEL
from ..conventions import TYPE
from ..errors import Refused
from ..saving.content import PLAIN, pack, unpack

_VALIDATE = "model_validate_json"
_MESSAGES = "langchain_core.messages."


@dataclass(eq=False)
class _Extension:
    code: int
    payload: bytes


def encode(value: Any, modules: Mapping[str, str]) -> Any:
    """`modules` renames those that have another name in a test, such as `__main__`."""

    def as_json(found: Any) -> Any:
        if isinstance(found, _Extension):
            return extension(found.code, unpack(found.payload, _Extension))
        if isinstance(found, dict) and all(isinstance(key, str) for key in found):
            return {"$" * key.startswith("$") + key: as_json(item) for key, item in found.items()}
        if isinstance(found, dict):
            return {"$items": as_json(list(found.items()))}
        if isinstance(found, list | tuple):
            return list(map(as_json, found))
        if isinstance(found, bytes):
            return {"$bytes": base64.b64encode(found).decode()}
        return {"$float": str(found)} if isinstance(found, float) and not math.isfinite(found) else found

    def extension(code: int, parts: Any) -> Any:
        if code > DELTA_SNAPSHOT:
            raise Refused("The state refers to data outside the checkpoint, which a test cannot hold.")
        if code >= ARRAY:
            return {"$code": code, "$args": as_json(parts)}
        module, name, *arguments = parts
        kind = {TYPE: f"{modules.get(module, module)}:{name}"}
        if code != PYDANTIC_MODEL or not isinstance(fields := arguments[0], dict):
            return {**kind, "$code": code, "$args": as_json(arguments)}
        if module.startswith(_MESSAGES):  # their empty fields are the defaults
            fields = {key: item for key, item in fields.items() if key == "content" or item not in (None, {}, [])}
        return {**kind, **as_json(fields)}

    kind, data = PLAIN.dumps_typed(value)
    if kind == "msgpack":
        return as_json(unpack(data, _Extension))
    return None if kind == "null" else {"$format": kind, "$bytes": base64.b64encode(data).decode()}


def decode(value: Any, serde: SerializerProtocol) -> Any:
    """The application's serializer builds the objects, as it does those of its database."""
    if isinstance(value, dict) and "$format" in value:
        return serde.loads_typed((value["$format"], base64.b64decode(value["$bytes"])))
    return serde.loads_typed(("msgpack", pack(_stored(value))))


def _stored(value: Any) -> Any:
    match value:
        case list():
            return list(map(_stored, value))
        case {"$bytes": text}:
            return base64.b64decode(text)
        case {"$float": text}:
            return float(text)
        case {"$items": pairs}:
            return {tuple(key) if isinstance(key, list) else key: item for key, item in _stored(pairs)}
        case {"$type": kind, "$code": code, "$args": arguments}:
            return ormsgpack.Ext(code, pack([*kind.split(":"), *_stored(arguments)]))
        case {"$code": code, "$args": arguments}:
            return ormsgpack.Ext(code, pack(_stored(arguments)))
        case {"$type": kind, **fields}:
            return ormsgpack.Ext(PYDANTIC_MODEL, pack([*kind.split(":"), _stored(fields), _VALIDATE]))
        case dict():
            return {key.removeprefix("$"): _stored(item) for key, item in value.items()}
    return value
