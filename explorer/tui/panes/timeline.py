"""The checkpoints of the selected thread, newest first, with their branches drawn beside them."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from explorer.api.database import Database
from explorer.api.history import History, Location, Step
from explorer.display import branches, cells
from explorer.display.text import counted, duration, safe_text
from explorer.tui.background import Loader
from explorer.tui.panes.banner import headline
from explorer.tui.widgets.line_list import LineList, fit

_WIDE = 104


class StepList(LineList):
    @dataclass
    class Selected(Message):
        destination: Location | None = None
        """Set where the step was jumped to, and names what to show in it."""
        by_user: bool = True

    def __init__(self) -> None:
        super().__init__()
        self.history: History | None = None
        self.branches = branches.BranchLayout(())
        self.marked_id: str | None = None

    @property
    def step(self) -> Step | None:
        return self.history.steps[self.cursor] if self.history and self.count else None

    def cursor_moved(self) -> None:
        self.announce(self.Selected())

    def heading(self, width: int) -> Text:
        titles = ("", "checkpoint", "step", "source", "ran", "next", "tasks", "writes", "took", "")
        return Text(" ", "dim") + self._columns([Text(title) for title in titles], width)

    def line(self, index: int, width: int) -> Text:
        assert self.history is not None
        history, branch_row = self.history, self.branches.rows[index]
        step = history.steps[index]
        status = step.status if branch_row.is_tip else None
        drawing = Text(branches.draw(branch_row, self.branches.width, cells.SYMBOLS[status] if status else "○"), "blue")
        if status:
            drawing.highlight_words([cells.SYMBOLS[status]], f"bold {cells.COLOURS[status]}")
        tag = (
            Text("mark", "bold yellow")
            if step.checkpoint_id == self.marked_id
            else Text("" if index else "head", "bold")
        )
        row = [
            drawing,
            safe_text(history.short_id(step.checkpoint_id), "dim"),
            Text(cells.step_number(step.step)),
            safe_text(step.source or "", "dim"),
            cells.ran_cell(step),
            cells.next_cell(step),
            cells.task_marks(step.all_tasks),
            Text(cells.write_count(step), "dim"),
            Text(duration(step.seconds), "dim"),
            tag,
        ]
        return self._columns(row, width)

    def _columns(self, row: list[Text], width: int) -> Text:
        is_wide = width >= _WIDE
        gap = "  " if is_wide else " "
        id_width = self.history.short_id_length if is_wide and self.history else None
        # Negative widths align to the right, and 0 shares what is left.
        widths = [2 * self.branches.width - 1, id_width, -5, 6, 0, 0, 9 if is_wide else 7, -6, -8, 4]
        shown = [(cell, size) for cell, size in zip(row, widths, strict=True) if size is not None]
        share = (width - sum(abs(size) + len(gap) for _, size in shown) + len(gap)) // 2
        return Text(gap).join(fit(cell, abs(size) or share, right=size < 0) for cell, size in shown)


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
        self._destination: Location | None = None
        self.requested: Location | None = None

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
            self.list.history, self.border_title, self.border_subtitle = None, "", ""
            self.list.set_lines(0, 0)
            self.list.cursor_moved()
        elif history and destination[:2] == (history.thread_id, history.ns):
            self._load(history.refreshed, destination.checkpoint_id)
        else:
            self.list.marked_id = None
            self._load(lambda: self._database.history_or_outermost(*destination[:2]), destination.checkpoint_id)

    def reload(self) -> None:
        """The selection stays put, unless it is on the head, which it follows."""
        self._is_outdated = self._loader.is_busy
        if self._is_outdated:
            return
        if self.list.history and self.list.step:
            self._load(self.list.history.refreshed, self.list.step.checkpoint_id)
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
        def pages() -> Iterator[tuple[History, branches.BranchLayout, int]]:
            history = read()
            layout = branches.BranchLayout(history)
            headline(history, reveal=True)  # read here, so that the banner finds it ready
            history.get(needed)
            while True:
                was_loaded = history.is_loaded
                for step in history.steps[len(layout.rows) :]:
                    layout.add(step.checkpoint_id, step.parent_checkpoint_id)
                yield history, layout, len(layout.rows)
                if was_loaded:
                    return
                history.load_more()

        self._loader.stream(pages, lambda page: self._show(*page), self._finish)

    def _show(self, history: History, layout: branches.BranchLayout, count: int) -> None:
        steps, destination, self._destination = self.list, self._destination, None
        is_new = history is not steps.history
        cursor = steps.cursor
        if is_new:
            wanted = destination.checkpoint_id if destination else cursor and steps.step and steps.step.checkpoint_id
            cursor = (
                next((n for n, step in enumerate(history.steps) if step.checkpoint_id == wanted), 0) if wanted else 0
            )
        steps.history, steps.branches = history, layout
        steps.set_lines(count, cursor)
        self._heading.refresh()
        total = len(history.ids)
        self.border_subtitle = counted(total, "checkpoint") if count >= total else f"reading {count:,} of {total:,}"
        if is_new:
            self.border_title = safe_text(" › ".join(history.breadcrumbs))
            if destination:
                steps.show_cursor()
            steps.announce(steps.Selected(destination, by_user=destination is not None))

    def _finish(self) -> None:
        if self._destination:  # it could not be read, and the previous history must not be taken for it
            requested = self.requested
            self.open(None)
            self.requested = requested
        elif self._is_outdated:
            self.reload()
