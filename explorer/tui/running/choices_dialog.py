"""Asks what only the user can say about a run: which config value counts, and the context."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from rich.text import Text

from explorer.api.actions import Settings
from explorer.api.plan import ChoicesNeeded, typed_value
from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.errors import BadInput
from explorer.tui.dialogs.editing import EditingDialog, Slot

_SIDES = {"t": "thread", "thread": "thread", "c": "code", "code": "code"}


class ChoicesDialog(EditingDialog[Settings]):
    HINTS = (("enter", "next, then rehearse"), ("ctrl+s", "rehearse"), ("esc", "cancel"))
    FILLS_EVERY_SLOT = True

    def __init__(self, needed: ChoicesNeeded, settings: Settings, typed: dict[Hashable, str], problem: str) -> None:
        super().__init__("The thread does not say how it was run", typed, problem)
        self._needed, self._settings = needed, settings

    def on_mount(self) -> None:
        conflicts = [Node(("config", each.key), _line("config ", str(each))) for each in self._needed.conflicts]
        fields = [Node(("context", each.name), _line("context", str(each))) for each in self._needed.fields]
        self.outline.show_nodes([*conflicts, *fields])
        self.load_slot()
        self.start_typing()

    def current_slot(self) -> Slot | None:
        if self.outline.row is None:
            return None
        key: Any = self.outline.row.address[0]
        if key[0] == "config":
            hint = "t for the thread's value, or c for the code's"
        else:
            field = next(each for each in self._needed.fields if each.name == key[1])
            hint = "JSON or plain text; " + ("required" if field.required else "empty keeps the default")
        return Slot(key, safe_text(key[1], "bold") + safe_text(f"  {hint}", "not bold dim"))

    def result(self) -> Settings:
        choices: dict[str, Any] = dict(self._settings.config_choices)
        for conflict in self._needed.conflicts:
            if not (side := _SIDES.get(self.typed.get(("config", conflict.key), "").strip().lower())):
                raise BadInput(f"For {conflict.key}, type t for the thread's value, or c for the code's.")
            choices[conflict.key] = side
        if not self._needed.fields:
            return replace(self._settings, config_choices=choices)
        texts = {field.name: self.typed.get(("context", field.name), "") for field in self._needed.fields}
        if lacking := [field.name for field in self._needed.fields if field.required and not texts[field.name]]:
            raise BadInput(f"The context needs {', '.join(lacking)}.")
        given = self._settings.context if isinstance(self._settings.context, dict) else {}
        context = {**given, **{name: typed_value(text) for name, text in texts.items() if text}}
        return replace(self._settings, config_choices=choices, context=context)


def _line(kind: str, text: str) -> Text:
    return Text(f"{kind}  ", "dim") + safe_text(text)
