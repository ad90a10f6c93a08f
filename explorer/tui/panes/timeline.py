"""The checkpoints of the selected thread, newest first, with their branches drawn beside them."""

import asyncio
import time
from collections.abc import Callable, Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from explorer.api.database import Database
from explorer.api.history import History, Location, Step
from explorer.display.summaries import breadcrumb_text
from explorer.display.text import counted
from explorer.display.timeline import Row, TimelineLayout
from explorer.tui.background import Loader
from explorer.tui.pace import pace_of
from explorer.tui.panes.banner import headline
from explorer.tui.panes.step_texts import StepTexts
from explorer.tui.widgets.line_list import LineList

_LINES_AHEAD = 5


class StepList(LineList):
    class Selected(Message):
        def __init__(self, destination: Location | None = None, by_user: bool = True) -> None:
            """`destination` is set where the step was jumped to, and names what to show in it."""
            super().__init__()
            self.destination, self.by_user = destination, by_user

    class NearEnd(Message):
        """The last lines that were read are in sight, or soon will be."""

    def __init__(self) -> None:
        super().__init__()
        self.history: History | None = None
        self.lines: TimelineLayout | None = None
        self.marked_id: str | None = None
        self._texts = StepTexts(self, self.redraw)

    @property
    def row(self) -> Row | None:
        return self.lines.rows[self.cursor] if self.lines and self.count else None

    @property
    def step(self) -> Step | None:
        """On a subagent's line, the step whose task called it."""
        return self.history.steps[row.position] if self.history and (row := self.row) else None

    def cursor_moved(self) -> None:
        self.announce(self.Selected())

    def move_by_step(self, by: int) -> None:
        """One step older or newer, past the lines of subagents."""
        if self.lines and (row := self.row):
            rows, indexes = self.lines.rows, range(self.cursor, self.count if by > 0 else -1, by)
            self.move_to(
                next((n for n in indexes if rows[n].is_step and rows[n].position != row.position), self.cursor)
            )

    def redraw(self) -> None:
        self._strips.clear()
        self.refresh()

    def read_texts(self) -> None:
        """Of the lines in sight first, and then of a page on either side."""
        if self.history and self.lines:
            rows, top, height = self.lines.rows, self.in_sight.start, len(self.in_sight)
            near = rows[top + height : top + 2 * height] + rows[max(top - height, 0) : top]
            self._texts.read(self.history, rows[top : top + height], near)
            if self.wants_older:
                self.post_message(self.NearEnd())

    @property
    def wants_older(self) -> bool:
        """A server's older pages are fetched only as the list nears them."""
        if not (self.history and self.lines and self.history.store.pages_history):
            return False
        return not self.lines.is_whole and max(self.in_sight.stop, self.cursor) + _LINES_AHEAD > self.count

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.read_texts()

    def on_resize(self) -> None:  # Textual calls the base class's handler too
        self.read_texts()

    def heading(self, width: int) -> Text:
        return Text(" ", "dim") + self.lines.heading(width) if self.lines else Text()

    def line(self, index: int, width: int) -> Text:
        assert self.history is not None
        assert self.lines is not None
        row = self.lines.rows[index]
        if not row.is_step:
            return self.lines.subagent_line(row, width, self._texts.subagents.get(row.ns))
        checkpoint_id = self.history.steps[row.position].checkpoint_id
        tag = Text("mark", "bold yellow") if checkpoint_id == self.marked_id else Text("" if index else "head", "bold")
        own = self.history.subagent_path[-1] if self.history.ns else None
        return self.lines.step_line(row, width, self._texts.summaries.get(checkpoint_id), own, tag)


class _Heading(Static):
    def __init__(self, steps: StepList) -> None:
        super().__init__()
        self._steps = steps

    def render(self) -> Text:
        return self._steps.heading(self.size.width - 2) if self._steps.count else Text()


