"""The frame of every dialog, and the simple ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from explorer.api.values import ABSENT
from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.tui.background import Failed
from explorer.tui.clipboard import copy_text
from explorer.tui.widgets.key_bar import Hint, KeyBar
from explorer.tui.widgets.outline import Outline

T = TypeVar("T")

_STYLES = Path(__file__).with_name("dialogs.tcss")


class Dialog(ModalScreen[T | None]):
    """Escape closes it with no result."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close")]
    HINTS: ClassVar[Sequence[Hint]] = (("esc", "close"),)
    CLOSES_ON_FAILURE = False
    """For a dialog that has nothing to show if its reading fails, and would go on saying that it reads."""

    def __init__(self, title: str) -> None:
        super().__init__()
        # Not at the start, which it would slow, nor as `CSS_PATH`, which has every other stylesheet parsed again.
        if not self.app.stylesheet.has_source(str(_STYLES)):
            self.app.stylesheet.add_source(_STYLES.read_text("utf-8"), (str(_STYLES), ""))
        self.box = Vertical(id="box")
        self.box.border_title = safe_text(title)
        self.key_bar = KeyBar(self.HINTS)
        self._held_results: list[T | None] = []

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.body()
            yield self.key_bar

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def action_close(self) -> None:
        self.finish(None)

    def finish(self, result: T | None) -> None:
        if self.is_active:
            self.dismiss(result)
        else:  # a second key press came after the first had closed it, or the palette lies over it
            self._held_results.append(result)

    def on_failed(self, message: Failed) -> None:
        if self.CLOSES_ON_FAILURE:
            message.stop()
            self.finish(None)
            self.app.post_message(Failed(message.text))

    def on_screen_resume(self) -> None:
        if self._held_results:
            self.finish(self._held_results[0])


class ScrollingText(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "scroll_down"), Binding("k", "scroll_up")]

    def __init__(self, text: RenderableType) -> None:
        self.content = Static(text)
        super().__init__(self.content, classes="text")


class ErrorDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy"), Binding("enter", "close")]
    HINTS = (("y", "copy"), ("esc", "close"))

    def __init__(self, text: str, title: str = "That did not work") -> None:
        super().__init__(title)
        self.text = text
        self._shown = ScrollingText(safe_text(text, multiline=True))

    def body(self) -> ComposeResult:
        yield self._shown

    def action_copy(self) -> None:
        copy_text(self.app, self.text)


class FailuresDialog(ErrorDialog):
    """Takes in what else fails while it is open. A server that stops fails each of its readers in other words."""

    def add(self, text: str) -> None:
        if text not in self.text:
            self.text += f"\n\n{text}"
            self._shown.content.update(safe_text(self.text, multiline=True))


class ConfirmDialog(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "confirm"), Binding("n", "close")]

    def __init__(self, title: str, text: Text, verb: str) -> None:
        super().__init__(title)
        self._text = text
        self.key_bar.show((("enter", verb), ("esc", "cancel")))

    def body(self) -> ComposeResult:
        yield ScrollingText(self._text)

    def action_confirm(self) -> None:
        self.finish(True)


class PromptDialog(Dialog[str]):
    HINTS = (("enter", "go on"), ("esc", "cancel"))
    AUTO_FOCUS = "Input"

    def __init__(
        self, title: str, explanation: str, *, typed: str = "", problem: str = "", hidden: bool = False
    ) -> None:
        super().__init__(title)
        self.add_class("small")
        self._hidden_input = hidden
        self._explanation, self._typed, self._problem = explanation, typed, problem

    def body(self) -> ComposeResult:
        yield ScrollingText(safe_text(self._explanation, multiline=True))
        yield Input(self._typed, password=self._hidden_input, compact=True)
        if self._problem:
            yield Static(safe_text(self._problem, multiline=True), classes="problem")

    def on_input_submitted(self, message: Input.Submitted) -> None:
        if message.value.strip():
            self.finish(message.value.strip())


class ChoiceDialog(Dialog[Node]):
    """A list of outline nodes. Enter chooses one that has a value, and opens any other."""

    HINTS: ClassVar[Sequence[Hint]] = (("enter", "choose"), ("esc", "close"))

    def __init__(self, title: str, nodes: Sequence[Node] = ()) -> None:
        super().__init__(title)
        self.outline = Outline()
        self._choices = nodes
        if nodes:
            self.outline.styles.height = min(len(nodes), 16)
        else:
            self.add_class("tall")

    def body(self) -> ComposeResult:
        yield self.outline

    def on_mount(self) -> None:
        if self._choices:
            self.outline.show_nodes(self._choices)

    def on_line_list_chosen(self) -> None:
        if self.outline.node and self.outline.node.value is not ABSENT:
            self.finish(self.outline.node)
        else:
            self.outline.action_toggle_row()
