"""The top line: the database, its threads by status, and whether it is live."""

from collections import Counter

from rich.text import Text
from textual.widgets import Static

from explorer.api.database import STATUSES
from explorer.api.watching import Listing
from explorer.display import cells
from explorer.display.text import counted, safe_text
from explorer.tui.widgets.line_list import fit


class SummaryBar(Static):
    def __init__(self, name: str, remark: str) -> None:
        super().__init__()
        self._store_name, self._remark = name, remark
        self._counts: dict[str, int] = {}
        self._total = 0
        self._state = Text("reading", "dim")

    def show(self, listing: Listing) -> None:
        self._counts, self._total = Counter(thread.status for thread in listing.threads), listing.total
        is_loaded = len(listing.threads) == listing.total
        current = Text("◐ behind", "yellow") if listing.notice else Text("● live", "green")
        self.set_state(current if is_loaded else Text(f"reading {len(listing.threads) / listing.total:.0%}"))

    def set_state(self, state: Text) -> None:
        self._state = state
        self.refresh()

    def render(self) -> Text:
        stuck = [status for status in STATUSES if status != "done" and self._counts.get(status)]
        right = Text.assemble((f"  {self._remark}" if self._remark else "", "dim"), "  ", self._state, " ")
        spelled = [cells.status_label(status, f"{self._counts[status]:,} ") for status in stuck]
        if self.size.width < 120:
            spelled = [Text(f"{cells.SYMBOLS[s]} {self._counts[s]:,}", cells.COLOURS[s]) for s in stuck]
        counts = Text("  ").join([Text(counted(self._total, "thread")), *spelled])
        name = safe_text(self._store_name, "bold")
        room = max(self.size.width - right.cell_len - counts.cell_len - 4, 12)
        if name.cell_len > room:
            name = Text("…", "bold") + name[1 - room :]
        return fit(Text.assemble(" ", name, "   ", counts), self.size.width - right.cell_len) + right
