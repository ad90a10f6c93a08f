"""A dialog with a list of things above, and an editor for the selected one below."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

import click
from rich.text import Text
from textual import events
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Static, TextArea

from explorer.display.text import safe_text
from explorer.errors import Refusal, SetupProblem, Unsupported
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.widgets.outline import Outline

T = TypeVar("T")


class Slot(NamedTuple):
    """One thing that can be typed."""

    key: Hashable
    caption: Text
    initial: str = ""
    is_editable: bool = True
    suggestion: str = ""
    """Shown greyed in an empty editor. The right arrow takes it."""


class Editor(TextArea):
    """Enter is done with a single line, and adds a line to several."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+a", "select_all")]

    @dataclass
    class Entered(Message):
        pass

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "ctrl+j" or (event.key == "enter" and self.document.line_count == 1):
            event.stop()
            event.prevent_default()
            self.post_message(self.Entered()) if event.key == "enter" else self.insert("\n")


class EditingDialog(Dialog[T]):
    """`typed` outlives the dialog, so that a rejected edit comes back as it was typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit", priority=True),
        Binding("ctrl+o", "open_editor", priority=True),
    ]
    AUTO_FOCUS = ""
    FILLS_EVERY_SLOT = False
    """Whether Enter goes on to the next top-level row before it submits."""

    def __init__(self, title: str, typed: dict[Hashable, str], problem: str) -> None:
        super().__init__(title)
        self.add_class("tall")
        self.outline = Outline()
        self.editor = Editor(compact=True, highlight_cursor_line=False)
        self.typed = typed
        self.slot: Slot | None = None
        self._caption = Static(classes="caption")
        self._problem = Static(classes="problem")
        self.show_problem(problem)

    def body(self) -> ComposeResult:
        yield from (self.outline, self._caption, self.editor, self._problem)

    def current_slot(self) -> Slot | None:
        raise NotImplementedError

    def result(self) -> T:
        """Raises `Refusal` if what was typed will not do."""
        raise NotImplementedError

    def show_problem(self, problem: str) -> None:
        self._problem.update(safe_text(problem, multiline=True))
        self._problem.display = bool(problem)

    def keep_typed(self) -> None:
        if self.slot and self.editor.text != self.slot.initial:
            self.typed[self.slot.key] = self.editor.text
        elif self.slot:
            self.typed.pop(self.slot.key, None)

    def load_slot(self) -> None:
        self.keep_typed()
        before, slot = self.slot, self.current_slot()
        if before and slot and before.key == slot.key:
            return  # loading it again would lose the selection
        self.slot = slot
        self._caption.update(slot.caption if slot else "")
        self.editor.load_text(self.typed.get(slot.key, slot.initial) if slot else "")
        self.editor.read_only = not (slot and slot.is_editable)
        self.editor.suggestion = slot.suggestion if slot and not self.editor.text else ""

    def start_typing(self) -> None:
        self.editor.focus()
        if self.editor.document.line_count == 1:
            self.editor.select_all()

    def on_outline_moved(self) -> None:
        self.load_slot()

    def on_line_list_chosen(self) -> None:
        self.start_typing()

    def on_editor_entered(self) -> None:
        if not self.go_to_next_slot():
            self.action_submit()

    def go_to_next_slot(self) -> bool:
        if not self.FILLS_EVERY_SLOT:
            return False
        below = range(self.outline.cursor + 1, self.outline.count)
        following = next((index for index in below if len(self.outline.rows[index].address) == 1), None)
        if following is not None:
            self.outline.move_to(following)
        return following is not None

    def action_submit(self) -> None:
        self.keep_typed()
        try:
            self.finish(self.result())
        except Refusal as refusal:
            self.show_problem(refusal.worded(ON_SCREEN))

    def action_open_editor(self) -> None:
        if not self.editor.read_only and (refusal := edit_outside(self.editor)):
            self.show_problem(refusal.worded(ON_SCREEN))


def edit_outside(editor: Editor) -> Refusal | None:
    """Hands the text to $EDITOR. Returns why that did not work."""
    text = editor.text
    try:
        with editor.app.suspend():
            edited = _edit(text)
    except SuspendNotSupported:
        return Unsupported("This terminal cannot be handed to an editor.")
    if not isinstance(edited, str):
        return edited
    editor.load_text(edited if text.endswith("\n") else edited.removesuffix("\n"))
    editor.focus()
    return None


def _edit(text: str) -> str | Refusal | None:
    # An exception inside `suspend` would leave the screen suspended.
    try:
        return click.edit(text, extension=".json" if text.startswith(("{", "[")) else ".txt")
    except (click.ClickException, UnicodeError) as error:
        return SetupProblem(f"$EDITOR did not work: {error}")
