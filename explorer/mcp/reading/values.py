"""`read`: a text in full, or a list or an object with one line for each item."""

from collections.abc import Iterator
from itertools import islice

from explorer.api.masked import TASKS, Masker, name_at, name_in, resolve, role_of, tree_of
from explorer.api.values import Value, is_conversation, parse_path
from explorer.display.text import counted
from explorer.errors import BadInput
from explorer.mcp.calls import Call, Reply
from explorer.mcp.wording import CUT, WIDTH, path_text, value_text

_SHARED, _WIDEST = 3000, 1500  # the fewer the items, the more is shown of each


def read(
    call: Call, thread: str, path: str = "", checkpoint: str | None = None, ns: str = "", offset: int = 0
) -> Reply:
    history, parts = call.history(thread, ns), parse_path(path) if path.strip() else ()
    step = history.find(checkpoint) if checkpoint else history.head
    if not parts or parts[0] not in (TASKS, "__metadata__"):
        history.reader.readable(step)
    tree = tree_of(step, parts[0] if parts else None)
    value, name = resolve(tree, parts), name_at(tree, parts)
    is_guess = bool(parts) and parts[0] in step.guessed
    guess = "Rebuilt with an assumed reducer. " if is_guess else ""
    if isinstance(value, dict | list):
        return Reply(_items(call.masker, value, name, _start(offset, len(value), "item")), guess.strip(), CUT)
    if not isinstance(value, str | bytes):
        return Reply([call.masker.line(value, None, name)], guess.strip())
    # All of it is masked at once. A page or an offset may begin inside a secret, and a word on the first page may
    # be known as one only from a `Bearer …` on the last.
    masked = call.masker.value(value.decode(errors="backslashreplace") if isinstance(value, bytes) else value, name)
    start = _start(offset, len(masked), "character")
    size = f"From {start:,} of {counted(len(masked), 'character')}." if start or len(masked) > _SHARED else ""
    return Reply(masked[start:], (guess + size).strip() or ("" if masked else "The text is empty."))


def _start(offset: int, length: int, unit: str) -> int:
    if offset and offset >= length:
        raise BadInput(f"The offset is past the end: the value has {counted(length, unit)}.")
    return offset if offset >= 0 else max(length + offset, 0)


def _items(masker: Masker, value: Value, name: Value, start: int) -> Iterator[str]:
    kind = getattr(value, "type", "").rpartition(".")[2]
    yield f"{kind} {counted(len(value), 'item' if isinstance(value, list) else 'key')}".strip()
    items = islice(enumerate(value) if isinstance(value, list) else value.items(), start, None)
    width, empty = min(max(_SHARED // max(len(value) - start, 1), WIDTH), _WIDEST), []
    is_message = bool(role_of(value))
    for key, item in items:
        if is_message and (item is None or item in ("", [], {})):
            empty.append(path_text(masker, (key,)))
        else:
            wide = _WIDEST if is_message and key in ("content", "tool_calls") else width
            wide = WIDTH if is_conversation(item) else wide  # it reads better with a line for each message
            yield f"{path_text(masker, (key,))} {value_text(masker, item, wide, name_in(value, key, name))}"
    if empty:
        yield f"empty: {', '.join(empty)}"
