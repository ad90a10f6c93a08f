"""Works out the new value of each state key that the edits touch."""

import copy
import uuid
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.graph.message import add_messages

from ..conventions import START, TYPE, UNFOLDED
from ..errors import Refused, describe, place_of
from ..graphs.channels import has_reducer, is_delta
from ..graphs.snapshot import Snapshot
from ..protocol import Edit
from ..saving.content import same
from .objects import MISSING, SEQUENCES, fields_of
from .paths import Edited, appended, edit_value
from .rebuilding import parse, rebuild
from .shown import resembles, shown

_TO_SEE_IT = "A fork with no edits stores the real value, which can then be seen and edited."


def current_values(snapshot: Snapshot) -> dict[str, Any]:
    """The state, and the input if the checkpoint holds one."""
    stored = snapshot.saved.checkpoint["channel_values"]
    return {**snapshot.values, START: stored[START]} if START in stored else dict(snapshot.values)


def edited_values(snapshot: Snapshot, edits: list[Edit], shown_values: dict[str, Any]) -> dict[str, Any]:
    """`shown_values` is what the user saw under the keys that the paths lead into."""
    values = current_values(snapshot)
    seen = dict(shown_values)
    misread = {key for key in seen if _is_wrong_guess(snapshot, key, seen[key])}
    changed: dict[str, Any] = {}
    for edit in edits:
        key: Any
        key, *path = edit.path
        try:
            if _is_for_input(snapshot, values, key, path, edit):
                key, path = START, [key, *path]
            if path and key in misread:
                raise _wrong_guess(key, seen[key], snapshot.values[key])
            old, saw = values.get(key, MISSING), _unless_unfolded(key, seen.get(key, MISSING), path)
            new, seen[key] = _edit_key(snapshot, key, old, saw, path, edit)
        except Exception as error:
            raise Refused(f"Cannot {edit.operation} {edit.path_text}: {describe(error)}{place_of(error)}") from error
        changed[key] = values[key] = new
        if edit.operation == "set":
            misread.discard(key)
    return changed


def _is_for_input(snapshot: Snapshot, values: dict[str, Any], key: Any, path: list[Any], edit: Edit) -> bool:
    """Whether an edit of a key goes to the waiting input, which would otherwise overwrite it."""
    given = _entries(values.get(START))
    if key not in given:
        return False
    if key not in values or shown(values[key]) in (None, "", 0, [], {}):
        return True
    if has_reducer(snapshot.graph.channels[key]):  # the input adds to what is shown
        return not path and edit.operation == "append"
    if path and not same(values[key], _entries(current_values(snapshot)[START]).get(key)):
        raise Refused(f"the input is about to replace this {key}. Edit {START}.{edit.path_text.strip()} instead")
    return True


def _entries(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else fields_of(value) or {}


def _is_wrong_guess(snapshot: Snapshot, key: str, seen: Any) -> bool:
    """Browsing has no reducer, and merges a DeltaChannel's messages by id."""
    is_folded = is_delta(snapshot.graph.channels.get(key)) and key not in snapshot.saved.checkpoint["channel_values"]
    if not is_folded or not isinstance(seen, list) or key in dict(snapshot.pending_edits):
        return False
    return not resembles(seen, shown(snapshot.values[key]))


def _wrong_guess(key: str, seen: list[Any], real: Any) -> Refused:
    other = (
        f"{len(real)} items, not {len(seen)}" if isinstance(real, list) and len(real) != len(seen) else "other items"
    )
    return Refused(f"{key} is shown by a guess, and the graph's reducer gives {other}. {_TO_SEE_IT}")


def _unless_unfolded(key: str, seen: Any, path: list[Any]) -> Any:
    if not isinstance(seen, dict) or seen.get(TYPE) != UNFOLDED:
        return seen
    if path and path[0] in seen:
        raise Refused(
            f"{key} is a DeltaChannel that is shown as its writes, and an edit needs a path into the value that its "
            f"reducer makes of them. {_TO_SEE_IT}"
        )
    return MISSING


def update_from(snapshot: Snapshot, data: dict[str, Any]) -> dict[str, Any]:
    """A node's output, typed as JSON, with the classes that the state has."""
    update = {}
    for key, item in data.items():
        channel, old = _channel(snapshot, key), snapshot.values.get(key, MISSING)
        update[key] = _addition(item, old, channel) if has_reducer(channel) else rebuild(item, old, channel.ValueType)
    return update


def _channel(snapshot: Snapshot, key: Any) -> Any:
    keys = snapshot.graph.stream_channels_list
    if key not in keys:
        raise Refused(f"the state has no key {key!r}. It has {', '.join(keys)}.")
    return snapshot.graph.channels[key]


def _edit_key(snapshot: Snapshot, key: Any, old: Any, seen: Any, path: list[Any], edit: Edit) -> Edited:
    if key == START and old is not MISSING:
        if path and isinstance(old, dict) and path[0] not in old:
            _channel(snapshot, path[0])
        return edit_value(old, seen, Any, path, edit)
    channel = _channel(snapshot, key)
    if not path and edit.operation == "remove":
        raise Refused("LangGraph cannot remove a key of the state. Set it to an empty value.")
    if not path and edit.operation == "append" and has_reducer(channel):
        return appended(old, seen, _reduced(channel, old, edit.text))
    holds_messages = _holds_messages(old, channel)
    new, seen = edit_value(old, seen, Any if holds_messages else channel.ValueType, path, edit)
    if not holds_messages:
        return Edited(new, seen)
    new = _identified(new)
    if edit.operation == "insert" and _repeated_ids(new) > _repeated_ids(_identified(old)):
        raise Refused("another message has that id, and the reducer would merge the two")
    return Edited(new, seen)


def _repeated_ids(messages: list[BaseMessage]) -> int:
    return len(messages) - len({message.id for message in messages})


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
