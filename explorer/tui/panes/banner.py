"""The two lines above the timeline: why the thread stopped, and the keys that help."""

from rich.text import Text

from explorer.api.history import History
from explorer.display import cells
from explorer.display.text import safe_text
from explorer.tui.tabs import LOG, TABS
from explorer.tui.widgets.key_bar import ClickableHints, Hint, hint_text
from explorer.tui.widgets.line_list import fit


class Banner(ClickableHints):
    """One sentence about the thread's head, and the key that helps."""

    def __init__(self, *, can_write: bool) -> None:
        super().__init__()
        self._can_write = can_write
        self._history: History | None = None
        self._activity: Text | None = None
        self.reveals_secrets = False

    def show(self, history: History | None) -> None:
        self._history = history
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
        if self._history is None:
            return Text()
        history, head = self._history, self._history.head
        hints = _helpful_keys(history) if self._can_write and not head.is_javascript else []
        if head.culprit and head.culprit.subgraphs:
            hints.append(("o", "go to where it arose"))
        if history.ns:
            hints.append(("esc", "back to the parent"))
        if headline(history) != headline(history, reveal=True):
            hints.append(("v", "mask" if self.reveals_secrets else "reveal"))
        advice = Text("  ").join(map(hint_text, hints))
        if not history.has_root:  # there is no parent, and no action can start
            advice = safe_text(f"This thread has checkpoints only in other namespaces: {history.ns}", "yellow")
        said = safe_text(headline(history, reveal=self.reveals_secrets))
        sentence = Text.assemble(cells.status_mark(head.status), " ", said)
        return fit(sentence, width) + Text("\n  ") + fit(advice, width - 2)


def headline(history: History, *, reveal: bool = False) -> str:
    """The first call reads the database, so make that one off the screen's thread."""
    return f"Ended with: {history.last_words}" if history.last_words else history.headline(reveal=reveal)


def _helpful_keys(history: History) -> list[Hint]:
    if history.failed_in_router:
        return [("r", "ask the router again"), ("p", "run the node again too")]
    return {
        "failed": [("r", "run it again"), ("d", "mark it done"), ("f", "fork with an edit")],
        "interrupted": [("a", "answer")],
        "pending": [("r", "resume"), ("s", "run one step")],
        "done": [("f", "fork from the selected step"), ("p", "replay from it")],
    }.get(history.head.status, [])
