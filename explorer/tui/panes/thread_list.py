"""The lines of the thread list: threads, or their groups by cause."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rich.text import Text
from textual.message import Message

from explorer.api.database import Cause, ThreadSummary, by_cause
from explorer.api.watching import ThreadDetails
from explorer.display import cells
from explorer.display.text import error_line, safe_text
from explorer.display.thread_rows import ThreadRows
from explorer.tui.widgets.line_list import LineList

_ONE_LINE_WIDTH = 64
_BLOCK = 100
"""Lines are laid out a block at a time, so that columns stay put while scrolling and a fleet costs nothing."""


class _Group(NamedTuple):
    cause: Cause
    members: list[ThreadSummary]


class _GroupError(NamedTuple):
    group: _Group


Line = ThreadSummary | _Group | _GroupError


class ThreadList(LineList):
    @dataclass
    class Selected(Message):
        thread_id: str | None

    def __init__(self, details: ThreadDetails, findings: Mapping[str, str]) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.is_grouped = False
        self.opened: set[Cause] = set()
        self._details, self._findings = details, findings
        self._rows: dict[int, ThreadRows] = {}

    @property
    def group(self) -> _Group | None:
        line = self.lines[self.cursor] if self.lines else None
        return line.group if isinstance(line, _GroupError) else line if isinstance(line, _Group) else None

    @property
    def thread(self) -> ThreadSummary | None:
        """On a group, its most recent thread."""
        line = self.lines[self.cursor] if self.lines else None
        return self.group.members[0] if self.group else line if isinstance(line, ThreadSummary) else None

    @property
    def thread_id(self) -> str | None:
        return self.thread.thread_id if self.thread else None

    def show(self, threads: list[ThreadSummary], wanted: str | None) -> None:
        """Keeps the cursor on the thread `wanted`, or on its group, where that is still listed."""
        on_group = self.group and self.group.cause
        self.lines = self._grouped(threads) if self.is_grouped else list(threads)
        self._rows.clear()
        self._choose_row_height()
        cursor = 0
        for index, line in enumerate(self.lines):
            if isinstance(line, ThreadSummary):
                if line.thread_id == wanted and not (on_group and self.is_grouped):
                    cursor = index
                    break
            elif isinstance(line, _Group) and any(member.thread_id == wanted for member in line.members):
                cursor = index
        self.set_lines(len(self.lines), cursor)

    def threads_nearby(self) -> list[ThreadSummary]:
        """Those in sight, and the others that their layout depends on."""
        in_sight = self.in_sight
        return self._threads_around(in_sight.start // _BLOCK, in_sight.stop // _BLOCK)

    def threads_in_sight(self) -> list[ThreadSummary]:
        in_sight = self.in_sight
        return _threads_of(self.lines[in_sight.start : in_sight.stop + 1])

    def redraw(self) -> None:
        self._rows.clear()
        self.set_lines(self.count, self.cursor)

    def on_resize(self) -> None:
        self._choose_row_height()
        self.redraw()

    def _choose_row_height(self) -> None:
        self.row_height = 2 if self.size.width < _ONE_LINE_WIDTH and not self.is_grouped else 1

    def cursor_moved(self) -> None:
        self.announce(self.Selected(self.thread_id))

    def line(self, index: int, width: int) -> Text:
        line = self.lines[index]
        if isinstance(line, _GroupError):
            return safe_text(f"    {error_line(line.group.cause.error)}", "dim")
        if isinstance(line, _Group):
            fold = Text("▾ " if line.cause in self.opened else "▸ ", "dim")
            where = safe_text(f" at {line.cause.node}" if line.cause.node else "", "bold")
            if line.cause.finding:
                where = Text(f" ⚠ {line.cause.finding}", "bold yellow") + where
            return Text.assemble(fold, cells.status_label(line.cause.status, f"{len(line.members):,} "), where)
        rows = self._rows_at(index)
        if self.is_grouped:
            return Text("  ") + rows.one_line(line, width - 2, with_place=False)
        return rows.one_line(line, width) if self.row_height == 1 else rows.title_line(line, width)

    def extra_line(self, index: int, width: int) -> Text:
        line = self.lines[index]
        return self._rows_at(index).detail_line(line, width) if isinstance(line, ThreadSummary) else Text()

    def _rows_at(self, index: int) -> ThreadRows:
        block = index // _BLOCK
        if block not in self._rows:
            self._rows[block] = ThreadRows(self._threads_around(block, block), self._details.titles, self._findings)
        return self._rows[block]

    def _threads_around(self, first_block: int, last_block: int) -> list[ThreadSummary]:
        margin = _BLOCK // 2
        return _threads_of(self.lines[max(first_block * _BLOCK - margin, 0) : (last_block + 1) * _BLOCK + margin])

    def _grouped(self, threads: list[ThreadSummary]) -> list[Line]:
        lines: list[Line] = []
        for group in map(_Group._make, by_cause(threads, self._findings)):
            lines += [group, _GroupError(group)] if group.cause.error else [group]
            lines += group.members if group.cause in self.opened else ()
        return lines


def _threads_of(lines: list[Line]) -> list[ThreadSummary]:
    return [line for line in lines if isinstance(line, ThreadSummary)]
