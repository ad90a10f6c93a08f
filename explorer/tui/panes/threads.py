"""The thread list, with its filters and its grouping by cause."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from explorer.api.database import STATUSES, Cause, Status, ThreadSummary, by_cause
from explorer.display import cells
from explorer.display.text import age, safe_text
from explorer.tui.widgets.line_list import LineList, fit


class _Group(NamedTuple):
    cause: Cause
    members: list[ThreadSummary]


class _GroupError(NamedTuple):
    group: _Group


Line = ThreadSummary | _Group | _GroupError


class ThreadList(LineList):
    @dataclass
    class Selected(Message):
        thread_id: str | None

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.is_grouped = False
        self.opened: set[Cause] = set()
        self._id_width = 0

    @property
    def group(self) -> _Group | None:
        line = self.lines[self.cursor] if self.lines else None
        return line.group if isinstance(line, _GroupError) else line if isinstance(line, _Group) else None

    @property
    def thread(self) -> ThreadSummary | None:
        """On a group, its most recent thread."""
        line = self.lines[self.cursor] if self.lines else None
        return self.group.members[0] if self.group else line if isinstance(line, ThreadSummary) else None

    @property
    def thread_id(self) -> str | None:
        return self.thread.thread_id if self.thread else None

    def show(self, threads: list[ThreadSummary], wanted: str | None) -> None:
        """Keeps the cursor on the thread `wanted`, or on its group, where that is still listed."""
        on_group = self.group and self.group.cause
        self.lines = self._grouped(threads) if self.is_grouped else list(threads)
        self._id_width = max((cell_len(thread.thread_id) for thread in threads[:300]), default=0)
        cursor = 0
        for index, line in enumerate(self.lines):
            if isinstance(line, ThreadSummary):
                if line.thread_id == wanted and not (on_group and self.is_grouped):
                    cursor = index
                    break
            elif isinstance(line, _Group) and any(member.thread_id == wanted for member in line.members):
                cursor = index
        self.set_lines(len(self.lines), cursor)

    def cursor_moved(self) -> None:
        self.announce(self.Selected(self.thread_id))

    def line(self, index: int, width: int) -> Text:
        line = self.lines[index]
        if isinstance(line, _GroupError):
            return safe_text(f"    {line.group.cause.error}", "dim")
        if isinstance(line, _Group):
            fold = Text("▾ " if line.cause in self.opened else "▸ ", "dim")
            where = safe_text(f" at {line.cause.node}" if line.cause.node else "", "bold")
            return Text.assemble(fold, cells.status_label(line.cause.status, f"{len(line.members):,} "), where)
        indent = "  " if self.is_grouped else ""
        room = width - len(indent) - 7
        id_width = room - 1 if line.status == "done" else min(self._id_width, max(room - 10, room * 3 // 5))
        place = safe_text(cells.thread_place(line), cells.COLOURS[line.status])
        return Text.assemble(
            indent,
            cells.status_mark(line.status),
            " ",
            fit(safe_text(line.thread_id), id_width),
            " ",
            fit(place + safe_text(f"  {line.error}" if line.error and room > 50 else "", "dim"), room - id_width),
            fit(Text(age(line.updated_at), "dim"), 4, right=True),
        )

    def _grouped(self, threads: list[ThreadSummary]) -> list[Line]:
        lines: list[Line] = []
        for group in map(_Group._make, by_cause(threads)):
            lines += [group, _GroupError(group)] if group.cause.error else [group]
            lines += group.members if group.cause in self.opened else ()
        return lines


class ThreadPanel(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "leave_filter")]

    def __init__(self, wanted: str | None) -> None:
        super().__init__(classes="panel")
        self.list = ThreadList()
        self.list.empty_text = "Reading…"
        self.border_title = "Threads"
        self.threads: list[ThreadSummary] = []
        self.status: Status | None = None
        self._filter: Input | None = None
        self._awaited = wanted

    @property
    def is_filtered(self) -> bool:
        return self._filter is not None or self.status is not None

    def compose(self) -> ComposeResult:
        yield self.list

    def show(self, threads: list[ThreadSummary]) -> None:
        self.threads = threads
        self._update()

    def select(self, thread_id: str) -> None:
        """Puts the cursor on a thread, now or as soon as it is listed."""
        self._awaited, self.list.is_grouped = thread_id, False
        if not any(thread.thread_id == thread_id for thread in self._matching()):
            self.clear_filters()
        self._update()

    async def start_filter(self) -> None:
        if self._filter is None:
            self._filter = Input(placeholder="id, node or error", compact=True, id="filter")
            await self.mount(self._filter, before=self.list)
        self._filter.focus()

    def cycle_status(self) -> None:
        present = {thread.status for thread in self.threads}
        options = [None, *(status for status in STATUSES if status in present or status == self.status)]
        self.status = options[(options.index(self.status) + 1) % len(options)]
        self._update()

    def toggle_groups(self) -> None:
        self.list.is_grouped = not self.list.is_grouped
        self._update()
        if self.list.is_grouped:
            self.list.move_to(0)  # the worst cause

    def clear_filters(self) -> None:
        if self._filter:
            if self._filter.has_focus:
                self.list.focus()
            self._filter.remove()
        self._filter = self.status = None
        self._update()

    def action_leave_filter(self) -> None:
        self.list.focus()

    def on_input_changed(self) -> None:
        self._update()

    def on_input_submitted(self) -> None:
        self.list.focus()

    def on_thread_list_selected(self) -> None:
        self._awaited = None

    def on_line_list_chosen(self, message: LineList.Chosen) -> None:
        if group := self.list.group:
            message.stop()
            self.list.opened ^= {group.cause}
            self._update()

    def _matching(self) -> list[ThreadSummary]:
        threads = [thread for thread in self.threads if thread.status == self.status] if self.status else self.threads
        for word in self._filter.value.casefold().split() if self._filter else ():
            threads = [t for t in threads if word in t.thread_id.casefold() or _is_about(t, word)]
        return threads

    def _update(self) -> None:
        before = self._awaited or self.list.thread_id
        matching = self._matching()
        self.list.empty_text = "No thread matches." if self.threads else "No threads yet."
        self.list.show(matching, before)
        self.set_class(self.list.is_grouped, "-grouped")
        self.border_title = " · ".join(
            filter(None, ("Threads", self.status, "by cause" if self.list.is_grouped else ""))
        )
        self.border_subtitle = f"{len(matching):,} of {len(self.threads):,}" if self.is_filtered else ""
        now = self.list.thread_id
        if self._awaited is None and now != before:
            self.list.cursor_moved()
        elif self._awaited == now:
            self._awaited = None
            self.list.show_cursor()


def _is_about(thread: ThreadSummary, word: str) -> bool:
    if thread.status == "done":
        return word == "done"
    return word in " ".join((thread.status, thread.node or "", thread.error or "", *(thread.next or ()))).casefold()
