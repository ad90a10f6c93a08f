"""The result of one step's try as part of a loop: again at each save, or under pdb."""

import signal
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, SuspendNotSupported
from textual.binding import Binding, BindingType

from explorer.api.trying import FileWatch, TaskResult, TryEvent, TryOutcome, TryPlan, changes_since
from explorer.display.outline import Node, note
from explorer.display.text import safe_text
from explorer.display.watching import SINCE, change_nodes, restless_text
from explorer.errors import Refusal, Unsupported
from explorer.tui.features.trying.dialog import Again, TryDialog
from explorer.tui.features.trying.progress import Progress
from explorer.tui.widgets.key_bar import Hint

_LOOK_SECONDS = 0.02


class Loop:
    """What lasts from one try of a step to the next."""

    def __init__(self, files: FileWatch) -> None:
        self.files = files
        self.is_watching = self.wants_pdb = self.wants_rehearsal = False
        self.before: tuple[TaskResult, ...] = ()
        self._latest: tuple[TaskResult, ...] = ()

    def start(self, app: App[Any], plan: TryPlan) -> Progress:
        self.before = self._latest
        return Progress(self._noted(_under_pdb(app, plan) if plan.request.pdb else self._watched(plan)), plan.cancel)

    def _watched(self, plan: TryPlan) -> Iterator[TryEvent]:
        with self.files.superseding(lambda: plan.cancel() if self.is_watching else None):
            yield from plan.stream()

    def _noted(self, events: Iterable[TryEvent]) -> Iterator[TryEvent]:
        for event in events:
            if isinstance(event, TryOutcome) and event.results:
                self._latest = event.results
            yield event


def refused(refusal: Refusal) -> Progress:
    """Code that does not load is shown like a result, so that the next save or key tries again."""
    return Progress([TryOutcome((), error=refusal.cause)], lambda: None)


def _under_pdb(app: App[Any], plan: TryPlan) -> list[TryEvent]:
    """Blocks while pdb has the terminal."""
    result: list[TryEvent] | Exception
    try:
        with app.suspend():
            handler = signal.signal(signal.SIGINT, lambda *_: plan.cancel())
            print("\nUnder pdb: c goes on, and q leaves. The screen comes back when the try ends.", flush=True)
            try:
                result = list(plan.stream())
            except Exception as error:  # Textual would not take the terminal back
                result = error
            finally:
                signal.signal(signal.SIGINT, handler)
    except SuspendNotSupported:
        raise Unsupported("This terminal cannot be handed to pdb.") from None
    if isinstance(result, Exception):
        raise result
    return result


class LoopDialog(TryDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("w", "watch"), Binding("d", "debug"), Binding("m", "modes")]

    def __init__(self, title: str, progress: Progress, check_keepable: Callable[[int], None], loop: Loop) -> None:
        super().__init__(title, progress, check_keepable)
        self._looping, self._plain_title = loop, safe_text(title)
        self._saved: list[Path] = []

    def on_mount(self) -> None:
        self._looking = self.set_interval(_LOOK_SECONDS, self._look, pause=not self._looping.is_watching)
        self._show_title()

    def _look(self) -> None:
        if self._has_ended and self.is_active:
            before, self._saved = self._saved, self._looping.files.saved()
            if self._saved and self._saved == before:  # an editor has had time to finish
                self.finish(Again())

    def _show_title(self) -> None:
        self.box.border_title = self._plain_title + (" · again at each save" if self._looping.is_watching else "")

    def more_hints(self) -> list[Hint]:
        return [("w", "stop watching" if self._looping.is_watching else "watch"), ("d", "pdb"), ("m", "modes")]

    def first_details(self, result: TaskResult) -> list[Node]:
        if not self._looping.before or result.attempt > 1:
            return []
        changes = changes_since(self._looping.before, tuple(self._progress.results))
        own = [change for change in changes if change.after is result or (self._has_ended and change.after is None)]
        restless = [note(restless_text(path).plain) for path in self._looping.files.restless]
        return [Node("since", Text(SINCE, "bold"), lambda _: change_nodes(own), True), *restless]

    def action_watch(self) -> None:
        self._looping.is_watching = not self._looping.is_watching
        (self._looking.resume if self._looping.is_watching else self._looking.pause)()
        self._show_title()
        self._show_hints()

    def action_modes(self) -> None:
        """The watch ends, since the next try may call what this one did not."""
        if self._has_ended:
            self._looping.wants_rehearsal, self._looping.is_watching = True, False
            self.finish(Again())

    def action_debug(self) -> None:
        self._looping.wants_pdb = True
        self.finish(Again())
