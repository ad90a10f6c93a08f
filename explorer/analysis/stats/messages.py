"""A thread's model replies and tool results, each once, however many checkpoints and namespaces hold it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

import msgspec
from xxhash import xxh3_64_intdigest

from explorer.analysis.no_result import stands_in_for_result
from explorer.analysis.stats.facts import Fact, Kind, digest
from explorer.storage.store import Blob
from explorer.values.decode import decode, shared_prefix, split_list
from explorer.values.messages import role_of, tool_calls_of, usage_of
from explorer.values.model import Value, item_id
from explorer.values.wire import UNREADABLE, Bytes

UNKNOWN = "(unknown)"

_MODEL_KEYS = ("model_name", "model", "model_id")
_RUN_IDS = ("lc_run-", "run-")  # LangChain gives these to replies that come without an id
_REMEMBERED_LISTS = 64


class Place(NamedTuple):
    """Where a message was found. Of several places, the smallest is the one where it was made."""

    stored_at: str
    """The checkpoint that took it into the state."""
    written_at: str
    """The checkpoint before that, whose task wrote it."""
    ns: str
    is_input: bool = False
    is_review: bool = False
    """A person's decision made it, so an error in it is not a tool's."""


class Message(NamedTuple):
    """What counts about a reply or a tool's result."""

    id: str | int | None
    content: int
    """A digest, which stands in for a missing id."""
    model: str | None = None
    """None where no model made it."""
    tokens: tuple[int, int] | None = None
    calls: tuple[tuple[str | None, str], ...] = ()
    """The id and the tool of each call."""
    answers: str | None = None
    """The id of the call whose result it is."""
    tool: str | None = None
    is_error: bool = False


class _Fields(TypedDict, total=False):
    type: str
    id: str | None
    name: str | None
    content: Any
    status: str
    tool_call_id: str
    tool_calls: list[Any]
    invalid_tool_calls: list[Any]
    additional_kwargs: dict[str, Any]
    response_metadata: dict[str, Any]
    usage_metadata: dict[str, Any] | None


_extension = msgspec.msgpack.Decoder(msgspec.msgpack.Ext).decode
_constructor = msgspec.msgpack.Decoder(tuple[str, str, _Fields, msgspec.Raw]).decode


def read_message(value: Value) -> Message | None:
    """None for a value that is no message, or that tells nothing about models and tools."""
    role = role_of(value)
    if role == "tool":
        call_id, name, content = str(value.get("tool_call_id")), value.get("name"), value.get("content")
        is_error = value.get("status") == "error" and not stands_in_for_result(content)
        tool = name if isinstance(name, str) else None
        return Message(item_id(value), digest(call_id, content), answers=call_id, tool=tool, is_error=is_error)
    if role != "ai":
        return None
    found, about = item_id(value), value.get("response_metadata")
    tokens = usage_of(value)
    names = (about.get(key) for key in _MODEL_KEYS) if about and isinstance(about, dict) else ()
    model = next((name for name in names if name and isinstance(name, str)), None)
    if model is None and (tokens or str(found).startswith(_RUN_IDS)):
        model = UNKNOWN
    calls = tuple((call.id, call.name) for call in tool_calls_of(value))
    return Message(found, digest(value.get("content"), calls, tokens), model, tokens, calls) if model or calls else None


def _in_value(value: Value) -> Iterator[Message]:
    if message := read_message(value):
        yield message
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _in_value(inner)


def _in_bytes(wire: str, data: Bytes) -> tuple[Message, ...]:
    try:  # LangChain's own messages are most of a file, and need not be decoded in full
        module, _, fields, _ = _constructor(_extension(data).data)
        if module.startswith("langchain_core.messages") and role_of(fields):
            return (message,) if (message := read_message(fields)) else ()
    except UNREADABLE:
        pass
    stored = bytes(data)
    return tuple(_in_value(decode(wire, data))) if b"tool_call" in stored or b"usage" in stored else ()


