"""What a run left behind, for the step at which it ended: its values in brief, and its last reply."""

from dataclasses import replace

from rich.text import Text

from explorer.display.outline import TEXT_PAGE, Node, note, paged, wrapped
from explorer.display.text import safe_text
from explorer.display.values import guess_notes, value_node, value_text
from explorer.history.step import Step
from explorer.values.files import FILES, holds_files
from explorer.values.messages import is_conversation, role_of, text_of
from explorer.values.model import Value
from explorer.values.paths import lookup
from explorer.values.preview import counted, preview

_NAMED = 20
_PREVIEWED = 1000  # far more than a line, so that the cut leaves no half of a secret in sight


def outcome_nodes(step: Step) -> list[Node]:
    """Secrets are masked, since this shows without a key being pressed."""
    values = step.state.values
    keys = [key for key, value in values.items() if value not in (None, "", [], {}) and not is_conversation(value)]
    chats = sorted((key for key in values if is_conversation(values[key])), key=lambda key: key != "messages")

    def brief(key: str) -> Node:
        node = value_node(("outcome", key), values[key], (key,), key)
        return replace(node, label=lambda: Text.assemble(safe_text(key[:200], "bold"), "  ", _brief(step, key)))

    return paged(keys, brief) + (_reply(step, chats[0]) if chats else []) + guess_notes(step.state, keys)


def _brief(step: Step, key: str) -> Text:
    value = step.state.values[key]
    if key == FILES and holds_files(value):
        names = ", ".join(map(str, list(value)[: -_NAMED - 1 : -1]))  # the newest first
        return Text.assemble((counted(len(value), "file"), "cyan"), safe_text(f"  {step.masked(names)}"))
    if key == "todos" and isinstance(value, list) and all(_is_todo(item) for item in value):
        left = [item for item in value if item["status"] != "completed"]
        count = (f"{len(value) - len(left)} of {len(value)} completed", "yellow" if left else "cyan")
        names = ", ".join(item["content"][:_PREVIEWED] for item in (left or value)[:_NAMED])
        return Text.assemble(count, safe_text(f"  {'left: ' if left else ''}{step.masked(names)}", "dim"))
    if isinstance(value, dict | list):
        return safe_text(step.masked(preview(value, _PREVIEWED)), "dim")
    [masked] = step.masked({key: value[:_PREVIEWED] if isinstance(value, str) else value}).values()
    return value_text(masked)


def _is_todo(item: Value) -> bool:
    return isinstance(lookup(item, ["content"]), str) and isinstance(lookup(item, ["status"]), str)


def _reply(step: Step, key: str) -> list[Node]:
    messages = step.state.values[key]
    if role_of(messages[-1]) != "ai" or not (text := text_of(messages[-1]).strip()):
        return []

    def lines(width: int) -> list[Node]:
        shown = step.masked(text[: TEXT_PAGE // 2 + _PREVIEWED])[: TEXT_PAGE // 2]
        return wrapped(shown, width) + [note("The Messages view has the rest.")] * (len(text) > TEXT_PAGE // 2)

    return [Node("reply", Text("last reply", "bold green"), lines, True, text, (key, len(messages) - 1, "content"))]
