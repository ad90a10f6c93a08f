"""The Store's items under a search field. More are read as the cursor nears the end."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from explorer.api.database import Database
from explorer.api.items import PAGE, Item, StoreSize
from explorer.api.values import ABSENT, to_text
from explorer.display.items import item_node, size_node
from explorer.display.outline import Node, note
from explorer.display.text import counted
from explorer.errors import NotFound
from explorer.tui.background import Loader
from explorer.tui.clipboard import copy_text
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.widgets.outline import Outline


class StoreDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("slash", "search"), Binding("y", "copy")]
    HINTS = (("enter", "open"), ("/", "search"), ("y", "copy"), ("esc", "close"))
    AUTO_FOCUS = "Outline"

    def __init__(self, database: Database) -> None:
        super().__init__("Long-term Store")
        self.add_class("tall")
        self._database = database
        self.input = Input(placeholder="Text in namespaces, keys and values", compact=True)
        self.outline = Outline()
        self._reading, self._weighing = Loader(self), Loader(self)
        self._total = note("Weighing…")
        self._listed: list[Node] = []
        self._unread: Iterator[Item] | None = None

    def body(self) -> ComposeResult:
        yield self.input
        yield self.outline

    def on_mount(self) -> None:
        self._list_items("")
        self._weighing.run(self._weigh, self._show_size)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self._list_items(message.value)
        self.outline.focus()

    def on_line_list_chosen(self) -> None:
        self.outline.action_toggle_row()

    def on_outline_moved(self) -> None:
        if self.outline.count - self.outline.cursor < PAGE // 2 and not self._reading.is_busy:
            self._read_page()

    def action_search(self) -> None:
        self.input.focus()

    def action_copy(self) -> None:
        if self.outline.node and self.outline.node.value is not ABSENT:
            copy_text(self.app, to_text(self.outline.node.value))

    def _weigh(self) -> StoreSize | NotFound:
        try:
            return self._database.long_term_store().size()
        except NotFound as refusal:
            return refusal

    def _show_size(self, size: StoreSize | NotFound) -> None:
        self._total = note(size.cause) if isinstance(size, NotFound) else size_node(size)
        self.outline.show_nodes([self._total, *self._listed])

    def _list_items(self, text: str) -> None:
        def items() -> Iterator[Item]:
            if self._database.has_long_term_store:
                yield from self._database.long_term_store().items(search=text, tick=self._reading.check)

        self._listed, self._unread = [], items()
        self.outline.show_nodes([self._total])
        self.box.border_subtitle = "reading…"
        self._read_page()

    def _read_page(self) -> None:
        if unread := self._unread:
            self._reading.run(lambda: list(islice(unread, PAGE)), self._add_page)

    def _add_page(self, items: list[Item]) -> None:
        self._listed += map(item_node, items)
        if len(items) < PAGE:
            self._unread = None
        self.box.border_subtitle = ("the first " if self._unread else "") + counted(len(self._listed), "item")
        self.outline.show_nodes([self._total, *self._listed])
