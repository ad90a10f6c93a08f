"""The steps that changed a value. The list fills while the history is read."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text
from textual.widgets import Static

from explorer.api.changes import Change
from explorer.api.history import Location
from explorer.api.values import ABSENT, Path, format_path
from explorer.display import cells
from explorer.display.differences import authors_text, change_text, guess_text
from explorer.display.outline import Node
from explorer.display.text import counted, safe_text
from explorer.tui.background import Loader, batches
from explorer.tui.dialogs.basic import ChoiceDialog
from explorer.tui.selection import Selection
from explorer.tui.widgets.line_list import fit


@dataclass(slots=True)
class _Label:
    """A closure would take four times the memory."""

    step: int | None
    nodes: str
    width: int
    value: Text

    def __call__(self) -> Text:
        step = fit(Text(f"step {cells.step_number(self.step)}", "dim"), 11)
        return Text.assemble(step, fit(safe_text(self.nodes, "bold"), self.width), " ", self.value)


class BlameDialog(ChoiceDialog):
    HINTS = (("enter", "go to that step"), ("esc", "close"))

    def __init__(self, selection: Selection, path: Path) -> None:
        super().__init__(f"Who wrote {format_path(path)}")
        self._selection, self._path = selection, path
        self._loader = Loader(self)
        self._guess = ""

    def on_mount(self) -> None:
        self.box.border_subtitle = "reading…"
        self._loader.stream(lambda: batches(self._changes()), self.outline.add_leaves, self._done)

    def _changes(self) -> Iterator[Node]:
        return map(self._node, self._selection.history.blame(self._path, self._selection.step, self._loader.check))

    def _done(self) -> None:
        self.box.border_subtitle = f"{counted(self.outline.count, 'change')} on this branch, newest first"
        if self._guess:
            self.box.mount(Static(Text(self._guess, "dim italic")), after=self.outline)

    def _node(self, change: Change) -> Node:
        history, checkpoint_id = self._selection.history, change.step.checkpoint_id
        # Only the words are kept, and not the value: there may be thousands of versions of a large one.
        nodes = authors_text(change)
        self._guess, width = self._guess or guess_text(change), max(22, len(nodes) if change.other_branch else 0)
        label = _Label(change.step.step, nodes, width, change_text(change))
        path = change.path[:-1] if change.value is ABSENT else change.path
        return Node(checkpoint_id, label, value=Location(history.thread_id, history.ns, checkpoint_id, path))
