"""The main screen: it lays out the panes, and passes each one's selection on to the next."""

import asyncio
import importlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.events import DescendantFocus, ScreenResume
from textual.screen import Screen
from textual.widgets import Static

from explorer.api.database import Database
from explorer.api.history import Location
from explorer.api.watching import ThreadFeed
from explorer.display.text import visible
from explorer.errors import NotFound, Refusal, ThreadBusy
from explorer.tui import keys
from explorer.tui.background import Failed, Loader
from explorer.tui.options import ScreenOptions
from explorer.tui.panes.banner import Banner
from explorer.tui.panes.inspector import Inspector
from explorer.tui.panes.summary import SummaryBar
from explorer.tui.panes.thread_list import ThreadList
from explorer.tui.panes.threads import ThreadPanel
from explorer.tui.panes.timeline import StepList, TimelinePanel
from explorer.tui.panes.watcher import Disconnected, Listed, Watcher
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Selection, is_in
from explorer.tui.tabs import TABS
from explorer.tui.widgets.key_bar import KeyBar
from explorer.tui.widgets.line_list import LineList

T = TypeVar("T")

_WIDE = 120
_AGE_SECONDS = 30
_READING_SECONDS, _POLL_SECONDS = 10, 0.01
_TOAST_LENGTH = 100
_GREETING_SECONDS = 15
_NEED_NO_RUN = ("T", "x", "P")  # try and stop write nothing, and prune has a refusal of its own
_WELCOME = """\
[b]No threads yet.[/b]

Give your graph a checkpointer on this database, and its runs
will appear here as they happen:

    [$primary]graph = builder.compile(checkpointer=saver)[/]
    [$primary]graph.invoke(inputs, {"configurable": {"thread_id": "1"}})[/]

To look around first, run [$primary]forge-explorer demo[/]."""


class _StillReading(NotFound):
    def __init__(self) -> None:
        super().__init__("The thread is still being read.")


