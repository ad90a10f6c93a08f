"""A value in one masked line. It is masked before it is cut, and the cost does not grow with the value."""

from collections.abc import Sequence

from explorer.values.masking import name_in, without
from explorer.values.messages import role_of
from explorer.values.model import Collection, Object, Value
from explorer.values.preview import byte_size, preview

_WINDOW, _MARGIN = 16_000, 4000  # a secret that the window cuts in half lies in the margin, which is dropped
_SAID = ("role", "type", "id", "content", "tool_calls", "invalid_tool_calls", "additional_kwargs")


def masked_field(secrets: Sequence[str], name: Value, value: Value) -> Value:
    """A value may be a secret by its name alone, such as the key `password` or the flag `--api-key` before it."""
    [masked] = without(secrets, {name: value}).values()
    return masked


def masked_start(secrets: Sequence[str], name: Value, value: Value, width: int) -> Value:
    """A masked copy of as much as a preview of that width shows."""
    return _Start(secrets, width).of(name, value)


def brief(secrets: Sequence[str], name: Value, value: Value, width: int) -> str:
    return preview(masked_start(secrets, name, value, width), width)


class _Start:
    def __init__(self, secrets: Sequence[str], width: int) -> None:
        self._secrets, self._width, self._left = secrets, width, width

    def of(self, name: Value, value: Value) -> Value:
        self._left -= 1
        if isinstance(value, dict):
            fields = self._message(value) if role_of(value) else self._fields(value)
            return Object(value.type, fields) if isinstance(value, Object) else fields
        if isinstance(value, list):
            items: list[Value] = []
            for index, item in enumerate(value):
                if self._left < 0 and items:
                    break
                items.append(self.of(name_in(value, index, name), item))
            return Collection(value.type, items) if isinstance(value, Collection) else items
        if isinstance(value, bytes) and len(value) > _WINDOW:
            return f"{byte_size(len(value))} of bytes"
        if isinstance(value, str) and len(value) > _WINDOW:
            value = masked_field(self._secrets, name, value[:_WINDOW])
            value = value[:-_MARGIN] + "…"
        else:
            value = masked_field(self._secrets, name, value)
        self._left -= len(value) if isinstance(value, str) else 0
        return value

    def _fields(self, value: dict[Value, Value]) -> dict[Value, Value]:
        fields: dict[Value, Value] = {}
        for key, item in value.items():
            if self._left < 0 and fields:
                break
            [shown] = without(self._secrets, {key: None})
            fields[shown] = self.of(key, item)
        return fields

    def _message(self, message: dict[Value, Value]) -> dict[Value, Value]:
        """A preview skips much of a message, so ids and reasoning must not use up the width."""
        self._left -= 3
        return {key: self._part(key, message[key]) for key in _SAID if key in message}

    def _part(self, key: str, part: Value) -> Value:
        if isinstance(part, list):
            return [self._part(key, item) for item in part[: self._width // 4]]
        if isinstance(part, dict):
            return {inner: masked_start(self._secrets, inner, item, self._width) for inner, item in part.items()}
        return masked_start(self._secrets, key, part, self._width)
