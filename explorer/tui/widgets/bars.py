"""The lines around the panes: the file's summary, why the thread is stuck, and the keys."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.widgets import Static

from explorer.analysis.diagnosis import failed_in_router
from explorer.display import cells
from explorer.display.text import safe_text
from explorer.history.feed import Listing
from explorer.history.step import STATUSES, Step
from explorer.tui.place import Place
from explorer.tui.widgets.line_list import fit
from explorer.values.preview import counted

Hint = tuple[str, str]
"""A key, and a word for what it does."""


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
        self.set_state(
            Text("● live", "green") if is_loaded else Text(f"reading {len(listing.threads) / listing.total:.0%}")
        )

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


class _WithHints(Static):
    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


class KeyBar(_WithHints):
    """Hints that do not fit give way, the last one excepted."""

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self._hints = hints

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Text:
        parts = [hint_text(hint) for hint in self._hints]
        while len(parts) > 1 and sum(part.cell_len + 2 for part in parts) > self.size.width + 1:
            del parts[-2]
        return Text(" ", no_wrap=True) + Text("  ").join(parts)


class Banner(_WithHints):
    """One sentence about the thread's head, and the key that helps."""

    def __init__(self, *, can_write: bool) -> None:
        super().__init__()
        self._can_write = can_write
        self._place: Place | None = None
        self._activity: Text | None = None
        self.reveals_secrets = False

    def show(self, place: Place | None) -> None:
        self._place = place
        self.refresh()

    def show_activity(self, activity: Text | None) -> None:
        self._activity = activity
        self.refresh()

    def render(self) -> Text:
        width = self.size.width
        if self._activity:
            return (
                fit(self._activity, width)
                + Text("\n  ")
                + Text("  ").join(map(hint_text, [("x", "stop"), ("8", "log")]))
            )
        if self._place is None:
            return Text()
        head = self._place.timeline.head
        hints = self._remedies(head) if self._can_write and not head.is_javascript else []
        if head.culprit and self._place.subgraphs.of(self._place.ns, head.culprit):
            hints.append(("o", "go to where it arose"))
        if self._place.ns:
            hints.append(("esc", "back to the parent"))
        if self._place.diagnosis != self._place.revealing_diagnosis:
            hints.append(("v", "mask" if self.reveals_secrets else "reveal"))
        advice = Text("  ").join(map(hint_text, hints))
        if not self._place.has_root:  # there is no parent, and no action can start
            advice = safe_text(f"This thread has checkpoints only in other namespaces: {self._place.ns}", "yellow")
        diagnosis = self._place.revealing_diagnosis if self.reveals_secrets else self._place.diagnosis
        sentence = Text.assemble(cells.status_mark(head.status), " ", safe_text(diagnosis))
        return fit(sentence, width) + Text("\n  ") + fit(advice, width - 2)

    @staticmethod
    def _remedies(head: Step) -> list[Hint]:
        if head.culprit and failed_in_router(head.culprit):
            return [("r", "ask the router again"), ("p", "run the node again too")]
        return {
            "failed": [("r", "run it again"), ("d", "mark it done"), ("f", "fork with an edit")],
            "interrupted": [("a", "answer")],
            "pending": [("r", "resume"), ("s", "run one step")],
            "done": [("f", "fork from the selected step"), ("p", "replay from it")],
        }.get(head.status, [])


def hint_text(hint: Hint) -> Text:
    key, word = hint
    return Text.assemble((key, "bold blue"), (f" {word}", "dim"), meta={"key": "escape" if key == "esc" else key})
