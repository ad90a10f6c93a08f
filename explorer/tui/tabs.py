"""The inspector's tabs. Each gets a number key and an entry in the palette."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from explorer.display.outline import Node
from explorer.tui.selection import Selection


class View(NamedTuple):
    function: str
    """`feature.function`, in `features/<feature>/views.py`. It makes outline nodes from a `Selection`."""
    keeps_cursor: bool = False
    """Whether the cursor, and what is open, stay as they are when another step is selected."""
    slow_part: str | None = None
    """A function that works on once the view shows, and returns whether to draw it again. It takes a `Selection`,
    and a check that raises when the user has moved on."""

    def nodes(self, selection: Selection) -> list[Node]:
        """Imports and reads, so call it off the screen's thread."""
        return list(_imported(self.function)(selection))

    def complete(self, selection: Selection, check: Callable[[], None]) -> bool:
        return bool(self.slow_part and _imported(self.slow_part)(selection, check))


def _imported(function: str) -> Any:
    feature, _, name = function.partition(".")
    return getattr(importlib.import_module(f"explorer.tui.features.{feature}.views"), name)


VIEWS = {
    "Tasks": View("step_details.tasks"),
    "State": View("step_details.state", keeps_cursor=True),
    "Diff": View("step_details.diff"),
    "Messages": View("step_details.messages", slow_part="step_details.count_tokens"),
    "Writes": View("step_details.writes"),
    "Graph": View("step_details.graph"),
    "Meta": View("step_details.metadata", keeps_cursor=True),
}
LOG = "Log"
TABS = (*VIEWS, LOG)