class Browser(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, f"command({key!r})") for key in keys.KEYS),
        *(Binding(str(number), f"view({name!r})") for number, name in enumerate(TABS, 1)),
        Binding("tab", "next_pane(1)"),
        Binding("shift+tab", "next_pane(-1)"),
    ]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012
    AUTO_FOCUS = ""

    def __init__(self, database: Database, feed: ThreadFeed, options: ScreenOptions) -> None:
        # Textual sets the breakpoint's class only after a first frame, which would have the wrong layout.
        super().__init__(classes=f"-in-threads {'-wide' if self.app.size.width >= _WIDE else '-narrow'}")
        self.database, self.options = database, options
        self.summary = SummaryBar(self.database.name, options.remark)
        self.threads = ThreadPanel(self.database, options.thread_id)
        self.banner = Banner(can_write=self._is_offered("r"), can_try=self._is_offered("T"))
        self.timeline = TimelinePanel(self.database)
        self.inspector = Inspector()
        self.key_bar = KeyBar()
        self._loader = Loader(self)
        self.stop_run: Callable[[], None] | None = None
        """Set while a run is going on."""
        self._open_commands = 0
        self._feature_states: dict[type[Any], Any] = {}
        self._watcher = Watcher(database, feed, self)
        self._disconnection: str | None = None
        self._has_told_notice = False

    @property
    def reveals_secrets(self) -> bool:
        return self.banner.reveals_secrets

    @reveals_secrets.setter
    def reveals_secrets(self, reveals: bool) -> None:
        self.banner.reveals_secrets = reveals
        self.banner.refresh()

    @property
    def awaits_dialog(self) -> bool:
        """Whether a command is on its way to its first dialog, or to the next. One that has begun a run is not."""
        return self._open_commands > bool(self.stop_run) and self.app.screen is self

    @property
    def pane(self) -> str:
        holders = self.focused.ancestors if self.focused else ()
        return "inspector" if self.inspector in holders else "timeline" if self.timeline in holders else "threads"

    @property
    def selection(self) -> Selection:
        """The selected step. A key that needs one is refused until there is one."""
        steps = self.timeline.list
        if self.timeline.is_loading:
            raise _StillReading
        if steps.history is None or steps.step is None:
            raise NotFound("No thread is selected.")
        return Selection(steps.history, steps.step, self.inspector.marked, self.reveals_secrets)

    def compose(self) -> ComposeResult:
        yield self.summary
        with Horizontal(id="panes"):
            yield self.threads
            with Vertical(id="thread"):
                yield self.banner
                yield self.timeline
                yield self.inspector
        yield self.key_bar

    def on_mount(self) -> None:
        self._watcher.start()
        self.set_interval(_AGE_SECONDS, self.threads.list.redraw)
        if self.options.greeting:
            self.notify(self.options.greeting, title="The demo's threads", timeout=_GREETING_SECONDS, markup=False)
        if self.options.thread_id is None:
            self.enter("threads")
        else:
            self.go(Location(self.options.thread_id))
        if listing := self._watcher.first_page():
            self.summary.show(listing)
            self.threads.show(listing.threads, listing.total)

    def on_screen_resume(self, event: ScreenResume) -> None:
        if not self.stack_updates:  # the first time, every widget has only just been styled
            event.refresh_styles = False

    def on_unmount(self) -> None:
        self._watcher.stop()

    def go(self, destination: Location) -> None:
        history = self.timeline.list.history
        if history and not history.has_root and destination[:2] == (history.thread_id, ""):
            self.enter("threads")  # this thread has no root namespace to go to
            return
        if destination.thread_id != self.threads.list.thread_id:
            self.threads.select(destination.thread_id)
        self.timeline.open(destination)
        self.enter("inspector" if destination.path or destination.task_id else "timeline")

    def enter(self, pane: str) -> None:
        # A narrow screen shows one side at a time, and a hidden pane cannot take the focus.
        self.set_class(pane == "threads", "-in-threads")
        if pane != "inspector":
            self.zoom(False)
        panes = {"threads": self.threads.list, "timeline": self.timeline.list, "inspector": self.inspector.lines}
        self.set_focus(panes[pane])

    def zoom(self, is_zoomed: bool) -> None:
        self.set_class(is_zoomed, "-zoomed")
        self.inspector.set_zoomed(is_zoomed)

    async def ask(self, dialog: Screen[T | None]) -> T | None:
        """Shows a dialog, and waits until it is closed."""
        return await self.app.push_screen_wait(dialog)

    def look_up(self, work: Callable[[], T], show: Callable[[T], object]) -> None:
        """Does a key's short work off the screen's thread. If it is refused, the user is told why."""

        def attempt() -> T | Refusal:
            try:
                return work()
            except Refusal as refusal:
                return refusal

        self._loader.run(attempt, lambda result: self._refuse(result) if isinstance(result, Refusal) else show(result))

    def remembered(self, kind: type[T]) -> T:
        """The screen's one instance of a class in which a feature keeps something between key presses."""
        if kind not in self._feature_states:
            self._feature_states[kind] = kind()
        state: T = self._feature_states[kind]
        return state

    def require_no_run(self) -> None:
        if self.stop_run:
            raise ThreadBusy("A run is going on. Wait for it, or press x to stop it.")

    def tell(self, message: str, *, is_refusal: bool = False) -> None:
        self.notify(visible(message, multiline=True), severity="warning" if is_refusal else "information", markup=False)

    def action_next_pane(self, by: int) -> None:
        panes = list(keys.KEY_BAR)
        self.enter(panes[(panes.index(self.pane) + by) % len(panes)])

    def action_view(self, name: str) -> None:
        self.inspector.switch(name)
        if self.pane == "threads" and self.has_class("-narrow"):
            self.enter("timeline")

    def action_command(self, key: str) -> None:
        if keys.KEYS[key].writes and not self.options.can_write:
            self.tell("The explorer was opened with --read-only.", is_refusal=True)
            return
        try:
            if keys.KEYS[key].writes and key not in _NEED_NO_RUN:
                self.database.check_can_run()  # before a dialog has been filled in for nothing
        except Refusal as refusal:
            self._refuse(refusal)
        else:
            self.perform(keys.KEYS[key].command)

    def perform(self, command: str) -> None:
        feature, _, name = command.partition(".")
        function = getattr(importlib.import_module(f"explorer.tui.features.{feature}.commands"), name)
        try:
            result = function(self)
        except Refusal as refusal:
            self._refuse(refusal)
        else:
            if inspect.isawaitable(result):
                self._open_commands += 1
                self.run_worker(self._finish_command(result, lambda: function(self)), group="dialogs")

    async def _finish_command(self, command: Awaitable[None], again: Callable[[], Awaitable[None]]) -> None:
        try:
            try:
                await command
            except _StillReading:  # a refusal would turn what is typed for its dialog into commands
                await self._until_read()
                await again()
        except Refusal as refusal:
            self._refuse(refusal)
        finally:
            self._open_commands -= 1

    async def _until_read(self) -> None:
        for _ in range(int(_READING_SECONDS / _POLL_SECONDS)):
            if not (self.timeline.is_loading and self.app.screen is self):
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _refuse(self, refusal: Refusal) -> None:
        text = refusal.worded(ON_SCREEN)
        if len(text) > _TOAST_LENGTH:  # it has a remedy to read or copy, and must not fade
            self.post_message(Failed(text))
        else:
            self.tell(text, is_refusal=True)

    def _is_offered(self, key: str) -> bool:
        """Whether a hint may name the key. One that the store would refuse still says why when it is pressed."""
        if key == "z":
            return self.database.can_measure
        is_supported = self.database.can_try if key == "T" else self.database.can_run
        return not keys.KEYS[key].writes or (self.options.can_write and is_supported)

    @on(DescendantFocus)
    def _show_hints(self) -> None:
        shown = (keys.KEYS[key] for key in ("q?" if self.has_class("-empty") else keys.KEY_BAR[self.pane]))
        hints = [(key.key, key.label) for key in shown if self._is_offered(key.key)]
        self.key_bar.show([("/", "filter") if self.pane == "threads" and hint[0] == "/" else hint for hint in hints])

    async def on_listed(self, message: Listed) -> None:
        listing, self._disconnection = message.listing, None
        self.summary.show(listing)
        if listing.notice and not self._has_told_notice:  # a busy server falls behind at every run
            self._has_told_notice = True
            self.notify(visible(listing.notice), severity="warning", timeout=_GREETING_SECONDS, markup=False)
        self.threads.show(listing.threads, listing.total)
        requested = self.timeline.requested
        if requested and (listing.changed is None or requested.thread_id in listing.changed):
            self.timeline.reload()
        if self.has_class("-empty") != (listing.total == 0):
            self.toggle_class("-empty")
            await self.query("#welcome").remove()
            if listing.total == 0:
                await self.mount(Static(_WELCOME, id="welcome"), after=self.summary)
            else:
                self.enter("threads")
            self._show_hints()

    def on_disconnected(self, message: Disconnected) -> None:
        self.summary.set_state(Text("✗ offline, retrying", "red"))
        if message.reason != self._disconnection:
            self._disconnection = message.reason
            self.post_message(Failed(message.reason))

    def on_thread_list_selected(self, message: ThreadList.Selected) -> None:
        requested = self.timeline.requested
        if message.thread_id != (requested and requested.thread_id):
            self.timeline.open(None if message.thread_id is None else Location(message.thread_id))

    def on_step_list_selected(self, message: StepList.Selected) -> None:
        self.banner.show(self.timeline.list.history)
        if not self.timeline.is_loading:
            marked, history = self.inspector.marked, self.timeline.list.history
            if marked and history and is_in(history, marked) and self.timeline.list.marked_id is None:
                self.timeline.toggle_mark(marked)  # back in the thread that has the mark
            self.inspector.show(self.selection if self.timeline.list.step else None, message.destination)
        if message.by_user and not self.stop_run:
            self.inspector.leave_log()

    @on(LineList.Chosen)
    def _go_in(self) -> None:
        self.perform("navigation.go_in")
