"""What the original run's tasks stored, and which of them a task of the new run stands for."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Send

from ..conventions import CONTROL, EDGE_TO, NO_WRITES, SENDS, TRIGGER_PREFIXES
from ..saving.content import same

Rows = list[tuple[str, Any]]

_EDITED_CALLS = "hitl_edited_tool_calls"
_MADE_UP_ID = re.compile(r"(lc_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DEPTH = 6


class ToolResult(NamedTuple):
    name: str
    arguments: Any
    message: ToolMessage


@dataclass(eq=False)
class RecordedTask:
    id: str
    name: str
    step: int = 0
    """Its step's position among those of the list that holds it."""
    send_index: int | None = None
    input: Any = None
    """A Send's own input."""
    rows: Rows = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    replies: list[AIMessage] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    inner: "list[RecordedTask]" = field(default_factory=list)
    """The tasks of the subgraphs that it called, oldest first."""


def all_tasks(tasks: list[RecordedTask]) -> Iterator[RecordedTask]:
    for task in tasks:
        yield from all_tasks(task.inner)
        yield task


def unfinished_within(task: RecordedTask) -> list[RecordedTask]:
    """The innermost tasks of its subgraphs that have no rows."""
    return [found for each in task.inner if not each.rows for found in unfinished_within(each) or [each]]


def updates(rows: Rows) -> Rows:
    """The rows that change the state."""
    return [
        row for row in rows if row[0] not in (*CONTROL, NO_WRITES, SENDS) and not row[0].startswith(TRIGGER_PREFIXES)
    ]


def routes(rows: Rows) -> list[str]:
    """The nodes that a task's edges, routers and commands lead to."""
    plain = {channel.removeprefix(EDGE_TO) for channel, _ in rows if channel.startswith(EDGE_TO)}
    return [*sorted(plain), *(send.node for channel, send in rows if channel == SENDS)]


class Matcher:
    """Pairs the new tasks of one graph with recorded ones. It only moves forward, and skips steps that do not recur."""

    def __init__(self, tasks: list[RecordedTask]) -> None:
        self._left, self._lock = list(tasks), threading.Lock()
        self._step: object = None
        self._passed = self._reached = -1

    def match(self, step: object, name: str, send_index: int | None, sent: Any) -> RecordedTask | None:
        with self._lock:
            if step != self._step:
                self._step, self._passed = step, self._reached
            named = [task for task in self._left if task.name == name and task.step > self._passed]
            earliest = self._reached if self._reached > self._passed else named[0].step if named else 0
            named = sorted((t for t in named if t.step == earliest), key=lambda t: t.send_index != send_index)
            alike = (task for task in named if send_index is not None and same(task.input, sent))
            found = next(alike, None) or next((task for task in named if task.send_index == send_index), None)
            if found:
                self._left.remove(found)
                self._reached = found.step
            return found


class Conversation:
    """Reads one graph's values in the order in which they were stored, to tell what each task added."""

    def __init__(self, seen: set[object] | None = None) -> None:
        self._seen = set() if seen is None else seen
        self._waiting: dict[str | None, tuple[str, Any]] = {}

    def inner(self) -> "Conversation":
        """For a subgraph. Some providers reuse call ids, so its calls are kept apart."""
        return Conversation(self._seen)

    def see_state(self, values: Any) -> None:
        self._read(values, is_new=False)

    def read_task(self, task: RecordedTask) -> None:
        """Fills in its replies and results."""
        task.replies, task.results = self._read([{name: value} for name, value in updates(task.rows)])

    def _read(self, value: Any, *, is_new: bool = True) -> tuple[list[AIMessage], list[ToolResult]]:
        replies, results = [], []
        for found in parts_in(value):
            if isinstance(found, dict):  # what a reviewer had run in a call's place
                for key in found.keys() & self._waiting.keys():
                    self._waiting[key] = found[key]["name"], found[key]["args"]
                continue
            is_known = found.id in self._seen if found.id else is_new and _content_key(found) in self._seen
            self._seen.add(found.id or _content_key(found))
            if isinstance(found, AIMessage):
                # A known message counts too: an approval may have rewritten its calls.
                self._waiting |= {call["id"]: (call["name"], call["args"]) for call in found.tool_calls}
                replies += [found] if not is_known and _is_a_models(found) else []
            elif isinstance(found, ToolMessage) and (call := self._waiting.pop(found.tool_call_id, None)):
                results += [] if is_known and found.id else [ToolResult(*call, found)]
        return replies, results


def _content_key(message: BaseMessage) -> object:
    return message.type, repr(message.content), repr(getattr(message, "tool_calls", None))


def _is_a_models(message: AIMessage) -> bool:
    """A message that a node made itself has no metadata, and only the id that LangChain or a reducer gave it."""
    return bool(
        message.response_metadata or message.usage_metadata or (message.id and not _MADE_UP_ID.fullmatch(message.id))
    )


def parts_in(value: Any, depth: int = _DEPTH) -> Iterator[BaseMessage | dict[str, Any]]:
    """The messages in a value, and after them the tool calls that a reviewer edited."""
    if isinstance(value, BaseMessage):
        yield value
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from parts_in(item, depth - 1)
    elif depth and isinstance(value, dict):
        yield from parts_in(list(value.values()), depth)
        if isinstance(value.get(_EDITED_CALLS), dict):
            yield value[_EDITED_CALLS]
    elif depth and not isinstance(value, type | Send):
        names = getattr(value, "__dataclass_fields__", None) or getattr(type(value), "model_fields", ())
        yield from parts_in([getattr(value, name, None) for name in names], depth)
