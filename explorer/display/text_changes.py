"""Changed text. Words are marked `[-old-]{+new+}`, as by git, so that they stand out without colour too."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from explorer.analysis.line_diff import line_diff
from explorer.analysis.word_diff import Piece, word_diff
from explorer.display.text import safe_text

_LINE_STYLES = {"+": "green", "-": "red", "~": "yellow", " ": "dim", "…": "dim italic"}
_WORD_MARKS = {"-": ("[-", "-]", "bold red"), "+": ("{+", "+}", "bold green")}
_CONTEXT = 60  # characters on each side of a changed word
_LONGEST_SUMMARY = 400
_CONSOLE = Console(width=200, color_system=None)


def changed_words(before: str, after: str) -> Text | None:
    """Two short texts as one line, or None if they have little in common."""
    pieces = word_diff(before, after)
    return _marked(pieces) if pieces else None


def changes_in_long_text(before: object, after: object) -> Text | None:
    """One line for texts whose previews would both end before the change. None for any other values."""
    if not (isinstance(before, str) and isinstance(after, str)) or before[:_CONTEXT] != after[:_CONTEXT]:
        return None
    changed = ((mark, line) for mark, line in _lines(before, after) if mark in "+-~")
    summary = Text("  ").join(line if mark == "~" else Text(f"{mark} ") + line for mark, line in islice(changed, 20))
    summary.truncate(_LONGEST_SUMMARY, overflow="ellipsis")
    return summary


def changed_lines(before: str, after: str, width: int) -> Iterator[Text]:
    for mark, line in _lines(before, after):
        for part in [line] if cell_len(line.plain) <= width - 2 else line.wrap(_CONSOLE, max(width - 2, 8)):
            yield Text.assemble((f"{mark} ", _LINE_STYLES[mark]), part)


def _lines(before: str, after: str) -> Iterator[tuple[str, Text]]:
    for is_changed, group in groupby(line_diff(before, after), key=lambda line: line[0] in "+-"):
        lines = list(group)
        old, new = ("".join(f"{text}\n" for mark, text in lines if mark == side) for side in "-+")
        if is_changed and (pieces := word_diff(old, new)):
            yield from map(_line, _by_line(pieces))
        else:
            yield from (_line([(mark, text.expandtabs(4))]) for mark, text in lines)


def _by_line(pieces: list[Piece]) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    for position, (mark, text) in enumerate(pieces):
        if mark == " ":
            text = _shortened(text, is_first=position == 0, is_last=position == len(pieces) - 1)
        elif not text.strip():  # a line break that came or went would leave nothing to see
            text = text.replace("\n", "↵\n")
        *ended, rest = text.expandtabs(4).split("\n")
        for part in ended:
            lines[-1] += [(mark, part)] if part or not lines[-1] else []
            lines.append([])
        lines[-1] += [(mark, rest)] if rest else []
    return [line for line in lines if line]


def _line(pieces: list[Piece]) -> tuple[str, Text]:
    """A line that came, went or stayed whole needs no marks inside it."""
    if len(pieces) > 1:
        return "~", _marked(pieces)
    [(mark, text)] = pieces
    return mark, safe_text(text, _LINE_STYLES[mark])


def _marked(pieces: list[Piece]) -> Text:
    line = Text()
    for mark, text in pieces:
        opening, closing, style = _WORD_MARKS.get(mark, ("", "", ""))
        line.append_text(safe_text(opening + text + closing, style))
    return line


def _shortened(text: str, *, is_first: bool, is_last: bool) -> str:
    """Unchanged text, cut down to the words beside the changes."""
    if len(text) <= 3 * _CONTEXT:
        return text
    start = "" if is_first else re.sub(r"\w{1,20}\Z", "", text[:_CONTEXT])
    end = "" if is_last else re.sub(r"\A\w{1,20}", "", text[-_CONTEXT:])
    return f"{start}…{end}"
