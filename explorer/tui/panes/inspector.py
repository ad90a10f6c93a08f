"""The selected checkpoint, in one of several views."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from explorer.api.history import Location, Step, Task
from explorer.api.values import ABSENT, Path, Value, format_path
from explorer.display.outline import Address, Node, Row, address_of, flatten, opened_down_to
from explorer.display.text import safe_text
from explorer.tui.background import Loader
from explorer.tui.panes.run_log import RunLog
from explorer.tui.selection import Selection, is_in, mark_place
from explorer.tui.tabs import LOG, TABS, VIEWS
from explorer.tui.widgets.outline import Outline, nearest_row


class _ViewState:
    """How the user left a view."""

    def __init__(self) -> None:
        self.toggled: dict[Address, bool] = {}
        self.cursor: Address | None = None


class _TabBar(Static):
    current = TABS[0]

    def render(self) -> Text:
        bar = Text(no_wrap=True)
        for number, name in enumerate(TABS, 1):
            is_current = name == self.current
            tab = Text.assemble(
                (f" {number} ", "" if is_current else "dim"),
                f"{name} ",
                style="bold reverse blue" if is_current else "",
            )
            bar += Text.assemble(tab, meta={"tab": name})
        return bar

    def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("tab"):
            self.query_ancestor(Inspector).switch(name)


class Inspector(Vertical):
    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.outline = Outline()
        self.run_log = RunLog()
        self.run_log.display = False
        self.showing: Selection | None = None
        self.marked: Step | None = None
        self.is_zoomed = False
        self._bar = _TabBar()
        self._loader, self._slow_loader = Loader(self), Loader(self)
        self._view_states = {name: _ViewState() for name in VIEWS}
        self._target: Location | None = None
        self._last_view = self.tab

    @property
    def tab(self) -> str:
        return self._bar.current

    @property
    def lines(self) -> Outline | RunLog:
        return self.run_log if self.tab == LOG else self.outline

    @property
    def is_drawn(self) -> bool:
        """Whether the rows are those of the selected step and view."""
        return not self._loader.is_busy

    @property
    def path(self) -> Path | None:
        return None if self.tab == LOG else self.outline.path

    @property
    def selected_task(self) -> Task | None:
        return next((node.task for node in self._lineage() if node.task), None)

    @property
    def value(self) -> Value:
        return next((node.value for node in self._lineage() if node.value is not ABSENT), ABSENT)

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self.outline
        yield self.run_log

    def show(self, selection: Selection | None, destination: Location | None = None) -> None:
        before, self.showing = self.showing, selection
        if not (before and selection and before.step.checkpoint_id == selection.step.checkpoint_id):
            self._view_states |= {name: _ViewState() for name, view in VIEWS.items() if not view.keeps_cursor}
        if destination and (destination.path or destination.task_id):
            self._target = destination
            self.switch("Tasks" if destination.task_id else "State")
        else:
            self._draw()

    def switch(self, tab: str) -> None:
        had_focus = self.lines.has_focus
        self._bar.current, self._last_view = tab, self._last_view if tab == LOG else tab
        self._bar.refresh()
        self.run_log.display, self.outline.display = tab == LOG, tab != LOG
        if had_focus:
            self.lines.focus()
        self._draw()

    def set_zoomed(self, is_zoomed: bool) -> None:
        self.is_zoomed = is_zoomed
        self._label()

    def leave_log(self) -> None:
        if self.tab == LOG:
            self.switch(self._last_view)

    def on_resize(self) -> None:
        self._draw()

    def on_outline_moved(self) -> None:
        if self.outline.row and self.tab in VIEWS and self.is_drawn:
            self._view_states[self.tab].cursor = self.outline.row.address
        self._label()

    def _lineage(self) -> list[Node]:
        return [] if self.tab == LOG else self.outline.lineage()

    def _draw(self) -> None:
        selection, target, width = self.showing, self._target, max(self.size.width - 4, 20)
        self._slow_loader.cancel()
        if selection is None or self.tab == LOG:
            self._loader.cancel()
            self.outline.show_rows([], 0)
            self._label()
            return
        view, memory = VIEWS[self.tab], self._view_states[self.tab]

        def build() -> list[Row]:
            nodes = view.nodes(selection)
            if target and target.task_id:
                memory.cursor = next(
                    ((node.key,) for node in nodes if node.task and node.task.id == target.task_id), None
                )
            elif target and target.path:
                memory.cursor = address = address_of(nodes, target.path, width)
                memory.toggled |= opened_down_to(address)
            return flatten(nodes, width, memory.toggled)

        def show(rows: list[Row]) -> None:
            self._target, self.outline.toggled = None, memory.toggled
            default = next((index for index, row in enumerate(rows) if row.node.is_landing), 0)
            self.outline.show_rows(rows, nearest_row(rows, memory.cursor, default) if memory.cursor else default)
            if not memory.cursor:
                self.outline.scroll_to_line(0)
            self.outline.show_cursor()
            self._label()
            if view.slow_part:
                self._slow_loader.run(lambda: view.complete(selection, self._slow_loader.check), draw_again)

        def draw_again(has_more: bool) -> None:
            if has_more:
                self._draw()

        self._loader.run(build, show)

    def _label(self) -> None:
        parts = []
        if selection := self.showing:
            history, step = selection.history, selection.step
            parts = [f"step {step.step}", history.short_id(step.checkpoint_id)]
            if self.is_zoomed:  # the timeline, which names the thread, is hidden
                parts = [" › ".join(history.breadcrumbs), *parts, "esc to zoom out"]
            if self.marked and not is_in(history, self.marked):
                parts.append(f"mark: {mark_place(history, self.marked)}")
        self.border_title = safe_text(" · ".join(parts))
        self.border_subtitle = safe_text(format_path(self.path or ()))
