"""Turns what a tool would have returned into the messages that its node would have written."""

import json
from typing import Any

from ..compat import messages_key
from ..errors import Refused
from ..graphs.snapshot import Task
from ..graphs.tool_agents import sent_calls
from ..protocol import GivenValue

ToolCall = dict[str, Any]


def unanswered_calls(messages: Any) -> list[ToolCall]:
    waiting: dict[Any, ToolCall] = {}
    for message in messages if isinstance(messages, list) else ():
        waiting |= {call["id"]: call for call in getattr(message, "tool_calls", None) or () if isinstance(call, dict)}
        waiting.pop(getattr(message, "tool_call_id", None), None)
    return list(waiting.values())


def _tool_node(task: Task) -> Any:
    node = getattr(task.snapshot.graph.nodes.get(task.name), "bound", None)
    return node if any(kind.__name__ == "ToolNode" for kind in type(node).__mro__) else None


def calls_of(task: Task) -> list[ToolCall]:
    """The tool calls that the task is to answer: those of its Send, or else those of the last message."""
    if calls := sent_calls(task.send and task.send.arg):
        return calls
    messages = task.snapshot.values.get(messages_key(_tool_node(task)))
    has_other_tool_node = not _tool_node(task) and any(map(_tool_node, task.snapshot.tasks))
    if task.send or has_other_tool_node or not isinstance(messages, list):
        return []
    return unanswered_calls(messages[-1:])


def calls_named(tasks: list[Task], target: str | None) -> list[tuple[Task, ToolCall]]:
    """By a call's id, or by its tool's name."""
    return [(task, call) for task in tasks for call in calls_of(task) if target in (call["id"], call["name"])]


def only_call(task: Task, result: GivenValue) -> ToolCall | None:
    """The call that a result is for, if it was given to a whole task and is no update of the state."""
    if result.value is None or isinstance(result.value, dict) or not (calls := calls_of(task)):
        return None
    if len(calls) > 1:
        cause = f"{task.label} makes several tool calls. Give a result to each, by its id: {listed(calls)}."
        raise Refused(cause, kind="BadInput")
    return calls[0]


def update_for(task: Task, results: dict[str, Any]) -> dict[str, Any]:
    """`results` are by call id. A node stores all of its calls' results or none, so none may be missing."""
    calls = calls_of(task)
    if missing := [call for call in calls if call["id"] not in results]:
        cause = f"{task.label} has stored no result of {listed(missing)} either. Give a result to each of its calls."
        raise Refused(cause, kind="BadInput")
    messages = [
        {"role": "tool", "content": content(results[call["id"]]), "name": call["name"], "tool_call_id": call["id"]}
        for call in calls
    ]
    return {messages_key(_tool_node(task)): messages}


def content(result: Any) -> str:
    """As LangChain words what a tool returns."""
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def listed(calls: list[ToolCall]) -> str:
    return ", ".join(f"{call['id']} ({call['name']})" for call in calls)
