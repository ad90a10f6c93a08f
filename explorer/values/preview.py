"""A value in one short line. The cost depends on the width, never on the size of the value."""

from collections.abc import Iterator

from explorer.values import messages
from explorer.values.model import ABSENT, Collection, Object, Scalar, Value, class_name


def preview(value: Value, width: int = 200) -> str:
    line = ""
    for piece in _pieces(value, width):
        line += piece
        if len(line) > width:
            return line[: width - 1] + "…"
    return line


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5 or unit == "GB":
            break
        size /= 1000
    return f"{size:.{0 if unit == 'B' or size >= 99.5 else 1}f} {unit}"


def _pieces(value: Value, width: int) -> Iterator[str]:
    if isinstance(value, str):
        yield f'"{value[: width + 1]}"'
    elif isinstance(value, Scalar):
        is_standard = value.type.partition(".")[0] in ("datetime", "uuid", "decimal", "pathlib")
        text = str(value.value)[: width + 1]
        yield text if is_standard else f"{class_name(value)}({text})"
    elif isinstance(value, bytes):
        yield f"{byte_size(len(value))} of bytes: {value[:16].hex(' ')}{' …' if len(value) > 16 else ''}"
    elif role := messages.role_of(value):
        yield from _message_pieces(role, value, width)
    elif isinstance(value, dict):
        yield f"{class_name(value)}(" if isinstance(value, Object) else "{"
        for position, (key, item) in enumerate(value.items()):
            yield f"{', ' if position else ''}{str(key)[:width]}: "
            yield from _pieces(item, width)
        yield ")" if isinstance(value, Object) else "}"
    elif isinstance(value, list):
        yield f"{class_name(value)}[" if isinstance(value, Collection) else "["
        for position, item in enumerate(value):
            yield ", " if position else ""
            yield from _pieces(item, width)
        yield "]"
    elif value is None or isinstance(value, bool):
        yield {None: "null", True: "true", False: "false"}[value]
    elif value is not ABSENT:
        yield str(value)


def _message_pieces(role: str, message: Value, width: int) -> Iterator[str]:
    yield f"{role}:"
    if role == "remove":
        yield f" {message.get('id')}"
    for block in messages.blocks_of(message):
        kind = block.get("type") if isinstance(block, dict) else None
        yield " " + (block[: width + 1] if isinstance(block, str) else f"‹{kind}›" if kind else preview(block, width))
    for call in messages.tool_calls_of(message):
        yield f" → {call.name} "
        yield from _pieces(call.arguments, width)
