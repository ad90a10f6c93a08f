"""Works out what an action would do, shows it, and asks."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult

from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.tui.background import Loader
from explorer.tui.dialogs.basic import Dialog, ScrollingText
from explorer.tui.widgets.key_bar import Hint

T = TypeVar("T")
Report = Callable[[str], None]


class Proposal(NamedTuple):
    title: str
    text: RenderableType
    choices: Sequence[Hint]
    is_done: bool = False
    """It tells what has been done, and proposes nothing."""


class Decision(NamedTuple, Generic[T]):
    plan: T
    key: str


class ProposalDialog(Dialog[Decision[T] | Refusal]):
    """No key counts until the proposal is on the screen, so typing ahead cannot confirm anything."""

    HINTS = (("esc", "cancel"),)
    CLOSES_ON_FAILURE = True

    def __init__(self, waiting: str, prepare: Callable[[Report], T], propose: Callable[[T], Proposal]) -> None:
        super().__init__("Nothing has been written yet")
        self._prepare, self._propose = prepare, propose
        self._text = ScrollingText(Text(waiting, "dim"))
        self._loader = Loader(self)
        self.decisions: dict[str, Decision[T]] = {}

    def body(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self._loader.run(self._plan, self._show)

    def on_key(self, event: events.Key) -> None:
        if decision := self.decisions.get(event.key) or (event.key == "y" and self.decisions.get("enter")):
            event.stop()
            self.finish(decision)

    def _plan(self) -> T | Refusal:
        def report(progress: str) -> None:
            self._loader.check()
            self.call_later(setattr, self.box, "border_subtitle", safe_text(progress))

        try:
            return self._prepare(report)
        except Refusal as refusal:
            return refusal

    def _show(self, plan: T | Refusal) -> None:
        if isinstance(plan, Refusal):
            self.finish(plan)
            return
        proposal = self._propose(plan)
        subtitle = "" if proposal.is_done else "nothing has been written yet"
        self.box.border_title, self.box.border_subtitle = safe_text(proposal.title), subtitle
        self._text.content.update(proposal.text)
        self.key_bar.show([*proposal.choices, ("esc", "close" if proposal.is_done else "cancel")])
        self.decisions = {key: Decision(plan, key) for key, _ in proposal.choices}
