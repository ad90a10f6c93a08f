"""The list of keys."""

from typing import ClassVar

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from explorer.display import cells
from explorer.tui import keys
from explorer.tui.dialogs.basic import Dialog, ScrollingText


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("?,q", "close")]
    HINTS = (("j k", "scroll"), ("esc", "close"))

    def __init__(self, *, can_write: bool) -> None:
        super().__init__("Keys")
        self.add_class("small", "tall")
        groups = keys.available(can_write=can_write)
        self._groups = {title: {key.key: key.help for key in group} for title, group in groups.items()}
        self._groups |= {"In the fork and answer dialogs": keys.EDITING} if can_write else {}

    def body(self) -> ComposeResult:
        parts: list[Text | Table] = [Text("  ").join(map(cells.status_label, cells.SYMBOLS))]
        for title, group in {"Move": keys.MOVING, **self._groups}.items():
            table = Table.grid(Column(no_wrap=True), Column(), padding=(0, 2))
            for key, text in group.items():
                table.add_row(Text(f"  {key}", "bold blue"), Text(text))
            parts += [Text(f"\n{title}", "bold"), table]
        yield ScrollingText(Group(*parts))
