"""Chat messages, in each of the shapes in which LangChain, LangChain.js and plain dicts store them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from explorer.values.model import Object, Value

_ROLES = {"user": "human", "assistant": "ai", "developer": "system"}
_KNOWN_ROLES = ("human", "ai", "system", "tool", "function", "remove")


class ToolCall(NamedTuple):
    id: str | None
    name: str
    arguments: Value


def role_of(value: Value) -> str | None:
    """`human`, `ai`, `system`, `tool` and so on, or None if the value is not a message."""
    if not isinstance(value, dict):
        return None
    if isinstance(value, Object) and (role := _role_of_class(value.type)):
        return role
    if "content" not in value:
        return None
    if isinstance(named := value.get("role"), str):
        return _ROLES.get(named, named)
    return value["type"] if value.get("type") in _KNOWN_ROLES else None


@lru_cache(maxsize=256)  # asked several times for each message
def _role_of_class(type_name: str) -> str | None:
    role = type_name.rpartition(".")[2].removesuffix("Chunk").removesuffix("Message").lower()
    return role if role in _KNOWN_ROLES and "Message" in type_name else None


def is_conversation(value: Value) -> bool:
    return isinstance(value, list) and bool(value) and any(map(role_of, (value[0], value[-1])))


def blocks_of(message: Value) -> list[Value]:
    """A message's content as a list, in which text is a str and every other block is as stored."""
    content = message.get("content")
    blocks = content if isinstance(content, list) else [content]
    texts = (b.get("text") if isinstance(b, dict) and b.get("type") in ("text", "output_text") else b for b in blocks)
    return [block for block in texts if block]


def text_of(message: Value) -> str:
    return "\n".join(block for block in blocks_of(message) if isinstance(block, str))


def tool_calls_of(message: Value) -> list[ToolCall]:
    calls = message.get("tool_calls") or _dict(message.get("additional_kwargs")).get("tool_calls")
    invalid = message.get("invalid_tool_calls")
    return [_tool_call(_dict(call)) for group in (calls, invalid) if isinstance(group, list) for call in group]


def _tool_call(call: dict[str, Value]) -> ToolCall:
    function = _dict(call.get("function")) or call  # OpenAI's own shape nests the name and the arguments
    call_id = call.get("id")
    arguments = function.get("args", function.get("arguments"))
    return ToolCall(None if call_id is None else str(call_id), str(function.get("name")), arguments)


def tokens_of(messages: Iterable[Value]) -> tuple[int, int]:
    """The input and output tokens that the messages report."""
    read = written = 0
    for message in messages:
        if usage := usage_of(message):
            read, written = read + usage[0], written + usage[1]
    return read, written


def usage_of(message: Value) -> tuple[int, int] | None:
    """The input and output tokens, where LangChain keeps them now, or where OpenAI's client did before."""
    if usage := _dict(_dict(message).get("usage_metadata")):
        return _count(usage.get("input_tokens")), _count(usage.get("output_tokens"))
    if usage := _dict(_dict(_dict(message).get("response_metadata")).get("token_usage")):
        return _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    return None


def _dict(value: Value) -> dict[str, Value]:
    return value if isinstance(value, dict) else {}


def _count(value: Value) -> int:
    return value if isinstance(value, int) else 0
