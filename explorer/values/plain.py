"""Decoded values as JSON."""

import base64
import math

import msgspec

from explorer.values.model import ABSENT, Object, Opaque, Scalar, Value


def to_json(value: Value) -> Value:
    """The value in JSON's own types. An object is its fields plus `$type`."""
    if isinstance(value, dict):
        fields = {str(key): to_json(item) for key, item in value.items()}
        return {"$type": value.type, **fields} if isinstance(value, Object) else fields
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, Scalar):
        return to_json(value.value)
    if isinstance(value, Opaque):
        return str(value) if value.kind == "masked" else {"$type": value.kind, "detail": value.detail}
    if isinstance(value, bytes):
        return {"$type": "builtins.bytes", "base64": base64.b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return None if value is ABSENT else value


def to_text(value: Value) -> str:
    """What a person copies or edits: text as it is, anything else as indented JSON."""
    plain = to_json(value)
    return plain if isinstance(plain, str) else msgspec.json.format(msgspec.json.encode(plain)).decode()
