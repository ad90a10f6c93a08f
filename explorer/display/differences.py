"""Differences as outline nodes, with a word diff under long text, and the words for the changes that blame finds."""

from collections.abc import Iterable
from itertools import islice

from rich.text import Text

from explorer.analysis.blame import Change
from explorer.analysis.comparison import Comparison
from explorer.analysis.diff import Difference
from explorer.display.outline import Node, note, paged
from explorer.display.text import safe_text
from explorer.display.text_changes import changed_lines, changed_words
from explorer.display.values import contents, guess_note, value_node, value_text
from explorer.history import delta
from explorer.values.files import FILES, file_text
from explorer.values.paths import format_path
from explorer.values.preview import preview

_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow"), "unknown": ("?", "magenta")}
_SHORT = 40
_MOST_LISTED = 200_000
_OPEN_UP_TO = 20


def comparison_nodes(comparison: Comparison, *, empty: str, heading: str = "") -> list[Node]:
    """`empty` is said where nothing differs, and `heading` where something does."""
    nodes = difference_nodes(comparison.differences)
    empty += "" if comparison.is_exact else " Ids, timings and usage are not compared."
    first = [note(heading if nodes else empty)] if heading or not nodes else []
    return first + nodes + [guess_note(key, caveat) for key, caveat in comparison.guessed.items()]


def authors_text(change: Change) -> str:
    names = ", ".join(f"{name} (other branch)" if name in change.other_branch else name for name in change.nodes)
    return f"{names} ({', '.join(change.tools)})" if change.tools else names or "unknown"


def change_text(change: Change) -> Text:
    if change.unreadable is None:
        return value_text(change.value)
    if change.unreadable == delta.NO_REDUCER:
        return Text("(may have changed) ", "dim italic") + value_text(change.value)
    if change.value is change.unreadable:
        return value_text(change.value) + Text("  cannot be read, and may have changed here", "dim italic")
    return safe_text(f"(before: {change.unreadable}) ", "dim italic") + value_text(change.value)


def guess_text(change: Change) -> str:
    """To be said once under a list of changes. Empty for most."""
    return change.guess and guess_note(str(change.path[0]), change.guess).text.plain


def difference_nodes(differences: Iterable[Difference]) -> list[Node]:
    listed = list(islice(differences, _MOST_LISTED + 1))
    nodes = paged(listed[:_MOST_LISTED], lambda difference: _node(difference, is_open=len(listed) <= _OPEN_UP_TO))
    return [*nodes, note(f"Cut off after {_MOST_LISTED:,} differences.")] if len(listed) > _MOST_LISTED else nodes


def _node(difference: Difference, *, is_open: bool) -> Node:
    path, kind, before, after = difference
    value = before if kind == "removed" else after
    texts = _texts(difference)
    is_long_text = texts is not None and any(map(_is_long, texts))

    def label() -> Text:
        mark, colour = _MARKS[kind]
        line = Text.assemble((f"{mark} ", colour), safe_text(format_path(path), "bold"), "  ")
        if is_long_text:
            return line
        if words := texts and changed_words(*texts):
            return line + words
        if kind == "unknown" and any(map(delta.is_unfolded, (before, after))):
            return line + Text("may differ: raw writes cannot be compared with a snapshot", "dim italic")
        if kind == "unknown":
            sides = " → ".join(dict.fromkeys(preview(side, 60) for side in (before, after)))
            return line + safe_text(sides, "magenta") + Text("  cannot be read, and may differ", "dim italic")
        if kind == "changed":
            line += safe_text(preview(before, 60), "red") + Text(" → ", "dim")
        return line + safe_text(preview(value), "red" if kind == "removed" else "green")

    def children(width: int) -> list[Node]:
        if texts and is_long_text:
            return _changed_lines(*texts, width)
        if kind in ("changed", "unknown"):
            return [value_node("before", before), value_node("after", after)]
        return contents(value, width, None if kind == "removed" else path)

    expands = any(isinstance(side, dict | list) or _is_long(side) for side in (before, after))
    place = None if kind == "removed" else path
    return Node((path, kind), label, children if expands else None, is_open and is_long_text, value, place)


def _is_long(value: object) -> bool:
    return isinstance(value, str) and (len(value) > _SHORT or "\n" in value)


def _changed_lines(before: str, after: str, width: int) -> list[Node]:
    lines = list(changed_lines(before, after, width))
    return paged(range(len(lines)), lambda n: Node(n, lines[n]))


def _texts(difference: Difference) -> tuple[str, str] | None:
    """Both sides, if they are texts. An edit turns a file's list of lines into one text."""
    path, _, before, after = difference
    if path[:1] == (FILES,) and path[2:] == ("content",):
        before, after = file_text(before), file_text(after)
    return (before, after) if isinstance(before, str) and isinstance(after, str) and before != after else None
