"""What differs between two long texts, line by line."""

from collections.abc import Iterator

from explorer.analysis.alignment import runs

_CONTEXT = 2
_MOST_COMPARED = 200_000  # characters
_BLOCK = 4096


def line_diff(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Lines marked `-`, `+` or ` `, and a `…` line for each long unchanged run."""
    start, end = _common_blocks(before, after), 0
    if start:
        yield "…", f"{start:,} unchanged characters"
    while min(len(before), len(after)) - end - start >= 2 * _BLOCK and _block(before, end) == _block(after, end):
        end += _BLOCK
    end = max(end - _BLOCK, 0)
    old, new = (text[start : min(len(text) - end, start + _MOST_COMPARED)].split("\n") for text in (before, after))
    yield from _compare(old, new)
    if max(len(before), len(after)) - end - start > _MOST_COMPARED:
        yield "…", f"cut off after {_MOST_COMPARED:,} characters"
    elif end:
        yield "…", f"{end:,} unchanged characters"


def _block(text: str, from_end: int) -> str:
    return text[len(text) - from_end - _BLOCK : len(text) - from_end]


def _common_blocks(before: str, after: str) -> int:
    """How far a very long common start can be skipped, leaving some context."""
    start = 0
    while start < len(before) and before[start : start + _BLOCK] == after[start : start + _BLOCK]:
        start += _BLOCK
    return start - _BLOCK if start > 4 * _BLOCK else 0


def _compare(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    def marked(mark: str, lines: list[str]) -> Iterator[tuple[str, str]]:
        return ((mark, line) for line in lines)

    for is_equal, old_run, new_run in runs(old, new):
        a, b, c, d = old_run.start, old_run.stop, new_run.start, new_run.stop
        lead, tail = _CONTEXT if a or c else 0, _CONTEXT if b < len(old) or d < len(new) else 0
        if not is_equal:
            yield from marked("-", old[a:b])
            yield from marked("+", new[c:d])
        elif b - a <= lead + tail + 1:
            yield from marked(" ", old[a:b])
        else:
            yield from marked(" ", old[a : a + lead])
            yield "…", f"{b - a - lead - tail:,} unchanged lines"
            yield from marked(" ", old[b - tail : b])
