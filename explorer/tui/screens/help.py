"""The list of keys."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from explorer.display import cells
from explorer.tui import keys
from explorer.tui.screens.dialogs import Dialog, ScrollingText


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("?,q", "close")]
    HINTS = (("j k", "scroll"), ("esc", "close"))

    def __init__(self, *, can_write: bool) -> None:
        super().__init__("Keys")
        self.add_class("small")
        groups = keys.available(can_write=can_write)
        self._groups = {title: {key.key: key.help for key in group} for title, group in groups.items()}

    def body(self) -> ComposeResult:
        lines = [Text("  ").join(map(cells.status_label, cells.SYMBOLS))]
        for title, group in {"Move": keys.MOVING, **self._groups}.items():
            width = max(map(len, group))
            lines.append(Text(f"\n{title}", "bold"))
            lines += [Text.assemble((f"  {key:<{width}}  ", "bold blue"), text) for key, text in group.items()]
        yield ScrollingText(Text("\n").join(lines))
