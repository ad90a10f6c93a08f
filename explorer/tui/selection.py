"""What the user has selected."""

from dataclasses import dataclass

from explorer.api.history import History, Step


@dataclass(frozen=True)
class Selection:
    """All that a view of the inspector is drawn from, and what most keys act on."""

    history: History
    step: Step
    marked: Step | None = None
    """It may be of another thread or namespace."""
    reveals_secrets: bool = False


def is_in(history: History, step: Step) -> bool:
    """A copy of a thread has the same checkpoint ids, so the id alone does not tell."""
    return (step.thread_id, step.ns) == (history.thread_id, history.ns)


def mark_place(history: History, marked: Step) -> str:
    """Where the mark is, as seen from `history`."""
    home = marked.history
    assert isinstance(home, History)
    place = f"step {marked.step} ({home.short_id(marked.checkpoint_id)})"
    return place if is_in(history, marked) else f"{place} of {' › '.join(home.breadcrumbs)}"
