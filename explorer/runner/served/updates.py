"""Turns edits into the values of one `update_state`, which sends each through a reducer that the API does not show."""

import json
import uuid
from typing import Any

from explorer.errors import Rejected
from explorer.runner.served.proposal import not_through_api
from explorer.values.messages import role_of, tool_calls_of
from explorer.worker.errors import describe
from explorer.worker.protocol import Edit

_REMOVE_ALL = "__remove_all__"
_NOT_PLAIN = ('"$ref"', '"format"', '"uniqueItems"', '"prefixItems"')


def edited(values: dict[str, Any], edits: list[Edit]) -> dict[str, Any]:
    """The new value of each key that an edit touches."""
    # The paths mean what they mean in any fork. Only that code needs LangGraph, which is slow to import.
    from explorer.worker.editing.objects import MISSING
    from explorer.worker.editing.paths import edit_value

    changed: dict[str, Any] = {}
    for edit in edits:
        key, path = str(edit.path[0]), edit.path[1:]
        if not path and edit.operation == "remove":
            raise Rejected(f"Cannot remove {edit.path_text}: LangGraph cannot remove a key. Set it to an empty value.")
        old = changed.get(key, values.get(key, MISSING))
        try:
            new = edit_value(old, MISSING, Any, path, edit).value
            changed[key] = json.loads(json.dumps(new, default=_message_as_json, allow_nan=False))
        except Exception as error:
            raise Rejected(f"Cannot {edit.operation} {edit.path_text}: {describe(error)}") from error
    return changed


def _message_as_json(value: Any) -> Any:
    """An edit may name a class under `$type`. The server builds messages from JSON, and no other class."""
    if not type(value).__name__.endswith("Message"):
        raise TypeError(f"the API takes plain JSON, and no {type(value).__name__}")
    return value.model_dump(mode="json")


def holds_messages(value: Any) -> bool:
    """With ids, which `add_messages` gives them."""
    return isinstance(value, list) and bool(value) and all(role_of(item) and item.get("id") for item in value)


def identified(messages: Any) -> list[dict[str, Any]]:
    if not isinstance(messages, list):
        raise Rejected("This field holds a list of messages.")
    spelled = [{"role": "user", "content": each} if isinstance(each, str) else each for each in messages]
    if not all(map(role_of, spelled)):
        raise Rejected('A message needs a role and content, as in {"role": "user", "content": "Hello"}.')
    found = [{**message, "id": message.get("id") or str(uuid.uuid4())} for message in spelled]
    if len({message["id"] for message in found}) < len(found):
        raise Rejected("Two messages have one id, and the reducer would merge them.")
    return found


def message_update(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The server turns a dict into a message only in the reducer, so an overwrite would store dicts."""
    before, ids = {message["id"]: message for message in old}, [message["id"] for message in new]
    gone = before.keys() - set(ids)
    if [key for key in before if key not in gone] == ids[: len(before) - len(gone)]:
        return [*map(_removal, sorted(gone)), *(message for message in new if before.get(message["id"]) != message)]
    return [_removal(_REMOVE_ALL), *new]


def _removal(message_id: str) -> dict[str, str]:
    return {"type": "remove", "id": message_id, "content": ""}


def plain_update(key: str, old: Any, new: Any, edits: list[Edit], schema: Any, *, has_reducer: bool) -> Any:
    own = [edit for edit in edits if edit.path[0] == key]
    if has_reducer and isinstance(old, list) and all(edit.operation == "append" and not edit.path[1:] for edit in own):
        return new[len(old) :]
    is_typed = any(mark in json.dumps(schema) for mark in _NOT_PLAIN)
    is_whole = any(edit.operation == "set" and not edit.path[1:] for edit in own)
    items = old.values() if isinstance(old, dict) else old if isinstance(old, list) else ()
    may_be_object = isinstance(old, dict) and (schema or {}).get("type") != "object"
    if not is_whole and (is_typed or may_be_object or any(map(_has_dict, items))):
        raise not_through_api(
            f"An edit inside {key}, which may hold objects that would come back as plain JSON,",
            f"If it is plain data, set {key} as a whole.",
        )
    return {"__overwrite__": new} if has_reducer else new


def _has_dict(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_has_dict, value)))


def is_as_expected(stored: Any, expected: Any) -> bool:
    """The server fills in a message's other fields."""
    if holds_messages(stored) and holds_messages(expected):
        return list(map(_essence, stored)) == list(map(_essence, expected))
    return bool(stored == expected)


def _essence(message: dict[str, Any]) -> object:
    return message["id"], role_of(message), message["content"], tool_calls_of(message), message.get("tool_call_id")