class TimelinePanel(Vertical):
    def __init__(self, database: Database) -> None:
        super().__init__(classes="panel")
        self.list = StepList()
        self._heading = _Heading(self.list)
        self._database = database
        self._loader = Loader(self)
        self._is_outdated = False
        self._has_shown = False
        self._destination: Location | None = None
        self.requested: Location | None = None
        self.folds = True

    @property
    def is_loading(self) -> bool:
        """Whether the list still shows the history from before the last `open`."""
        return self._destination is not None

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.list

    def open(self, destination: Location | None) -> None:
        history, self._destination, self.requested = self.list.history, destination, destination
        if destination is None:
            self._loader.cancel()
            self.list.history, self.list.lines, self.border_title, self.border_subtitle = None, None, "", ""
            self.list.set_lines(0, 0)
            self.list.cursor_moved()
        elif history and destination[:2] == (history.thread_id, history.ns):
            self._load(history.refreshed, destination.checkpoint_id)
        else:
            self.list.marked_id = None
            self._load(lambda: self._database.history_or_outermost(*destination[:2]), destination.checkpoint_id)

    def jump(self, destination: Location) -> None:
        """Like `open`, for a place that was found in the history on show, which then need not be read again."""
        history, layout = self.list.history, self.list.lines
        is_at_rest = layout and layout.is_whole and not self._loader.is_busy
        if not (history and layout and is_at_rest and destination[:2] == (history.thread_id, history.ns)):
            self.open(destination)
            return
        self._destination = self.requested = destination
        folds, kept = self.folds, (destination.checkpoint_id, self.list.marked_id)

        def page() -> Iterator[tuple[History, TimelineLayout, int]]:
            refolded = layout.refolded(folds=folds, kept=kept)
            yield history, refolded, len(refolded.rows)

        self._stream(page)

    def reload(self) -> None:
        """The selection stays put, unless it is on the head, which it follows."""
        self._is_outdated = self._loader.is_busy
        if self._is_outdated:
            return
        if self.list.history and self.list.step:
            self._load(self.list.history.refreshed, self.list.step.checkpoint_id if self.list.cursor else None)
        elif self.requested:
            self.open(self.requested)

    async def catch_up(self) -> None:
        self.reload()
        due = time.monotonic() + 1  # another process may never stop writing
        while self._loader.is_busy and time.monotonic() < due:
            await asyncio.sleep(0.01)

    def toggle_mark(self, step: Step) -> None:
        self.list.marked_id = None if self.list.marked_id == step.checkpoint_id else step.checkpoint_id
        self.list.set_lines(self.list.count, self.list.cursor)

    def _load(self, read: Callable[[], History], needed: str | None) -> None:
        folds, kept = self.folds, (needed, self.list.marked_id)

        def pages() -> Iterator[tuple[History, TimelineLayout, int]]:
            history = read()
            layout = TimelineLayout(history, folds=folds, kept=kept)
            headline(history, reveal=True)  # read here, so that the banner finds it ready
            if history.ns:
                _ = history.subagent_path  # and this for the title
            if (history.get(needed) or history.head) is history.steps[-1]:
                history.load_more()  # the last step of a page is laid out with the next
            while True:
                was_loaded = history.is_loaded
                layout.extend()
                yield history, layout, len(layout.rows)
                if was_loaded or history.store.pages_history:
                    return
                pace_of(self).give_way()
                self._loader.check()
                history.load_more()

        self._stream(pages)

    def on_step_list_near_end(self) -> None:
        history, layout = self.list.history, self.list.lines
        if self._loader.is_busy or not (history and layout and self.list.wants_older):
            return

        def page() -> Iterator[tuple[History, TimelineLayout, int]]:
            if len(layout.branches.rows) >= len(history.steps) - 1:
                history.load_more()
            layout.extend()
            yield history, layout, len(layout.rows)

        self._stream(page)

    def _stream(self, pages: Callable[[], Iterator[tuple[History, TimelineLayout, int]]]) -> None:
        self._has_shown = False
        self._loader.stream(pages, lambda page: self._show(*page), self._finish)

    def _show(self, history: History, layout: TimelineLayout, count: int) -> None:
        steps, destination, self._destination = self.list, self._destination, None
        self._has_shown = True
        is_new = history is not steps.history
        cursor = steps.cursor
        if destination:
            cursor = layout.index_of(destination.checkpoint_id, destination.task_id)
        elif is_new and cursor and steps.step and steps.row:
            cursor = layout.index_of(steps.step.checkpoint_id, steps.row.task_id)
        if is_new and steps.history:
            steps.history.reader.forget()
        steps.history, steps.lines = history, layout
        steps.set_lines(count, cursor)
        self._heading.refresh()
        self.border_subtitle = _count_text(layout)
        if is_new or destination:
            path = history.subagent_path if history.ns else []
            self.border_title = breadcrumb_text(history.thread_id, path, self.size.width - 6)
            if destination:
                steps.show_cursor()
            steps.announce(steps.Selected(destination, by_user=destination is not None))
        steps.read_texts()

    def _finish(self) -> None:
        if self._destination:  # it could not be read, and the previous history must not be taken for it
            requested = self.requested
            self.open(None)
            self.requested = requested
        elif self._is_outdated:
            self.reload()
        elif self._has_shown:  # a page that failed is not asked for again and again
            self.on_step_list_near_end()


def _count_text(layout: TimelineLayout) -> str:
    if layout.timeline.store.pages_history and len(layout.branches.rows) < len(layout.timeline.listed.so_far):
        return f"the newest {counted(len(layout.branches.rows), 'checkpoint')}: scroll for more"
    total, read = len(layout.timeline.ids), len(layout.branches.rows)
    if read < total and not layout.timeline.is_loaded:
        return f"reading {read:,} of {total:,}"
    longest = max(layout.turns.values(), default=0)  # branches repeat turns
    turns = f"{longest:,} turns: {{ }} jump · " if longest > 1 else ""
    folded = f", {layout.folded:,} folded: . shows all" if layout.folded else ""
    return turns + counted(total, "checkpoint") + (folded if layout.folds else ", all shown: . folds")
