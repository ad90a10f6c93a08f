"""What the command line passes to the screen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.api.actions import Settings


@dataclass(frozen=True, repr=False)  # it may hold a secret, and a crash report shows local variables
class ScreenOptions:
    settings: "Settings | None"
    """How to find and run the graph; None under --read-only."""
    thread_id: str | None = None
    is_demo: bool = False
    greeting: str = ""

    @property
    def can_write(self) -> bool:
        return self.settings is not None

    @property
    def remark(self) -> str:
        return "scripted model" if self.is_demo else "" if self.can_write else "read-only"
