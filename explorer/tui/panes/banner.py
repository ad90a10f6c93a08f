"""The two lines above the timeline: why the thread stopped, and the keys that help."""

from rich.text import Text

from explorer.analysis.diagnosis import failed_in_router
from explorer.display import cells
from explorer.display.text import safe_text
from explorer.history.step import Step
from explorer.tui.selection import Place
from explorer.tui.tabs import LOG, TABS
from explorer.tui.widgets.key_bar import ClickableHints, Hint, hint_text
from explorer.tui.widgets.line_list import fit


class Banner(ClickableHints):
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
                + Text("  ").join(map(hint_text, [("x", "stop"), (str(TABS.index(LOG) + 1), "log")]))
            )
        if self._place is None:
            return Text()
        head = self._place.timeline.head
        hints = self._helpful_keys(head) if self._can_write and not head.is_javascript else []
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
    def _helpful_keys(head: Step) -> list[Hint]:
        if head.culprit and failed_in_router(head.culprit):
            return [("r", "ask the router again"), ("p", "run the node again too")]
        return {
            "failed": [("r", "run it again"), ("d", "mark it done"), ("f", "fork with an edit")],
            "interrupted": [("a", "answer")],
            "pending": [("r", "resume"), ("s", "run one step")],
            "done": [("f", "fork from the selected step"), ("p", "replay from it")],
        }.get(head.status, [])
