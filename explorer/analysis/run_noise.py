"""What differs on every run and means nothing: the ids, timings and usage of messages, and the times of files."""

from collections.abc import Container

from explorer.values.files import FILES, LARGE_RESULTS, TIMES, is_plain_file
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
            content, call_id = value.get("content"), value.get("tool_call_id")
            if isinstance(content, str) and call_id and f"{LARGE_RESULTS}{call_id}" in content:
                fields["content"] = content.replace(str(call_id), "…")
                self._originals[id(fields["content"])] = content
        elif value.get("type") == "tool_call":  # as in the Send to a tool
            fields = _without(value, _IDS)
        else:
            fields = {
                key: self.quiet(item) for key, item in _without(value, TIMES if is_plain_file(value) else ()).items()
            }
        return Object(value.type, fields) if isinstance(value, Object) else fields


def without_shared_results(before: Value, after: Value) -> tuple[Value, Value]:
    """Two states, without the moved tool results that both hold. Each run names those files by its own call ids."""
    old, new = _moved_results(before), _moved_results(after)
    shared: tuple[list[str], list[str]] = ([], [])
    for name, content in old.items():
        if twin := next((other for other, held in new.items() if held == content), None):
            del new[twin]
            shared[0].append(name)
            shared[1].append(twin)
    if not shared[0]:
        return before, after
    return before | {FILES: _without(before[FILES], shared[0])}, after | {FILES: _without(after[FILES], shared[1])}


def _moved_results(state: Value) -> dict[str, Value]:
    files = state.get(FILES) if type(state) is dict else None
    named = files.items() if type(files) is dict else ()
    return {
        name: file["content"] for name, file in named if str(name).startswith(LARGE_RESULTS) and is_plain_file(file)
    }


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


def _without(fields: Value, keys: Container[str]) -> dict[str, Value]:
    return {key: item for key, item in fields.items() if key not in keys}
