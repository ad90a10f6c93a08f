"""An outline of `display` nodes, whose rows open and close."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from explorer.api.values import Path
from explorer.display.outline import INDENT, Address, Node, Row, flatten
from explorer.tui.widgets.line_list import LineList


class Outline(LineList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_row"),
        Binding("right,l", "open_row"),
        Binding("left,h", "close_row"),
    ]

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.toggled: dict[Address, bool] = {}
        self.has_folds = True

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def node(self) -> Node | None:
        return self.row.node if self.row else None

    @property
    def text_width(self) -> int:
        return self.line_width - INDENT

    @property
    def path(self) -> Path | None:
        """Where in the state the cursor is."""
        return next((node.path for node in self.lineage() if node.path), None)

    def lineage(self) -> list[Node]:
        """The node at the cursor, then those that hold it."""
        address = self.row.address if self.row else ()
        return [row.node for row in self.rows[self.cursor :: -1] if row.address == address[: len(row.address)]]

    def show_nodes(self, nodes: Sequence[Node]) -> None:
        self.show_rows(flatten(nodes, self.text_width, self.toggled), self.cursor)

    def show_rows(self, rows: list[Row], cursor: int) -> None:
        self.rows, self.has_folds = rows, any(row.node.children for row in rows)
        self.set_lines(len(rows), cursor)

    def add_leaves(self, nodes: Sequence[Node]) -> None:
        self.rows += flatten(nodes, self.text_width, {})
        self.has_folds = False
        self.set_lines(len(self.rows), self.cursor)

    def line(self, index: int, width: int) -> Text:
        address, node, is_open = self.rows[index]
        fold = "" if not self.has_folds else "▾ " if is_open else "▸ " if node.children else "  "
        return Text.assemble(" " * INDENT * (len(address) - 1), (fold, "dim"), node.open_text if is_open else node.text)

    def cursor_moved(self) -> None:
        self.announce(self.Moved())

    def action_toggle_row(self) -> None:
        if not self.row or not self.row.node.children:
            return
        address, node, was_open = self.row
        self.toggled[address] = not was_open
        after = range(self.cursor + 1, self.count)
        end = next((index for index in after if len(self.rows[index].address) <= len(address)), self.count)
        width = self.text_width - INDENT * (len(address) - 1)
        opened = flatten([node], width, self.toggled, address[:-1])
        self.show_rows([*self.rows[: self.cursor], *opened, *self.rows[end:]], self.cursor)
        self.scroll_to_line(min(max(int(self.scroll_y), self.cursor + len(opened) - self.size.height), self.cursor))

    def action_open_row(self) -> None:
        if self.row and self.row.is_open:
            self.action_move(1)
        else:
            self.action_toggle_row()

    def action_close_row(self) -> None:
        if self.row and self.row.is_open:
            self.action_toggle_row()
        elif self.row:
            self.move_to(nearest_row(self.rows, self.row.address[:-1], self.cursor))


def nearest_row(rows: Sequence[Row], address: Address, default: int = 0) -> int:
    """The row at the address, or else the deepest one that would hold it."""
    holders = (index for index, row in enumerate(rows) if row.address == address[: len(row.address)])
    return max(holders, default=default)