class Messages:
    def __init__(self) -> None:
        self.found: dict[object, tuple[Place, Message]] = {}
        self._read: dict[int, tuple[Message, ...]] = {}
        self._lists: dict[tuple[str, str], list[msgspec.Raw]] = {}

    def add_state(self, place: Place, channel: str, blob: Blob) -> None:
        """Of a list, only the items past its unchanged start are looked at."""
        items = split_list(*blob)
        if items is None:
            self.add_write(place, blob)
            return
        start = shared_prefix(self._lists.pop((place.ns, channel), []), items)
        self._lists[place.ns, channel] = items
        if len(self._lists) > _REMEMBERED_LISTS:
            del self._lists[next(iter(self._lists))]
        new = [message for item in items[start:] for message in self._in(blob[0], item)]
        if any(message.id is None for message in new):  # equal messages are told apart by their order
            new = [message for item in items for message in self._in(blob[0], item)]
        self._add(place, new)

    def add_write(self, place: Place, blob: Blob) -> None:
        if blob[1] is not None:
            items: Sequence[Bytes] = split_list(*blob) or [blob[1]]
            self._add(place, [message for item in items for message in self._in(blob[0], item)])

    def _in(self, wire: str, data: Bytes) -> tuple[Message, ...]:
        key = xxh3_64_intdigest(memoryview(data))
        if (found := self._read.get(key)) is None:
            found = self._read[key] = _in_bytes(wire, data)
        return found

    def _add(self, place: Place, messages: list[Message]) -> None:
        repeats: dict[int, int] = {}
        for message in messages:
            if message.id is None:
                repeats[message.content] = repeats.get(message.content, 0) + 1
            # An edit keeps a reply's id and usage. The same id with other usage is another call.
            key = (message.content, repeats[message.content]) if message.id is None else (message.id, message.tokens)
            if key not in self.found or place < self.found[key][0]:
                self.found[key] = (place, message)

    def distinct(self) -> Iterator[tuple[object, Place, Message]]:
        """Without those that are another one before it got its id, or after an edit dropped its usage."""
        named = Counter(message.content for _, message in self.found.values() if message.id is not None)
        with_usage = {message.id for _, message in self.found.values() if message.tokens}
        for key, (place, message) in self.found.items():
            if message.id is None and named[message.content]:
                named[message.content] -= 1
            elif message.id is None or message.tokens or message.id not in with_usage:
                yield key, place, message

    def only_call_at(self, ns: str, checkpoint_id: str) -> str | None:
        """The tool that the reply taken up by this checkpoint calls, if it calls just one."""
        here = (message for place, message in self.found.values() if (place.ns, place.stored_at) == (ns, checkpoint_id))
        tools = {tool for message in here for _, tool in message.calls}
        return tools.pop() if len(tools) == 1 else None

    def facts(self, inside: Callable[[str], tuple[str, ...]]) -> Iterator[Fact]:
        def fact(kind: Kind, name: str, key: object, place: Place, number: int = 0, tokens: Any = None) -> Fact:
            is_given = place.is_input and not place.ns
            unique = digest(kind, place.written_at, key, number)
            return Fact(kind, unique, name, inside(place.ns), 0.0, tokens, digest(kind, key, number), is_given)

        found = list(self.distinct()) if self.found else []
        tools: dict[str | None, str] = {}
        waiting: dict[str | None, int] = {}
        for key, place, message in found:
            if message.model:
                yield fact("reply", message.model, key, place, tokens=message.tokens)
            for number, (call_id, tool) in enumerate(message.calls):
                tools[call_id], waiting[call_id] = tool, waiting.get(call_id, 0) + 1
                yield fact("tool call", tool, key, place, number)
        for key, place, message in found:
            if message.answers is not None:
                tool = message.tool or tools.get(message.answers, UNKNOWN)
                if waiting.get(message.answers):
                    waiting[message.answers] -= 1
                else:  # a replay ran the call again, or the reply that asked for it is gone
                    yield fact("tool call", tool, key, place)
                if message.is_error and not place.is_review:
                    yield fact("tool error", tool, key, place)
