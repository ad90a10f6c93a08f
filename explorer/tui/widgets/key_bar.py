"""Key hints, which can be clicked."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.widgets import Static

Hint = tuple[str, str]
"""A key, and a word for what it does."""


class ClickableHints(Static):
    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


class KeyBar(ClickableHints):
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


def hint_text(hint: Hint) -> Text:
    key, word = hint
    return Text.assemble((key, "bold blue"), (f" {word}", "dim"), meta={"key": "escape" if key == "esc" else key})
