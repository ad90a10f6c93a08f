"""A DeltaChannel stores an occasional snapshot. Its value is that, plus its ancestors' writes, through a reducer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from explorer.storage.store import WriteRow
from explorer.values.files import FILES, holds_files
from explorer.values.messages import role_of
from explorer.values.model import ABSENT, Object, Opaque, Value, item_id, same
from explorer.worker.conventions import UNFOLDED

PRUNED = Opaque("unknown", "earlier checkpoints are missing")
NO_REDUCER = Opaque("unknown", "the reducer is not stored")

_OVERWRITE = "__overwrite__"


class Folded(NamedTuple):
    value: Value
    guessed_writes: int
    """How many writes would have gone through the reducer. With none, the value is exact."""


def is_unfolded(value: Value) -> bool:
    return isinstance(value, Object) and value.type == UNFOLDED


def are_comparable(one: Value, other: Value) -> bool:
    """Raw writes can be compared only with other writes on top of the same snapshot."""
    if is_unfolded(one) and is_unfolded(other):
        return same(one.get("snapshot", ABSENT), other.get("snapshot", ABSENT))
    return one is ABSENT or other is ABSENT or not (is_unfolded(one) or is_unfolded(other))


def spelled_like(guess: Value, snapshot: Value) -> Value:
    """A message that was written as a tuple or a dict is an object in a snapshot, and is still the same message."""
    if type(guess) is not list or type(snapshot) is not list:
        return guess
    spelled = list(guess)
    for position, (written, stored) in enumerate(zip(guess, snapshot, strict=False)):
        if type(written) is dict and isinstance(stored, Object) and role_of(written) == role_of(stored):
            told = written.keys() - {"role", "type"}
            if role_of(stored) and all(same(written[key], stored.get(key)) for key in told):
                spelled[position] = stored
    return spelled


def caveat(value: Value) -> str:
    """What a reader must know about a value with guessed writes."""
    if is_unfolded(value):
        return "a DeltaChannel, shown as its writes: its reducer is not stored"
    if isinstance(value, dict):
        return "a DeltaChannel, assumed to merge files by path"
    return "a DeltaChannel, assumed to merge messages by id"


def as_applied(writes: Iterable[WriteRow]) -> list[WriteRow]:
    """One checkpoint's writes, in the order in which LangGraph applies them."""
    return sorted(writes, key=lambda write: (write.task_path, write.task_id, write.idx))


def fold(channel: str, base: Value, writes: Sequence[Value]) -> Folded:
    """The reducer is not stored. Messages are folded by id and files by path; anything else stays as its writes."""
    for position in reversed(range(len(writes))):
        if (replacement := overwritten_with(writes[position])) is not ABSENT:
            base, writes = replacement, writes[position + 1 :]
            break
    if not writes and not isinstance(base, Opaque):
        return Folded(base, 0)
    files = [*(() if base is ABSENT or base is None else [base]), *writes]
    if channel == FILES and all(map(holds_files, files)):
        return Folded(_merge_files(files), len(writes))
    start = [] if base is ABSENT or base is None else base
    added = [item for write in writes for item in (write if isinstance(write, list) else [write])]
    if channel == "messages":
        added = list(map(spelled_out, added))
    if isinstance(start, list) and all(map(role_of, start[-1:] + added)):
        return Folded(_add_messages(start, added), len(writes))
    parts = ({} if base is ABSENT else {"snapshot": base}) | {"writes": list(writes)}
    return Folded(Object(UNFOLDED, parts), len(writes))


def spelled_out(item: Value) -> Value:
    """LangChain's shorthands for a message."""
    match item:
        case str(content):
            return {"role": "user", "content": content}
        case [str(role), content]:
            return {"role": role, "content": content}
    return item


def overwritten_with(write: Value) -> Value:
    if isinstance(write, dict):
        if getattr(write, "type", "").endswith(".Overwrite") or write.get("type") == _OVERWRITE:
            return write.get("value", ABSENT)
        if len(write) == 1:
            return write.get(_OVERWRITE, ABSENT)
    return ABSENT


def _merge_files(updates: list[Value]) -> dict[str, Value]:
    files: dict[str, Value] = {}
    for update in updates:
        for path, file in update.items():
            if file is None:
                files.pop(path, None)
            else:
                files[path] = file
    return files


def _add_messages(messages: list[Value], added: list[Value]) -> list[Value]:
    by_id: dict[object, Value] = {item_id(message) or object(): message for message in messages}
    for message in added:
        if role_of(message) != "remove":
            by_id[item_id(message) or object()] = message
        elif item_id(message) == "__remove_all__":
            by_id.clear()
        else:
            by_id.pop(item_id(message), None)
    return list(by_id.values())
