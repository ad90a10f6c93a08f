"""The `Send`s that a checkpoint holds. Each is a task, and carries that task's input."""

import msgspec

from explorer.storage.store import Blob
from explorer.values.calls import call_text
from explorer.values.decode import decode, split_list
from explorer.values.messages import ToolCall, tool_calls_of
from explorer.values.model import ABSENT, Value
from explorer.values.wire import UNREADABLE

_HINT_LENGTH = 40
_extension = msgspec.msgpack.Decoder(msgspec.msgpack.Ext).decode
_constructor = msgspec.msgpack.Decoder(tuple[str, str, tuple[msgspec.Raw, ...]]).decode


def sent_nodes(blob: Blob) -> list[str] | None:
    """The node of each Send, without decoding its input where the format allows; None if they cannot be read."""
    try:
        if blob[0] == "msgpack" and (items := split_list(*blob)) is not None:
            return [msgspec.msgpack.decode(_constructor(_extension(item).data)[2][0], type=str) for item in items]
    except (*UNREADABLE, IndexError):
        pass
    sends = _sends(blob)
    nodes = [send.get("node") if isinstance(send, dict) else None for send in sends]
    return nodes if all(isinstance(node, str) for node in nodes) else None  # type: ignore[return-value]


def sent_inputs(blob: Blob) -> list[Value]:
    return [send.get("arg", send.get("args", ABSENT)) if isinstance(send, dict) else ABSENT for send in _sends(blob)]


def sent_calls(sent: Value) -> list[ToolCall]:
    """The tool calls that a Send hands to a tool node, in the shapes of each release and of LangGraph.js."""
    match sent:
        case {"tool_call": {"name": str()} as call} | {"lg_tool_call": {"name": str()} as call}:
            return tool_calls_of({"tool_calls": [call]})
        case [{"type": "tool_call", "name": str()}, *_]:
            return tool_calls_of({"tool_calls": sent})
    return []


def input_hint(sent: Value) -> str:
    """A few words from a Send's input, which tell one task of a fan-out from another."""
    if calls := sent_calls(sent):
        return ", ".join(map(call_text, calls))
    match sent:
        case dict():
            return next(
                (hint for item in sent.values() if isinstance(item, str | int) and (hint := input_hint(item))), ""
            )
        case str() | int() if len(str(sent)) <= _HINT_LENGTH:
            return str(sent)
    return ""


def _sends(blob: Blob) -> list[Value]:
    match decode(*blob):
        case [list(), list(sends)]:  # LangGraph.js stores [seen, values]
            return sends
        case list(sends):
            return sends
        case unreadable:
            return [] if unreadable is None else [unreadable]
