"""What the user's code may do right now."""

from dataclasses import dataclass, field


@dataclass
class Phase:
    is_loading: bool = False
    """No graph runs, and no saver writes."""
    is_running: bool = False
    """Only now may a Store be written."""
    notes: list[str] = field(default_factory=list)
    """What was held back, for the rehearsal."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


phase = Phase()
