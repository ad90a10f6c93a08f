"""Gives a test's own reply the form that `with_structured_output` expects, which differs by provider and method."""

import json
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from .runs import ModelCall


def as_message(reply: Any) -> Any:
    if isinstance(reply, BaseMessage):
        return reply
    if isinstance(reply, BaseModel):
        return AIMessage(reply.model_dump_json(by_alias=True))
    return AIMessage(reply if isinstance(reply, str) else json.dumps(reply, default=str))


def fitted(reply: AIMessage, call: ModelCall) -> AIMessage:
    """A JSON object becomes the call of the one tool that the model must call, or OpenAI's parsed reply."""
    try:
        fields = json.loads(reply.text)
    except ValueError:
        return reply
    if reply.tool_calls or not isinstance(fields, dict):
        return reply
    if tool := _forced_tool(call):
        return AIMessage("", tool_calls=[{"name": tool["name"], "args": fields, "id": "given"}])
    if "response_format" in call.options:
        return reply.model_copy(update={"additional_kwargs": {"parsed": fields, **reply.additional_kwargs}})
    return reply


def reply_outline(call: ModelCall | None) -> str:
    """What to write for the reply: the fields of its schema, or a text."""
    fields = _fields(_forced_tool(call) or call.options) if call else []
    return "{" + ", ".join(f"{json.dumps(name)}: …" for name in fields) + "}" if fields else '"…"'


def _forced_tool(call: ModelCall) -> dict[str, Any] | None:
    if len(call.tools) != 1 or call.options.get("tool_choice") in (None, "auto", "none", {"type": "auto"}):
        return None
    tool = call.tools[0].get("function", call.tools[0]) if isinstance(call.tools[0], dict) else {}
    return tool if "name" in tool else None


def _fields(holder: Any) -> list[str]:
    """Those of the first JSON schema in it."""
    if not isinstance(holder, dict):
        return []
    return list(holder.get("properties") or next(filter(None, map(_fields, holder.values())), ()))
