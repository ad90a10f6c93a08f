"""The renames and edits that carry a thread over, with the likely ones filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from explorer.api.actions import Edit, Fork, renames_from
from explorer.api.plan import Mend
from explorer.display.text import safe_text
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.features.fork.dialog import Option

_FIELDS = {
    "rename_node": ("Rename node", "OLD=NEW, or OLD=__end__ to drop it"),
    "rename_key": ("Rename key", "OLD=NEW"),
    "rename_class": ("Rename class", "old.module.Class=new.module.Class"),
    "set": ("Set", "KEY=JSON"),
    "remove": ("Remove key", "KEY"),
    "as_node": ("Go on after", "a node, or __end__ to abandon the turn"),
}


@dataclass
class Draft:
    mends: Sequence[Mend]
    for_all: bool = False

    def fork(self, pattern: Fork) -> Fork:
        typed = {option: [text for name, text in self.mends if name == option] for option in _FIELDS}
        listed = {
            option: [part.strip() for text in texts for part in text.split(",")] for option, texts in typed.items()
        }
        edits = [Edit("set", *text.partition("=")[::2]) for text in typed["set"]]
        return replace(
            pattern,
            renames=renames_from(listed["rename_node"], listed["rename_key"], listed["rename_class"]),
            edits=(*edits, *(Edit("remove", key) for key in listed["remove"])),
            as_node=next(iter(typed["as_node"]), None),
        )


class CarryOverDialog(Dialog[Draft]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    HINTS = (("enter", "rehearse"), ("tab", "next field"), ("esc", "cancel"))
    DEFAULT_CSS = "CarryOverDialog .name { width: 14; color: $foreground 60%; }"

    def __init__(self, title: str, said: Text, draft: Draft, others: str) -> None:
        super().__init__(title)
        self._said, self._for_all = said, Option(safe_text(others), draft.for_all, compact=True)
        self._inputs = [
            Input(text, placeholder=placeholder, name=option, compact=True, select_on_focus=False)
            for option, (_, placeholder) in _FIELDS.items()
            for text in [text for name, text in draft.mends if name == option] or [""]
        ]

    def body(self) -> ComposeResult:
        yield Static(self._said, classes="text")
        for number, field in enumerate(self._inputs):
            label = Static(_FIELDS[str(field.name)][0], classes="name")
            yield Horizontal(label, field, classes="options" if number else "options first")
        yield Horizontal(self._for_all, classes="options first")

    def on_mount(self) -> None:
        unfinished = [field for field in self._inputs if field.value.endswith("=")]
        next(iter([*unfinished, *(field for field in self._inputs if field.value), *self._inputs])).focus()

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        mends = [Mend(str(field.name), field.value.strip()) for field in self._inputs if field.value.strip()]
        self.finish(Draft(mends, self._for_all.value))
