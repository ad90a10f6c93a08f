"""The Store's items under a search field. More are read as the cursor nears the end."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from explorer.api.items import PAGE, Item, LongTermStore, StoreSize
from explorer.api.values import ABSENT, to_text
from explorer.display.items import item_node, size_node
from explorer.display.outline import Node, note
from explorer.display.text import counted
from explorer.tui.background import Loader
from explorer.tui.clipboard import copy_text
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.widgets.outline import Outline


class StoreDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("slash", "search"), Binding("y", "copy")]
    HINTS = (("enter", "open"), ("/", "search"), ("y", "copy"), ("esc", "close"))
    AUTO_FOCUS = "Outline"
    CLOSES_ON_FAILURE = True

    def __init__(self, store: LongTermStore) -> None:
        super().__init__("Long-term Store")
        self.add_class("tall")
        self._store = store
        self.input = Input(placeholder="Search namespaces, keys and values", compact=True)
        self.outline = Outline()
        self._reading, self._weighing = Loader(self), Loader(self)
        self._total = note("Weighing…")
        self._searched = ""
        self._listed: list[Node] = []
        self._unread: Iterator[Item] | None = None

    def body(self) -> ComposeResult:
        yield self.input
        yield self.outline

    def on_mount(self) -> None:
        self._list_items("")
        self._weighing.run(self._store.size, self._show_size)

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

    def _show_size(self, size: StoreSize) -> None:
        self._total = size_node(size)
        self._draw()

    def _draw(self) -> None:
        is_in_vain = self._searched and not self._listed and self._unread is None
        self.outline.show_nodes([self._total, *([note("No item holds that text.")] if is_in_vain else self._listed)])

    def _list_items(self, text: str) -> None:
        self._searched, self._listed = text, []
        self._unread = self._store.items(search=text, tick=self._reading.check)
        self._draw()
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
        self._draw()
