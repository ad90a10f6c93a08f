"""The steps that changed a value. The list fills while the history is read."""

from rich.text import Text
from textual.widgets import Static

from explorer.analysis.blame import Change, blame
from explorer.display import cells
from explorer.display.differences import authors_text, change_text, guess_text
from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.tui.background import Loader, batches
from explorer.tui.dialogs.basic import ChoiceDialog
from explorer.tui.selection import Destination, Selection
from explorer.tui.widgets.line_list import fit
from explorer.values.model import ABSENT
from explorer.values.paths import Path, format_path
from explorer.values.preview import counted


class BlameDialog(ChoiceDialog):
    HINTS = (("enter", "go to that step"), ("esc", "close"))

    def __init__(self, selection: Selection, path: Path) -> None:
        super().__init__(f"Who wrote {format_path(path)}")
        self._selection, self._path = selection, path
        self._loader = Loader(self)
        self._guess = ""

    def on_mount(self) -> None:
        self.box.border_subtitle = "reading…"
        changes = blame(self._selection.place.reader, self._selection.step, self._path, self._loader.check)
        self._loader.stream(lambda: batches(map(self._node, changes)), self.outline.add_leaves, self._done)

    def _done(self) -> None:
        self.box.border_subtitle = f"{counted(self.outline.count, 'change')} on this branch, newest first"
        if self._guess:
            self.box.mount(Static(Text(self._guess, "dim italic")), after=self.outline)

    def _node(self, change: Change) -> Node:
        place, checkpoint_id = self._selection.place, change.step.checkpoint_id
        # Only the words are kept, and not the value: there may be thousands of versions of a large one.
        number, nodes, value = change.step.step, authors_text(change), change_text(change)
        self._guess, width = self._guess or guess_text(change), max(22, len(nodes) if change.other_branch else 0)

        def label() -> Text:
            step = fit(Text(f"step {cells.step_number(number)}", "dim"), 11)
            return Text.assemble(step, fit(safe_text(nodes, "bold"), width), " ", value)

        path = change.path[:-1] if change.value is ABSENT else change.path
        return Node(checkpoint_id, label, value=Destination(place.thread_id, place.ns, checkpoint_id, path))
