"""What differs on every run and means nothing: the ids, timings and usage of messages, and the times of files."""

from explorer.values.files import TIMES, is_file
from explorer.values.messages import role_of
from explorer.values.model import Object, Value

_IDS = ("id", "tool_call_id", "call_id", "tool_use_id")
_SIGNATURES = ("signature", "encrypted_content", "thought_signature", "__gemini_function_call_thought_signatures__")
_BLOCK_LISTS = ("content", "tool_calls", "invalid_tool_calls", "tool_call_chunks")
# Each provider has its own names for timings and usage, so the few keys that do matter are named instead.
_TELLING_METADATA = ("model", "model_name", "model_provider", "finish_reason", "stop_reason", "done_reason")


class NoiseFilter:
    """Copies values without their noise. Only keys are left out, so a path into a copy also fits its original."""

    def __init__(self) -> None:
        self._copies: dict[int, Value] = {}
        self._originals: dict[int, Value] = {}

    def original(self, copy: Value) -> Value:
        return self._originals.get(id(copy), copy)

    def quiet(self, value: Value) -> Value:
        if type(value) not in (dict, list, Object):
            return value
        if id(value) not in self._copies:  # two branches share most of their messages
            copy = self._copies[id(value)] = self._copy(value)
            self._originals[id(copy)] = value
        return self._copies[id(value)]

    def _copy(self, value: Value) -> Value:
        if isinstance(value, list):
            return list(map(self.quiet, value))
        if role_of(value) not in (None, "remove"):  # a removal is nothing but its id
            fields = _message_fields(value)
        elif value.get("type") == "tool_call":  # as in the Send to a tool
            fields = _without(value, _IDS)
        else:
            fields = {
                key: self.quiet(item) for key, item in _without(value, TIMES if _is_stamped(value) else ()).items()
            }
        return Object(value.type, fields) if isinstance(value, Object) else fields


def _is_stamped(value: Value) -> bool:
    return is_file(value) and value.keys() <= {"content", "encoding", *TIMES}


def _message_fields(message: Value) -> dict[str, Value]:
    fields = _without(message, (*_IDS, "usage_metadata"))
    for key in _BLOCK_LISTS:
        if key in fields:
            fields[key] = _blocks(fields[key])
    if isinstance(metadata := fields.get("response_metadata"), dict):
        fields["response_metadata"] = {key: metadata[key] for key in _TELLING_METADATA if key in metadata}
    if isinstance(extra := fields.get("additional_kwargs"), dict):
        repeated = ("tool_calls", "function_call") if message.get("tool_calls") else ()
        kept = _without(extra, (*_SIGNATURES, *repeated))
        fields["additional_kwargs"] = kept | {
            key: _blocks(kept[key]) for key in ("tool_calls", "reasoning") if key in kept
        }
    return fields


def _blocks(value: Value) -> Value:
    """Only a block's own id goes. One among a call's arguments is the model's choice."""
    if isinstance(value, list):
        return list(map(_blocks, value))
    if type(value) is not dict:
        return value
    block = _without(value, (*_IDS, *_SIGNATURES))
    return block | {"extras": _blocks(block["extras"])} if "extras" in block else block


def _without(fields: Value, keys: tuple[str, ...]) -> dict[str, Value]:
    return {key: item for key, item in fields.items() if key not in keys}
