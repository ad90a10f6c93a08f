"""Whether the user's code is being imported or run, which decides what the guards in this folder let it do."""

from dataclasses import dataclass, field


@dataclass
class UserCode:
    is_loading: bool = False
    """No graph runs, and no saver writes."""
    is_running: bool = False
    """Only now may a Store be written."""
    is_trying: bool = False
    """The graph runs, but the application's own savers do not write."""
    notes: list[str] = field(default_factory=list)
    """What the guards left out, to be shown in the rehearsal."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


user_code = UserCode()
