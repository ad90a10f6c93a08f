"""Answers to questions, and results for tasks that are marked done."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rich.text import Text

from explorer.api.actions import Reply
from explorer.display.outline import Node
from explorer.errors import BadInput
from explorer.tui.dialogs.editing import EditingDialog, Slot


class Request(NamedTuple):
    target: str | None
    node: Node
    caption: Text
    suggestion: str = ""


class RepliesDialog(EditingDialog[tuple[Reply, ...]]):
    HINTS = (("enter", "next, then rehearse"), ("ctrl+s", "rehearse"), ("ctrl+o", "$EDITOR"), ("esc", "cancel"))
    FILLS_EVERY_SLOT = True

    def __init__(self, title: str, requests: Sequence[Request], typed: dict[Hashable, str], problem: str) -> None:
        super().__init__(title, typed, problem)
        self._requests = {request.node.key: request for request in requests}

    def on_mount(self) -> None:
        self.outline.show_nodes([request.node for request in self._requests.values()])
        self.load_slot()
        self.start_typing()

    def current_slot(self) -> Slot | None:
        if self.outline.row is None:
            return None
        request = self._requests[self.outline.row.address[0]]
        offer = Text("  → takes the suggestion" if request.suggestion else "", "not bold yellow")
        return Slot(request.node.key, request.caption + offer, suggestion=request.suggestion)

    def result(self) -> tuple[Reply, ...]:
        if not self.typed:
            raise BadInput("Type something first: any JSON value, such as true or null, or plain text.")
        return tuple(Reply.typed(text, self._requests[key].target) for key, text in self.typed.items())
