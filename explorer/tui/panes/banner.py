"""The two lines above the timeline: why the thread stopped, and the keys that help."""

from typing import TYPE_CHECKING

from rich.text import Text

from explorer.api.history import History
from explorer.display import cells
from explorer.display.text import counted, safe_text
from explorer.errors import CannotRead, NotFound
from explorer.tui.background import Loader
from explorer.tui.tabs import LOG, TABS
from explorer.tui.widgets.key_bar import ClickableHints, Hint, hint_text
from explorer.tui.widgets.line_list import fit

if TYPE_CHECKING:
    from explorer.api.findings import Finding

_REPAIRS = {
    "unanswered-tool-call": "give it a result",
    "oversized-message": "shorten it",
    "conflicting-writes": "run them again, once the code is fixed",
    "bad-answer": "ask again",
}


class Banner(ClickableHints):
    """One sentence about the thread's head, and the key that helps."""

    def __init__(self, *, can_write: bool, can_try: bool) -> None:
        super().__init__()
        self._can_write, self._can_try = can_write, can_try
        self._history: History | None = None
        self._activity: Text | None = None
        self.reveals_secrets = False
        self._loader = Loader(self, gives_way=True)
        self._examined: History | None = None
        """The history whose findings are ready. They are read after it is shown, so that they never delay it."""

    def show(self, history: History | None) -> None:
        if history is not None and history is not self._history:
            self._loader.run(lambda: _examine(history), self._show_findings)
        self._history = history
        self.refresh()

    def _show_findings(self, history: History | None) -> None:
        self._examined = history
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
        findings, cause = (history.recent_findings, history.cause) if self._examined is history else ([], None)
        hints = _helpful_keys(history, cause) if self._can_write and not head.is_javascript else []
        if self._can_try and not self._can_write and not head.is_javascript and history.status == "failed":
            hints.append(("T", "try it with today's code"))
        if findings:
            hints.append(("D", "show it" if findings == [cause] else counted(len(findings), "finding")))
        if head.culprit and head.culprit.subgraphs:
            hints.append(("o", "go to where it arose"))
        if history.ns:
            hints.append(("esc", "back to the parent"))
        if headline(history) != headline(history, reveal=True):
            hints.append(("v", "mask" if self.reveals_secrets else "reveal"))
        advice = Text("  ").join(map(hint_text, hints))
        if not history.has_root:  # there is no parent, and no action can start
            advice = safe_text(f"This thread has checkpoints only in other namespaces: {history.ns}", "yellow")
        said = safe_text(cause.message if cause else headline(history, reveal=self.reveals_secrets))
        if history.store.key_problem and "‹encrypted" in f"{head.problem} {said.plain}":  # no action can start
            advice = safe_text(history.store.key_problem, "yellow")
        mark = Text("⚠", "red" if cause.blocks else "yellow") if cause else cells.status_mark(history.status)
        sentence = Text.assemble(mark, " ", said)
        return fit(sentence, width) + Text("\n  ") + fit(advice, width - 2)


def headline(history: History, *, reveal: bool = False) -> str:
    """The first call reads the database, so make that one off the screen's thread."""
    return f"Ended with: {history.last_words}" if history.last_words else history.standing(reveal=reveal)


def _examine(history: History) -> History | None:
    try:
        _ = history.cause
    except (NotFound, CannotRead):  # the timeline reports it
        return None
    return history


def _helpful_keys(history: History, cause: "Finding | None") -> list[Hint]:
    if cause and cause.code == "nul-byte":
        return [("d", "replace its result"), ("M", "run it again, once the node is fixed")]
    if cause and cause.repair:
        return [("M", _REPAIRS.get(cause.code, "mend it"))]
    if cause and cause.blocks:
        return [("f", "fork with an edit")]
    if cause:
        return []
    if history.failed_in_router:
        return [("r", "ask the router again"), ("p", "run the node again too")]
    return {
        "failed": [("r", "run it again"), ("d", "mark it done"), ("f", "fork with an edit")],
        "interrupted": [("a", "answer")],
        "pending": [("r", "resume"), ("s", "run one step")],
        "done": [("f", "fork from the selected step"), ("p", "replay from it")],
    }.get(history.status, [])
