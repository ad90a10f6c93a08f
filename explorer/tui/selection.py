"""What the user has selected."""

from dataclasses import dataclass

from explorer.api.history import History, Step


@dataclass(frozen=True)
class Selection:
    """All that a view of the inspector is drawn from, and what most keys act on."""

    history: History
    step: Step
    marked: Step | None = None
    reveals_secrets: bool = False
