"""The top line: the database, its threads by status, and whether it is live."""

from collections.abc import Mapping

from rich.text import Text
from textual.widgets import Static

from explorer.api.database import STATUSES, Status
from explorer.api.watching import Listing
from explorer.display import cells
from explorer.display.text import counted, safe_text
from explorer.tui.widgets.line_list import fit


class SummaryBar(Static):
    def __init__(self, name: str, remark: str) -> None:
        super().__init__()
        self._store_name, self._remark = name, remark
        self._counts: Mapping[Status, int] = {}
        self._total: int | None = None
        self._state = Text("reading", "dim")

    def show(self, listing: Listing) -> None:
        self._counts, self._total = listing.counts, listing.total
        is_loaded = len(listing.threads) == listing.total
        current = Text("◐ behind", "yellow") if listing.notice else Text("● live", "green")
        share = f" {len(listing.threads) / listing.total:.0%}" if listing.total else ""
        self.set_state(current if is_loaded else Text(f"reading{share}"))

    def set_state(self, state: Text) -> None:
        self._state = state
        self.refresh()

    def render(self) -> Text:
        stuck = [status for status in STATUSES if status != "done" and self._counts.get(status)]
        right = Text.assemble((f"  {self._remark}" if self._remark else "", "dim"), "  ", self._state, " ")
        spelled = [cells.status_label(status, f"{self._counts[status]:,} ") for status in stuck]
        if self.size.width < 120:
            spelled = [Text(f"{cells.SYMBOLS[s]} {self._counts[s]:,}", cells.COLOURS[s]) for s in stuck]
        total = "… threads" if self._total is None else counted(self._total, "thread")
        counts = Text("  ").join([Text(total), *spelled])
        name = safe_text(self._store_name, "bold")
        room = max(self.size.width - right.cell_len - counts.cell_len - 4, 12)
        if name.cell_len > room:
            name = Text("…", "bold") + name[1 - room :]
        return fit(Text.assemble(" ", name, "   ", counts), self.size.width - right.cell_len) + right
