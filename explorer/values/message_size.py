"""How much of a model's context a message takes."""

from explorer.values.messages import blocks_of, tool_calls_of
from explorer.values.model import Value


def size_of(message: Value) -> int:
    """The bytes of its content and of its calls' arguments. Metadata and artifacts are not sent, and do not count."""
    return _size([blocks_of(message), [call.arguments for call in tool_calls_of(message)]])


def _size(value: Value) -> int:
    if isinstance(value, dict):
        return _size([*value, *value.values()])
    if isinstance(value, list):
        return sum(map(_size, value))
    if isinstance(value, bytes):
        return len(value)
    return 0 if value is None else len(str(value).encode(errors="replace"))
