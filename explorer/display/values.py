"""Values as outline nodes."""

from collections.abc import Hashable

from rich.text import Text

from explorer.display.outline import Node, note, paged, wrapped
from explorer.history.channels import START
from explorer.history.state import State
from explorer.values.messages import is_conversation, role_of
from explorer.values.model import ABSENT, Object, Opaque, Value, class_name
from explorer.values.paths import Path
from explorer.values.preview import counted, preview
from explorer.values.text import safe_text

_FITS_A_LINE = 48
_OPEN_UP_TO = 8


def value_text(value: Value) -> Text:
    if value is ABSENT:
        return Text("(removed)", "italic red")
    if isinstance(value, Opaque):
        return safe_text(preview(value), "italic red" if value.kind == "damaged" else "italic magenta")
    if isinstance(value, str):
        return safe_text(preview(value), "green")
    if not isinstance(value, dict | list):
        return safe_text(preview(value), "cyan")
    if is_conversation(value):
        return Text.assemble((counted(len(value), "message"), "cyan"), safe_text(f"  … {preview(value[-1])}", "dim"))
    if isinstance(value, list) and len(value) > 1:
        return Text.assemble((counted(len(value), "item"), "cyan"), safe_text(f"  {preview(value)}", "dim"))
    if isinstance(value, Object) and not role_of(value):
        name = class_name(value)
        return Text.assemble(safe_text(name, "cyan"), safe_text(preview(value).removeprefix(name), "dim"))
    return safe_text(preview(value), "" if role_of(value) else "dim")


def value_node(key: Hashable, value: Value, path: Path | None = None, name: str = "", *, is_open: bool = False) -> Node:
    def label() -> Text:
        title = name or (f"[{key}]" if isinstance(key, int) else str(key)[:200])
        return Text.assemble(safe_text(title, "bold" if path and len(path) == 1 else "blue"), "  ", value_text(value))

    if isinstance(value, str):
        expands = len(value) > _FITS_A_LINE or "\n" in value
    else:
        expands = isinstance(value, dict | list) and bool(value)
    return Node(key, label, (lambda width: contents(value, width, path)) if expands else None, is_open, value, path)


def contents(value: Value, width: int, path: Path | None = None) -> list[Node]:
    if isinstance(value, str):
        return wrapped(value, width)
    if not isinstance(value, dict | list) or not value:
        return [Node("value", value_text(value), value=value, path=path)]
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return paged(keys, lambda key: value_node(key, value[key], None if path is None else (*path, key)))


def state_nodes(state: State) -> list[Node]:
    tree = state.tree

    def channel(key: str) -> Node:
        value = tree[key]
        is_small = isinstance(value, dict) and len(value) <= _OPEN_UP_TO
        return value_node(key, value, (key,), "(input)" if key == START else "", is_open=is_small)

    problem = [Node("problem", value_text(state.problem))] if state.problem else []
    return problem + paged(list(tree), channel) or [note("The state is empty.")]
