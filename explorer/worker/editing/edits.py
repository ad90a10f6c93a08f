"""Works out the new value of each state key that the edits touch."""

import copy
import uuid
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.graph.message import add_messages

from ..errors import Refused, describe, place_of
from ..graphs.channels import has_reducer
from ..graphs.point import START, Point
from ..wire import Message
from .objects import MISSING, construct, fields_of, hint_of_item
from .rebuilding import SEQUENCES, parse, rebuild


def current_values(point: Point) -> dict[str, Any]:
    """The state, and the input if the checkpoint holds one."""
    stored = point.saved.checkpoint["channel_values"]
    return {**point.values, START: stored[START]} if START in stored else dict(point.values)


def edited_values(point: Point, edits: list[Message]) -> dict[str, Any]:
    values = current_values(point)
    changed: dict[str, Any] = {}
    for edit in edits:
        key, *path = edit["path"]
        if START in values and key in _items(values[START]):
            key, path = START, [key, *path]  # the input would overwrite an edit of the state
        try:
            changed[key] = values[key] = _edit_key(point, key, values.get(key, MISSING), path, edit)
        except Exception as error:
            raise Refused(f"Cannot {edit['operation']} {edit['shown']}: {describe(error)}{place_of(error)}") from error
    return changed


def update_from(point: Point, data: dict[str, Any]) -> dict[str, Any]:
    """A node's output, typed as JSON, with the classes that the state has."""
    update = {}
    for key, item in data.items():
        channel, old = _channel(point, key), point.values.get(key, MISSING)
        update[key] = _addition(item, old, channel) if has_reducer(channel) else rebuild(item, old, channel.ValueType)
    return update


def _channel(point: Point, key: Any) -> Any:
    keys = point.graph.stream_channels_list
    if key not in keys:
        raise Refused(f"the state has no key {key!r}. It has {', '.join(keys)}.")
    return point.graph.channels[key]


def _edit_key(point: Point, key: Any, old: Any, path: list[Any], edit: Message) -> Any:
    if key == START and old is not MISSING:
        if path and path[0] not in _items(old):
            _channel(point, path[0])
        return _edit(old, Any, path, edit)
    channel = _channel(point, key)
    if not path and edit["operation"] == "remove":
        raise Refused("LangGraph cannot remove a key of the state. Set it to an empty value.")
    if not path and edit["operation"] == "append" and has_reducer(channel):
        return _reduced(channel, old, edit["text"])
    holds_messages = _holds_messages(old, channel)
    new = _edit(old, Any if holds_messages else channel.ValueType, path, edit)
    return _identified(new) if holds_messages else new


def _holds_messages(old: Any, channel: Any) -> bool:
    if getattr(channel, "operator", None) is add_messages:
        return True
    return has_reducer(channel) and isinstance(old, list) and bool(old) and isinstance(old[0], BaseMessage)


def _identified(messages: Any) -> list[BaseMessage]:
    """As the reducer would leave them: without an id, a message can never be replaced or removed."""
    if not isinstance(messages, list):
        raise Refused("this field holds a list of messages")
    return [m if m.id else m.model_copy(update={"id": str(uuid.uuid4())}) for m in convert_to_messages(messages)]


def _addition(data: Any, old: Any, channel: Any) -> Any:
    """What goes into a reducer. Its type need not be that of the field."""
    if _holds_messages(old, channel):
        return _identified(rebuild(data if isinstance(data, list) else [data], old, Any))
    is_like_the_field = isinstance(data, list) and isinstance(old, SEQUENCES)
    return rebuild(data, old, channel.ValueType if is_like_the_field else Any)


def _reduced(channel: Any, old: Any, text: str) -> Any:
    def through_reducer(data: Any) -> Any:
        reducing = channel.copy() if old is MISSING else channel.from_checkpoint(copy.deepcopy(old))
        reducing.update([_addition(data, old, channel)])
        return reducing.get()

    data = parse(text, MISSING, Any) if isinstance(old, SEQUENCES) else parse(text, old, channel.ValueType)
    if not isinstance(old, SEQUENCES) or isinstance(data, list):
        return through_reducer(data)
    # Most reducers take a list of items. One that takes a single item would nest the list.
    reduced = through_reducer([data])
    return through_reducer(data) if isinstance(reduced, list) and reduced[-1:] == [[data]] else reduced


def _items(value: Any) -> dict[Any, Any]:
    if (fields := fields_of(value)) is not None:
        return fields
    if isinstance(value, SEQUENCES):
        # A set has no order, so its items are numbered as the screen shows them.
        return dict(enumerate(sorted(value, key=repr) if isinstance(value, set | frozenset) else value))
    return dict(value) if isinstance(value, dict) else {}


def _edit(old: Any, hint: Any, path: list[Any], edit: Message) -> Any:
    """A changed copy of `old`, which itself stays as it is."""
    if not path:
        return _append(old, hint, edit["text"]) if edit["operation"] == "append" else _set(old, hint, edit["text"])
    key, items, is_object = path[0], _items(old), fields_of(old) is not None
    is_sequence = isinstance(old, SEQUENCES) and not is_object
    if is_sequence and isinstance(key, int) and key < 0:
        key += len(items)
    is_last = len(path) == 1
    if key not in items and not (is_last and edit["operation"] == "set" and isinstance(old, dict)):
        listed = f"{len(items)} items" if is_sequence else ", ".join(map(str, list(items)[:30])) or "nothing"
        raise Refused(f"there is no {path[0]!r} in that place, which has {listed}")
    if is_last and edit["operation"] == "remove":
        if is_object:
            raise Refused(f"a {type(old).__name__} cannot lose a field. Set it to an empty value.")
        del items[key]
    else:
        items[key] = _edit(items.get(key, MISSING), hint_of_item(hint, old, key), path[1:], edit)
    if is_object:
        return construct(type(old), items, items)
    return type(old)(items.values()) if is_sequence else items


def _set(old: Any, hint: Any, text: str) -> Any:
    return rebuild(parse(text, old, hint), old, hint)


def _append(old: Any, hint: Any, text: str) -> Any:
    if not isinstance(old, SEQUENCES):
        raise Refused("it is not a list, and has no reducer")
    data = parse(text, next(iter(old), MISSING), hint_of_item(hint, old, 0))
    return type(old)([*old, *rebuild(data if isinstance(data, list) else [data], old, hint)])
