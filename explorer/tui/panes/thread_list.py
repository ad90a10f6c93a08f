"""The lines of the thread list: threads, or their groups by cause."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, cast

from rich.text import Text
from textual.message import Message

from explorer.api.database import Cause, ThreadSummary, by_cause
from explorer.api.watching import ListedThreads, ThreadDetails
from explorer.display import cells
from explorer.display.text import error_line, safe_text
from explorer.display.thread_rows import ThreadRows
from explorer.tui.widgets.line_list import LineList

_ONE_LINE_WIDTH = 64
_BLOCK = 100
"""Lines are laid out a block at a time, so that columns stay put while scrolling and a fleet costs nothing."""


class Group(NamedTuple):
    cause: Cause
    members: ListedThreads


class _GroupError(NamedTuple):
    group: Group


Line = ThreadSummary | Group | _GroupError


def groups_of(threads: ListedThreads, findings: Mapping[str, str]) -> list[Group]:
    return [Group(cause, cast(ListedThreads, members)) for cause, members in by_cause(threads, findings)]


class _Lines:
    """Several sequences end to end, so that no thread is unpacked until it is in sight."""

    def __init__(self, parts: Sequence[Sequence[Line]] = ()) -> None:
        self._parts, self._starts = parts, [0, *accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Line:
        part = bisect_right(self._starts, index) - 1
        return self._parts[part][index - self._starts[part]]

    def threads(self, start: int, stop: int) -> list[ThreadSummary]:
        lines = (self[index] for index in range(max(start, 0), min(stop, len(self))))
        return [line for line in lines if isinstance(line, ThreadSummary)]


class ThreadList(LineList):
    class Selected(Message):
        def __init__(self, thread_id: str | None) -> None:
            super().__init__()
            self.thread_id = thread_id

    class Untitled(Message):
        """Threads have come into sight whose titles have not been read."""

    def __init__(self, details: ThreadDetails, findings: Mapping[str, str]) -> None:
        super().__init__()
        self.lines = _Lines()
        self.is_grouped = self._shows_groups = False
        self.opened: set[Cause] = set()
        self._details, self._findings = details, findings
        self._rows: dict[int, ThreadRows] = {}

    @property
    def group(self) -> Group | None:
        line = self.lines[self.cursor] if self.lines else None
        return line.group if isinstance(line, _GroupError) else line if isinstance(line, Group) else None

    @property
    def thread(self) -> ThreadSummary | None:
        """On a group, its most recent thread."""
        line = self.lines[self.cursor] if self.lines else None
        return self.group.members[0] if self.group else line if isinstance(line, ThreadSummary) else None

    @property
    def thread_id(self) -> str | None:
        return self.thread.thread_id if self.thread else None

    def show(self, threads: ListedThreads, groups: list[Group] | None, wanted: str | None) -> None:
        """Keeps the cursor on the thread `wanted`, or on its group, where that is still listed."""
        on_group = self.group is not None
        parts: list[Sequence[Line]] = [threads] if groups is None else []
        cursor = (threads.position_of(wanted) or 0) if groups is None else 0
        for group in groups or ():
            heading: list[Line] = [group, _GroupError(group)] if group.cause.error else [group]
            is_open = group.cause in self.opened
            if (position := group.members.position_of(wanted)) is not None:
                cursor = sum(map(len, parts)) + (len(heading) + position if is_open and not on_group else 0)
            parts += [heading, group.members] if is_open else [heading]
        self.lines, self._shows_groups = _Lines(parts), groups is not None
        self._rows.clear()
        self._choose_row_height()
        self.set_lines(len(self.lines), cursor)

    def threads_nearby(self) -> list[ThreadSummary]:
        """Those in sight, and the others that their layout depends on."""
        in_sight = self.in_sight
        return self._threads_around(in_sight.start // _BLOCK, in_sight.stop // _BLOCK)

    def threads_in_sight(self) -> list[ThreadSummary]:
        in_sight = self.in_sight
        return self.lines.threads(in_sight.start, in_sight.stop + 1)

    def redraw(self) -> None:
        self._rows.clear()
        self.set_lines(self.count, self.cursor)

    def on_resize(self) -> None:
        self._choose_row_height()
        self.redraw()

    def _choose_row_height(self) -> None:
        self.row_height = 2 if self.size.width < _ONE_LINE_WIDTH and not self._shows_groups else 1

    def cursor_moved(self) -> None:
        self.announce(self.Selected(self.thread_id))

    def line(self, index: int, width: int) -> Text:
        line = self.lines[index]
        if isinstance(line, _GroupError):
            return safe_text(f"    {error_line(line.group.cause.error)}", "dim")
        if isinstance(line, Group):
            fold = Text("▾ " if line.cause in self.opened else "▸ ", "dim")
            where = safe_text(f" at {line.cause.node}" if line.cause.node else "", "bold")
            if line.cause.finding:
                where = Text(f" ⚠ {line.cause.finding}", "bold yellow") + where
            return Text.assemble(fold, cells.status_label(line.cause.status, f"{len(line.members):,} "), where)
        rows = self._rows_at(index)
        if self._shows_groups:
            return Text("  ") + rows.one_line(line, width - 2, with_place=False)
        return rows.one_line(line, width) if self.row_height == 1 else rows.title_line(line, width)

    def extra_line(self, index: int, width: int) -> Text:
        line = self.lines[index]
        return self._rows_at(index).detail_line(line, width) if isinstance(line, ThreadSummary) else Text()

    def _rows_at(self, index: int) -> ThreadRows:
        block = index // _BLOCK
        if block not in self._rows:
            threads = self._threads_around(block, block)
            self._rows[block] = ThreadRows(threads, self._details.titles, self._findings)
            if self._details.without_title(threads):
                self.post_message(self.Untitled())
        return self._rows[block]

    def _threads_around(self, first_block: int, last_block: int) -> list[ThreadSummary]:
        margin = _BLOCK // 2
        return self.lines.threads(first_block * _BLOCK - margin, (last_block + 1) * _BLOCK + margin)
