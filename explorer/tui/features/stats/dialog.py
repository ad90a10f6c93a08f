"""Which node is slow or fails, which tool errs, and where the tokens go."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database
from explorer.api.stats import Stats
from explorer.display.stats import stats_nodes
from explorer.display.text import safe_text
from explorer.tui.background import Loader
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.widgets.outline import Outline


class Scope(NamedTuple):
    label: str
    chosen: ThreadFilter
    thread_id: str | None = None


class StatsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("S", "next_scope")]
    CLOSES_ON_FAILURE = True

    def __init__(self, database: Database, scopes: Sequence[Scope]) -> None:
        super().__init__("Stats")
        self.add_class("tall")
        self.outline = Outline()
        self._database, self._scopes = database, list(scopes)
        self._counted: dict[str, Stats] = {}
        self._loader = Loader(self)

    def body(self) -> ComposeResult:
        yield self.outline

    def on_mount(self) -> None:
        self._count()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_line_list_chosen(self) -> None:
        self.outline.action_toggle_row()

    def action_next_scope(self) -> None:
        self._scopes.append(self._scopes.pop(0))
        self._count()

    def _count(self) -> None:
        scope, *others = self._scopes
        self.box.border_title = safe_text(f"Stats of {scope.thread_id or scope.label}")
        self.key_bar.show([*(("S", other.label) for other in others), ("esc", "close")])
        self.outline.empty_text = "Counting…"
        self.outline.show_rows([], 0)

        def count() -> Stats:
            return self._counted.get(scope.label) or self._database.stats(scope.chosen, progress=self._progress)

        def show(stats: Stats) -> None:
            self._counted[scope.label] = stats
            self._draw()

        self._loader.run(count, show)

    def _draw(self) -> None:
        if stats := self._counted.get(self._scopes[0].label):
            self.outline.show_nodes(stats_nodes(stats))

    def _progress(self, done: int, total: int) -> None:
        self._loader.check()
        if (text := f"Counting… {done / (total or 1):.0%}") != self.outline.empty_text:
            self.outline.empty_text = text
            self.call_later(self.outline.refresh)
