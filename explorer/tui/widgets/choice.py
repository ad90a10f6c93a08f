"""A row of options, of which at most one is chosen. At first none is, so that Enter alone decides nothing."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Static

from explorer.display.text import visible


class Choice(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,space", "move(1)"),
        Binding("left,h", "move(-1)"),
        Binding("backspace,delete", "choose(-1)"),
        Binding("enter", "enter"),
        *(Binding(str(number), f"choose({number - 1})") for number in range(1, 10)),
    ]

    class Changed(Message):
        pass

    class Entered(Message):
        pass

    def __init__(self, options: Sequence[str], text: str = "", hint: str = "") -> None:
        super().__init__()
        self.options, self.text, self._hint = options, text, hint

    def render(self) -> Text:
        row = Text()
        for index, option in enumerate(self.options):
            is_chosen = option == self.text
            number = Text(f" {index + 1} " if index < 9 else " ", "" if is_chosen else "dim")
            cell = Text.assemble(number, f"{'●' if is_chosen else '○'} {visible(option)} ", meta={"option": index})
            cell.stylize("bold reverse blue" if is_chosen else "")
            row += cell + Text(" ")
        return row + Text(f" {visible(self._hint)}", "dim")

    def on_click(self, event: events.Click) -> None:
        if (index := event.style.meta.get("option")) is not None:
            self.action_choose(index)

    def action_move(self, by: int) -> None:
        now = self.options.index(self.text) if self.text else -1 if by > 0 else 0
        self.action_choose((now + by) % len(self.options))

    def action_choose(self, index: int) -> None:
        if index < len(self.options):
            self.text = self.options[index] if index >= 0 else ""
            self.refresh()
            self.post_message(self.Changed())

    def action_enter(self) -> None:
        self.post_message(self.Entered())
