"""Decoded values as JSON."""

import base64
import math

import msgspec

from explorer.values.model import ABSENT, Object, Opaque, Scalar, Value
from explorer.worker.conventions import BYTES, TYPE, key_names


def to_json(value: Value) -> Value:
    """The value in JSON's own types. An object is its fields plus `$type`, and a dict keeps a `$type` of its own."""
    if isinstance(value, dict):
        fields = {str(key): to_json(item) for key, item in value.items()}
        if len(fields) < len(value):  # as with the keys 1 and "1"
            fields = dict(zip(key_names(value, (str,)), map(to_json, value.values()), strict=True))
        return {TYPE: value.type, **fields} if isinstance(value, Object) else fields
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, Scalar):
        return to_json(value.value)
    if isinstance(value, Opaque):
        return str(value) if value.kind == "masked" else {TYPE: value.kind, "detail": value.detail}
    if isinstance(value, bytes):
        return {TYPE: BYTES, "base64": base64.b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return None if value is ABSENT else value


def to_text(value: Value) -> str:
    """What a person copies or edits: text as it is, anything else as indented JSON."""
    plain = to_json(value)
    return plain if isinstance(plain, str) else msgspec.json.format(msgspec.json.encode(plain)).decode()
