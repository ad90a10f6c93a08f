"""The inspector's tabs. Each gets a number key and an entry in the palette."""

import importlib
from typing import NamedTuple

from explorer.display.outline import Node
from explorer.tui.selection import Selection


class View(NamedTuple):
    function: str
    """`feature.function`, in `features/<feature>/views.py`. It makes outline nodes from a `Selection`."""
    keeps_cursor: bool = False
    """Whether the cursor, and what is open, stay as they are when another step is selected."""

    def nodes(self, selection: Selection) -> list[Node]:
        """Imports and reads, so call it off the screen's thread."""
        feature, _, name = self.function.partition(".")
        return list(getattr(importlib.import_module(f"explorer.tui.features.{feature}.views"), name)(selection))


VIEWS = {
    "Tasks": View("step_details.tasks"),
    "State": View("step_details.state", keeps_cursor=True),
    "Diff": View("step_details.diff"),
    "Messages": View("step_details.messages"),
    "Writes": View("step_details.writes"),
    "Graph": View("step_details.graph"),
    "Meta": View("step_details.metadata", keeps_cursor=True),
}
LOG = "Log"
TABS = (*VIEWS, LOG)
