"""Where the bytes are."""

from explorer.display.sizes import size_nodes
from explorer.housekeeping.size import measure_size
from explorer.storage.store import Store
from explorer.tui.background import Loader
from explorer.tui.dialogs.basic import ChoiceDialog


def percent(done: int, total: int) -> str:
    return f"{done / total:.0%}" if total else ""


class SizeDialog(ChoiceDialog):
    HINTS = (("enter", "go to a thread"), ("esc", "close"))

    def __init__(self, store: Store) -> None:
        super().__init__("Size")
        self._store = store
        self._loader = Loader(self)
        self.outline.empty_text = "Weighing…"

    def on_mount(self) -> None:
        self._loader.run(lambda: size_nodes(measure_size(self._store, self._progress)), self.outline.show_nodes)

    def _progress(self, done: int, total: int) -> None:
        self._loader.check()
        self.outline.empty_text = f"Weighing… {percent(done, total)}"
        self.call_later(self.outline.refresh)
