"""A tool call in a few words, as its author would write it: `lookup_order("ZZ")`."""

from explorer.values.messages import ToolCall
from explorer.values.model import Value
from explorer.values.preview import preview

_ARGUMENT_WIDTH = 48
_ARGUMENTS_SHOWN = 4


def one_line(text: str, width: int) -> str:
    """The start of a text, with its line breaks and indentation as single spaces."""
    start = text[: 8 * width]
    line = " ".join(start.split())
    return line if len(line) <= width and len(start) == len(text) else line[: width - 1].rstrip() + "…"


def delegation(call: ToolCall) -> tuple[str, str] | None:
    """The subagent and its assignment, if this is Deep Agents' `task` tool."""
    match call.name, call.arguments:
        case "task", {"subagent_type": str(agent), "description": str(assignment)}:
            return agent, assignment
    return None


def call_text(call: ToolCall) -> str:
    if delegated := delegation(call):
        return f"{one_line(delegated[0], _ARGUMENT_WIDTH)}({_argument(delegated[1])})"
    return f"{one_line(call.name, _ARGUMENT_WIDTH)}({arguments_text(call.arguments)})"


def arguments_text(arguments: Value) -> str:
    """Text speaks for itself. Beside other arguments, a number or a list needs its name."""
    if not isinstance(arguments, dict):  # OpenAI's JSON text, or what the model got wrong
        return (
            "" if arguments is None else one_line(arguments if isinstance(arguments, str) else preview(arguments), 80)
        )
    shown = [
        _argument(value) if isinstance(value, str) or len(arguments) == 1 else f"{name}={_argument(value)}"
        for name, value in list(arguments.items())[:_ARGUMENTS_SHOWN]
    ]
    return ", ".join(shown + ["…"] * (len(arguments) > _ARGUMENTS_SHOWN))


def _argument(value: Value) -> str:
    if isinstance(value, list):  # records, such as to-dos, are known by their first text
        value = [_first_text(item) for item in value[:_ARGUMENT_WIDTH]]
    return f'"{one_line(value, _ARGUMENT_WIDTH)}"' if isinstance(value, str) else preview(value, _ARGUMENT_WIDTH)


def _first_text(item: Value) -> Value:
    return next((field for field in item.values() if isinstance(field, str)), item) if isinstance(item, dict) else item
