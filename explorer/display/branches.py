"""Lays branches out as lanes, one line for each checkpoint, newest first."""

from collections.abc import Container
from typing import NamedTuple

MAX_DRAWN = 6
"""Further lanes share the last column."""


class BranchRow(NamedTuple):
    lane: int
    passing: int
    """A bit for each lane that passes this line."""
    joining: int
    """A bit for each lane that branched off here."""
    is_tip: bool


class BranchLayout:
    def __init__(self, present: Container[str]) -> None:
        self.rows: list[BranchRow] = []
        self.width = 1
        self._present = present
        self._placed: set[str] = set()
        self._awaited: dict[str, int] = {}
        self._open = 0

    def add(self, checkpoint_id: str, parent_id: str | None) -> None:
        arriving = self._awaited.pop(checkpoint_id, 0)
        own = arriving & -arriving or ~self._open & (self._open + 1)  # the lowest that arrives, or the lowest free
        self._open &= ~arriving
        self.rows.append(BranchRow(own.bit_length() - 1, self._open, arriving & ~own, not arriving))
        self.width = min(max(self.width, own.bit_length()), MAX_DRAWN)
        self._placed.add(checkpoint_id)
        if parent_id and parent_id in self._present and parent_id not in self._placed:
            self._awaited[parent_id] = self._awaited.get(parent_id, 0) | own
            self._open |= own


def draw(row: BranchRow, width: int, mark: str) -> str:
    last = width - 1
    lane = min(row.lane, last)
    rightmost_join = min(row.joining.bit_length() - 1, last)
    line = ""
    for column in range(width):
        bits = -1 << column if column == last else 1 << column
        crossed = lane < column < rightmost_join
        if column == lane:
            line += mark
        elif row.joining & bits:
            line += "┴" if crossed else "┤" if row.passing & bits else "╯"
        elif row.passing & bits:
            line += "┼" if crossed else "│"
        else:
            line += "─" if crossed else " "
        line += "─" if lane <= column < rightmost_join else " "
    return line[:-1]
