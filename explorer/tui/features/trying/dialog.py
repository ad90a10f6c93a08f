"""A try as it runs, and then each result beside its record, with the prompt one key away."""

import time
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from explorer.api import events
from explorer.api.history import Location
from explorer.api.trying import TaskResult
from explorer.api.values import ABSENT, to_text
from explorer.display import trying as words
from explorer.display.actions import event_text
from explorer.display.outline import Node, flatten
from explorer.display.text import visible
from explorer.errors import Refusal
from explorer.tui.clipboard import copy_text
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.features.trying.progress import Progress
from explorer.tui.panes.run_log import RunLog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.widgets.key_bar import Hint
from explorer.tui.widgets.outline import Outline

View = Literal["result", "prompt", "log"]

_FRAME_SECONDS = 0.05


class Keep(NamedTuple):
    attempt: int


class Capture(NamedTuple):
    name: str


class Again:
    pass


class _Pane(Outline):
    """Its text wraps, so it is built for the width that it has."""

    def __init__(self, title: str, id: str) -> None:
        super().__init__()
        self.id, self.border_title = id, title
        self.add_class("panel")
        self._build: Callable[[int], Sequence[Node]] = lambda width: []

    def show(self, build: Callable[[int], Sequence[Node]]) -> None:
        self._build, self.toggled, self.cursor = build, {}, 0
        self._draw()
        self.scroll_to_line(0)

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if self.size.width:
            self.show_rows(flatten(self._build(self.text_width), self.text_width, self.toggled), self.cursor)

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus

    def action_choose(self) -> None:
        self.action_toggle_row()


