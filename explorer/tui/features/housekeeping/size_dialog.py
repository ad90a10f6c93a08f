"""Where the bytes are."""

from explorer.api.database import Database
from explorer.display.sizes import size_nodes
from explorer.tui.background import Loader
from explorer.tui.dialogs.basic import ChoiceDialog


def percent(done: int, total: int) -> str:
    return f"{done / total:.0%}" if total else ""


class SizeDialog(ChoiceDialog):
    HINTS = (("enter", "go to a thread"), ("esc", "close"))
    CLOSES_ON_FAILURE = True

    def __init__(self, database: Database) -> None:
        super().__init__("Size")
        self._database = database
        self._loader = Loader(self)
        self.outline.empty_text = "Weighing…"

    def on_mount(self) -> None:
        self._loader.run(lambda: size_nodes(self._database.size(self._progress)), self.outline.show_nodes)

    def _progress(self, done: int, total: int) -> None:
        self._loader.check()
        self.outline.empty_text = f"Weighing… {percent(done, total)}"
        self.call_later(self.outline.refresh)
