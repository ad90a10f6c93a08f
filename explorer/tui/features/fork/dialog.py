"""Edits to the state, typed in place, and the options of the fork that they make."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Checkbox, Input

from explorer.api.actions import Edit, Fork
from explorer.api.history import State
from explorer.api.values import Path, format_path, is_unfolded, lookup
from explorer.display.editable import json_text, plain_text
from explorer.display.outline import address_of, opened_down_to
from explorer.display.text import counted, safe_text
from explorer.display.values import state_nodes
from explorer.tui.dialogs.editing import EditingDialog, Slot
from explorer.tui.features.fork.edit_order import in_safe_order
from explorer.tui.widgets.outline import nearest_row

Mode = Literal["text", "json", "append", "insert", "remove", "remove up to"]


_CAPTIONS = {
    "text": "Set {} to this text",
    "json": "Set {} to this JSON",
    "append": "Append to {}",
    "insert": "Insert before {}",
    "remove": "Remove {}",
    "remove up to": "Remove {} and all items before it",
}


_ONLY_WRITES = "Writes cannot be edited. A fork with no edits stores the value itself."


@dataclass
class Draft:
    fork: Fork
    path: Path | None
    is_typing: bool
    typed: dict[Hashable, str] = field(default_factory=dict)
    modes: dict[Path, Mode] = field(default_factory=dict)


class Option(Checkbox):
    """Textual's own shows an X either way, and tells on from off by colour alone."""

    def watch_value(self) -> None:
        self.BUTTON_INNER = "✓" if self.value else " "
        super().watch_value()

    def on_mount(self) -> None:
        self.watch_value()


class ForkDialog(EditingDialog[Fork]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "next_mode", priority=True)]
    HINTS = (
        ("enter", "edit"),
        ("ctrl+s", "rehearse"),
        ("ctrl+t", "mode"),
        ("ctrl+o", "$EDITOR"),
        ("tab", "options"),
        ("esc", "cancel"),
    )

    def __init__(self, title: str, state: State, draft: Draft, problem: str) -> None:
        super().__init__(title, draft.typed, problem)
        self._state, self._draft, fork = state, draft, draft.fork
        self._as_node = Input(fork.as_node or "", placeholder="as node (__end__ abandons the turn)", compact=True)
        self._new_thread = Input(fork.new_thread or "", placeholder="new thread (default: this one)", compact=True)
        self._run = Option("run it", fork.run, compact=True)
        self._keep_schedule = Option("keep the schedule", fork.keep_schedule, compact=True)
        self._rerun = Option("rerun finished tasks", fork.rerun, compact=True)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield Horizontal(self._run, self._keep_schedule, self._rerun, classes="options first")
        yield Horizontal(self._as_node, self._new_thread, classes="options")

    def on_mount(self) -> None:
        nodes, outline = state_nodes(self._state), self.outline
        address = address_of(nodes, self._draft.path or tuple(self._state.tree)[:1], outline.text_width)
        outline.toggled = opened_down_to(address)
        outline.show_nodes(nodes)
        outline.move_to(nearest_row(outline.rows, address))
        self.load_slot()
        self.start_typing() if self._draft.is_typing else outline.focus()

    def _modes(self, path: Path) -> list[Mode]:
        value = lookup(self._state.tree, path)
        is_item = isinstance(lookup(self._state.tree, path[:-1]), list)
        modes: dict[Mode, bool] = {
            "text": plain_text(value) is not None,
            "json": True,
            "append": isinstance(value, list) or len(path) == 1,
            "remove": len(path) > 1,
            "insert": is_item,
            "remove up to": is_item and path[-1] != 0,
        }
        return [mode for mode, applies in modes.items() if applies]

    def _mode(self, path: Path) -> Mode:
        return self._draft.modes.get(path) or self._modes(path)[0]

    def current_slot(self) -> Slot | None:
        if (path := self.outline.path) is None:
            return None
        mode, value = self._mode(path), lookup(self._state.tree, path)
        initial = plain_text(value) if mode == "text" else json_text(value) if mode == "json" else ""
        if is_unfolded(self._state.tree.get(str(path[0]))):
            if len(path) > 1:
                return Slot((path, mode), Text(_ONLY_WRITES, "yellow"), is_editable=False)
            initial = None if mode == "json" else initial
        caption = safe_text(_CAPTIONS[mode].format(format_path(path)), "bold")
        caption += Text(f"  modes: {', '.join(self._modes(path))}", "not bold dim") if initial is not None else Text()
        if initial is None:
            caption += Text("  It cannot be shown whole: what you type replaces it.", "yellow")
        others = [edit.path for edit in self._edits() if edit.path != format_path(path)]
        self.box.border_subtitle = safe_text(
            f"{counted(len(others), 'other edit')}: {', '.join(others)}" if others else ""
        )
        return Slot((path, mode), caption, initial or "", is_editable=not mode.startswith("remove"))

    def action_next_mode(self) -> None:
        if (path := self.outline.path) and not (path[1:] and is_unfolded(self._state.tree.get(str(path[0])))):
            modes = self._modes(path)
            self._draft.modes[path] = modes[(modes.index(self._mode(path)) + 1) % len(modes)]
            self.load_slot()
            self.start_typing()

    def on_input_submitted(self) -> None:
        self.action_submit()

    def _edits(self) -> list[Edit]:
        edits = []
        for key, text in self.typed.items():
            path, mode = cast(tuple[Path, Mode], key)
            if mode == self._mode(path):
                operation: Literal["set", "append", "insert"] = mode if mode in ("append", "insert") else "set"
                edits.append(Edit(operation, format_path(path), json.dumps(text) if mode == "text" else text))
        for path, mode in self._draft.modes.items():
            if mode == "remove":
                edits.append(Edit("remove", format_path(path)))
            elif mode == "remove up to":
                edits.append(Edit("remove", f"{format_path(path[:-1])}[:{int(path[-1]) + 1}]"))
        return edits

    def result(self) -> Fork:
        draft = self._draft
        draft.path, draft.is_typing = self.outline.path, True
        draft.fork = replace(
            draft.fork,
            edits=in_safe_order(self._edits()),
            as_node=self._as_node.value.strip() or None,
            new_thread=self._new_thread.value.strip() or None,
            run=self._run.value,
            keep_schedule=self._keep_schedule.value,
            rerun=self._rerun.value,
        )
        return draft.fork