class TryDialog(Dialog[Keep | Capture | Again | Location]):
    """Closing it ends the try. With `check_keepable` it shows one step's try, and without, many calls of a node."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "view('prompt')"),
        Binding("L", "view('log')"),
        Binding("J", "select(1)"),
        Binding("K", "select(-1)"),
        Binding("f", "keep"),
        Binding("c", "capture"),
        Binding("o", "go"),
        Binding("T", "again"),
        Binding("x", "stop"),
        Binding("y", "copy"),
    ]
    AUTO_FOCUS = ""

    def __init__(self, title: str, progress: Progress, check_keepable: Callable[[int], None] | None = None) -> None:
        super().__init__(title)
        self._progress, self._check_keepable = progress, check_keepable
        self._results: list[TaskResult] = []
        self._shown: TaskResult | None = None
        self._view: View = "log"
        self._has_ended = False
        self._list, self._remarks = Outline(), Static(id="remarks")
        self._list.id = "results"
        self._record, self._today = _Pane("The record", "record"), _Pane("Today's code", "today")
        self._details, self._prompt = _Pane("Differences", "details"), _Pane("What the model is sent", "prompt")
        self._run_log = RunLog()
        self._run_log.border_title, self._run_log.empty_text = "Log", "Nothing has been printed."
        self._run_log.add_class("panel")
        self._comparison = Vertical(self._details, Horizontal(self._record, self._today, id="sides"), id="comparison")

    def body(self) -> ComposeResult:
        yield from (self._list, self._remarks, self._comparison, self._prompt, self._run_log)

    def on_mount(self) -> None:
        self._list.display = self._remarks.display = False
        self._switch("log")
        self._timer = self.set_interval(_FRAME_SECONDS, self._catch_up)

    @property
    def _selected(self) -> TaskResult | None:
        return self._results[self._list.cursor] if self._results else None

    def _catch_up(self) -> None:
        progress, due = self._progress, time.monotonic() + _FRAME_SECONDS / 4
        is_running = progress.is_running  # read first, so that nothing comes after it
        while progress.unread and time.monotonic() < due:
            self._log_event(progress.unread.popleft())
        if len(progress.results) > len(self._results):
            self._list_results(list(progress.results))
        if not (is_running or self._has_ended):
            self._has_ended = True
            if progress.total and self._results:  # they came in the order in which they ended
                self._results = []
                self._list_results(sorted(progress.results, key=lambda each: each.checkpoint_id, reverse=True))
            self._remarks.update(Text("\n").join(progress.remarks))
            self._remarks.display = bool(progress.remarks)
            self._show_hints()
        count = f" {progress.ended} of {progress.total}" if progress.total else ""
        self.box.border_subtitle = f"running{count}…" if is_running else words.tally(self._results)
        if self._has_ended and not progress.unread:
            self._timer.stop()

    def _log_event(self, event: events.Event) -> None:
        if isinstance(event, events.Token):
            self._run_log.add_text(event.text, "dim", event.task_id)
        elif isinstance(event, events.Printed):
            self._run_log.add_text(event.text, "", "printed")
        elif (line := event_text(event, ON_SCREEN)) is not None:
            self._run_log.add_line(line)

    def _list_results(self, results: list[TaskResult]) -> None:
        is_first, self._results = not self._results, results
        rows = words.step_rows(results) if self._check_keepable else words.table_rows(results)
        self._list.display, self._list.styles.height = True, min(len(rows), max(self.size.height // 4, 1))
        self._list.show_nodes([Node(n, row) for n, row in enumerate(rows)])
        if is_first:
            self._list.move_to(next((n for n, each in enumerate(results) if each.verdict != "same"), 0))
            self._show_selected()
            is_request = any(call.source == "none" for call in results[self._list.cursor].model_calls)
            self._switch("prompt" if is_request else "result")

    def _show_selected(self) -> None:
        self._shown = self._selected
        if result := self._selected:
            self._details.border_title = words.details_title(result)
            self._details.show(
                lambda width: [*self.first_details(result), *words.result_nodes(result, width, on_screen=True)]
            )
            self._record.show(lambda width: words.output_nodes(result.recorded, width, result.recorded_error))
            self._today.show(lambda width: words.output_nodes(result.output, width, result.error))
            self._prompt.show(lambda _: words.prompt_nodes([result]))
            self._comparison.set_class(result.error is not None, "-failed")

    def on_outline_moved(self) -> None:
        if self._selected is not self._shown:
            self._show_selected()

    def on_line_list_chosen(self) -> None:
        if self.focused is self._list:
            self.focus_next()

    def _switch(self, view: View) -> None:
        self._view = view
        views = {"result": self._comparison, "prompt": self._prompt, "log": self._run_log}
        for name, widget in views.items():
            widget.display = name == view
        is_table = len(self._results) > 1 or self._progress.total > 1
        self._list.can_focus = is_table
        self.set_focus(views[view] if view != "result" else self._list if is_table else self._details)
        self._show_hints()

    def _show_hints(self) -> None:
        hints = [] if self._has_ended else [("x", "stop")]
        if self._results:
            hints += [("p", "result" if self._view == "prompt" else "prompt")]
            hints += [("J", "next")] if len(self._results) > 1 else []
        if self._has_ended:
            hints += [("T", "again"), *self.more_hints()]
            hints += [("o", "go there")] if self._results and not self._check_keepable else []
            has_output = any(result.verdict not in ("failed", "stopped") for result in self._results)
            hints += [("f", "keep")] if has_output and self._check_keepable else []
        if self._results and self._check_keepable:
            hints += [("c", "capture")] if self._has_ended else []
            hints += [("L", "result" if self._view == "log" else "log")]
        self.key_bar.show([*hints, ("y", "copy"), ("esc", "close")])

    def more_hints(self) -> list[Hint]:
        return []

    def first_details(self, result: TaskResult) -> list[Node]:
        return []

    def action_view(self, view: View) -> None:
        if self._results:
            self._switch("result" if view == self._view else view)

    def action_select(self, by: int) -> None:
        self._list.action_move(by)

    def action_stop(self) -> None:
        if self._progress.is_running:
            self.run_worker(self._progress.cancel, thread=True)

    def action_again(self) -> None:
        if self._has_ended:
            self.finish(Again())

    def action_go(self) -> None:
        if (result := self._selected) and not self._check_keepable:
            self.finish(Location(result.thread_id, result.ns, result.checkpoint_id))

    def action_keep(self) -> None:
        if self._has_ended and self._check_keepable and (result := self._selected):
            try:
                self._check_keepable(result.attempt)
            except Refusal as refusal:
                self.notify(visible(refusal.worded(ON_SCREEN)), severity="warning", markup=False)
            else:
                self.finish(Keep(result.attempt))

    def action_capture(self) -> None:
        if self._has_ended and self._check_keepable and self._results:
            self.finish(Capture(self._results[0].name))

    def action_copy(self) -> None:
        if self.focused is self._run_log:
            copy_text(self.app, self._run_log.text)
        elif isinstance(pane := self.focused, _Pane):
            value = next((node.value for node in pane.lineage() if node.value is not ABSENT), ABSENT)
            if value is not ABSENT:
                copy_text(self.app, to_text(value))
