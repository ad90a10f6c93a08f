"""Values as outline nodes."""

from collections.abc import Hashable, Iterable
from typing import Any

from rich.text import Text

from explorer.display.outline import Node, note, paged, wrapped
from explorer.display.text import safe_text
from explorer.history import delta
from explorer.history.state import State
from explorer.values.files import file_text, is_plain_file
from explorer.values.messages import is_conversation, role_of
from explorer.values.model import ABSENT, Object, Opaque, Value, class_name
from explorer.values.paths import Path, format_path, lookup
from explorer.values.preview import byte_size, counted, preview
from explorer.worker.conventions import START

_FITS_A_LINE = 48
_OPEN_UP_TO = 8
_SHORT_LIST = 4


def value_text(value: Value) -> Text:
    if value is ABSENT:
        return Text("(removed)", "italic red")
    if isinstance(value, Opaque):
        return safe_text(preview(value), "italic red" if value.kind == "damaged" else "italic magenta")
    if isinstance(value, str):
        return safe_text(preview(value), "green")
    if not isinstance(value, dict | list):
        return safe_text(preview(value), "cyan")
    is_stamped = isinstance(value, dict) and "modified_at" in value and is_plain_file(value)
    if is_stamped and (text := file_text(lookup(value, ["content"]))) is not None:
        size = byte_size(len(text.encode(errors="replace")))
        return Text.assemble((size, "cyan"), safe_text(f"  {preview(text)}", "dim"))
    if is_conversation(value):
        return _kind(value) + safe_text(f"  {'… ' if len(value) > 1 else ''}{preview(value[-1])}", "dim")
    if isinstance(value, list) and len(value) > 1:
        return _kind(value) + safe_text(f"  {preview(value)}", "dim")
    if isinstance(value, Object) and not role_of(value):
        return _kind(value) + safe_text(preview(value).removeprefix(class_name(value)), "dim")
    return safe_text(preview(value), "" if role_of(value) else "dim")


def _kind(value: Value) -> Text:
    if isinstance(value, list):
        return Text.assemble((counted(len(value), "message" if is_conversation(value) else "item"), "cyan"))
    return Text.assemble(safe_text(class_name(value) if isinstance(value, Object) else "", "cyan"))


def value_node(key: Hashable, value: Value, path: Path | None = None, name: str = "", *, is_open: bool = False) -> Node:
    def titled(summary: Text) -> Text:
        title = name or (f"[{key}]" if isinstance(key, int) else str(key)[:200])
        return Text.assemble(safe_text(title, "bold" if path and len(path) == 1 else "blue"), "  ", summary)

    node = Node(key, lambda: titled(value_text(value)), None, is_open, value, path)
    is_long_text = isinstance(value, str) and (len(value) > _FITS_A_LINE or "\n" in value)
    if is_long_text or (isinstance(value, dict | list) and value):
        node.children, node.open_label = lambda width: contents(value, width, path), lambda: titled(_kind(value))
    return node


def contents(value: Value, width: int, path: Path | None = None) -> list[Node]:
    if isinstance(value, str):
        return wrapped(value, width)
    if not isinstance(value, dict | list) or not value:
        return [Node("value", value_text(value), value=value, path=path)]
    keys = list(value) if isinstance(value, dict) else range(len(value))

    def item(key: Any) -> Node:
        is_open = isinstance(value, dict) and _is_short_list(value[key])
        return value_node(key, value[key], None if path is None else (*path, key), is_open=is_open)

    return paged(keys, item)


def _is_short_list(value: Value) -> bool:
    return isinstance(value, list) and len(value) <= _SHORT_LIST and all(isinstance(item, str) for item in value)


def guess_note(key: str, caveat: str) -> Node:
    return note(f"{format_path([key])} is {caveat}.")


def guess_notes(state: State, keys: Iterable[str]) -> list[Node]:
    return [guess_note(key, delta.caveat(state.values[key])) for key in keys if key in state.guessed]


def state_nodes(state: State) -> list[Node]:
    tree = state.tree

    def channel(key: str) -> Node:
        value = tree[key]
        is_small = isinstance(value, dict) and len(value) <= _OPEN_UP_TO
        return value_node(key, value, (key,), "(input)" if key == START else "", is_open=is_small)

    problem = [Node("problem", value_text(state.problem))] if state.problem else []
    notes, channels = guess_notes(state, tree), paged(list(tree), channel)
    if notes:
        channels[0].is_landing = True
    return problem + notes + channels or [note("The state is empty.")]
