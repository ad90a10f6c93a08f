"""Blame and search: lists that fill while they are being read, and whose lines lead to a place."""

import time
from collections.abc import Iterable, Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from explorer.analysis.blame import Change, blame
from explorer.analysis.search import Hit, Unread, describe_unread, search, threads_to_search
from explorer.display import cells
from explorer.display.differences import authors_text, change_text, guess_text
from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.storage.store import Store
from explorer.tui.background import Lane
from explorer.tui.place import Destination, Focus
from explorer.tui.screens.dialogs import ChoiceDialog
from explorer.tui.widgets.line_list import fit
from explorer.values.model import ABSENT
from explorer.values.paths import Path, format_path
from explorer.values.preview import counted

_BATCH_SECONDS = 0.05
_MOST_HITS = 10_000


def _batches(nodes: Iterable[Node | None]) -> Iterator[list[Node]]:
    """Gathers nodes for a moment at a time. None is a heartbeat, so that a slow search still reports and can stop."""
    batch: list[Node] = []
    due = 0.0
    for node in nodes:
        batch += [node] if node else []
        if time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _BATCH_SECONDS
    yield batch


class BlameDialog(ChoiceDialog):
    HINTS = (("enter", "go to that step"), ("esc", "close"))

    def __init__(self, focus: Focus, path: Path) -> None:
        super().__init__(f"Who wrote {format_path(path)}")
        self._focus, self._path = focus, path
        self._lane = Lane(self)
        self._guess = ""

    def on_mount(self) -> None:
        self.box.border_subtitle = "reading…"
        changes = blame(self._focus.place.reader, self._focus.step, self._path, self._lane.check)
        self._lane.stream(lambda: _batches(map(self._node, changes)), self.outline.add_leaves, self._done)

    def _done(self) -> None:
        self.box.border_subtitle = f"{counted(self.outline.count, 'change')} on this branch, newest first"
        if self._guess:
            self.box.mount(Static(Text(self._guess, "dim italic")), after=self.outline)

    def _node(self, change: Change) -> Node:
        place, checkpoint_id = self._focus.place, change.step.checkpoint_id
        # Only the words are kept, and not the value: there may be thousands of versions of a large one.
        number, nodes, value = change.step.step, authors_text(change), change_text(change)
        self._guess, width = self._guess or guess_text(change), max(22, len(nodes) if change.other_branch else 0)

        def label() -> Text:
            step = fit(Text(f"step {cells.step_number(number)}", "dim"), 11)
            return Text.assemble(step, fit(safe_text(nodes, "bold"), width), " ", value)

        path = change.path[:-1] if change.value is ABSENT else change.path
        return Node(checkpoint_id, label, value=Destination(place.thread_id, place.ns, checkpoint_id, path))


class SearchDialog(ChoiceDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next")]
    HINTS = (("enter", "search, then go to a hit"), ("tab", "text or hits"), ("esc", "stop, then close"))

    def __init__(self, store: Store, thread_id: str | None, text: str) -> None:
        super().__init__("Search every thread" if thread_id is None else f"Search {thread_id}")
        self._store, self._scope = store, thread_id
        self.input = Input(text, placeholder="Text in values, errors and questions", compact=True)
        self._lane = Lane(self)
        self._progress = ""
        self._unread: list[Unread] = []
        self._caveat = Static()
        self._caveat.display = False

    def body(self) -> ComposeResult:
        yield self.input
        yield self._caveat
        yield self.outline

    def on_input_submitted(self, message: Input.Submitted) -> None:
        if message.value:
            self.outline.empty_text = "Searching…"
            self.outline.show_rows([], 0)
            self.outline.focus()
            self._caveat.display = False
            self._unread = []
            unread = self._unread  # a search that is replaced must not add to the next one's list
            self._lane.stream(lambda: _batches(self._hits(message.value, unread)), self._add, lambda: self._report(""))

    def action_close(self) -> None:
        if self._lane.is_busy:
            self._lane.cancel()
            self._report(f", stopped at {self._progress}")
        else:
            self.finish(None)

    def _hits(self, text: str, unread: list[Unread]) -> Iterator[Node | None]:
        found = 0
        for event in search(self._store, threads_to_search(self._store, self._scope), text):
            if isinstance(event, Hit):
                yield self._node(event, text)
                if (found := found + 1) == _MOST_HITS:
                    return
            elif isinstance(event, Unread):
                unread.append(event)
            else:
                self._progress = f"{event:.0%}"
                yield None

    def _add(self, nodes: list[Node]) -> None:
        self.outline.add_leaves(nodes)
        self.box.border_subtitle = f"{counted(self.outline.count, 'hit')}, {self._progress} searched"

    def _report(self, ending: str) -> None:
        count = self.outline.count
        self.box.border_subtitle = ("the first " if count == _MOST_HITS else "") + counted(count, "hit") + ending
        self._caveat.update(safe_text(describe_unread(self._unread), "yellow"))
        self._caveat.display = bool(self._unread)
        if not count:
            verdict = "No hit in what could be read." if self._unread else "Nothing found."
            self.outline.empty_text = "Stopped before any hit." if ending else verdict
            self.input.focus()

    def _node(self, hit: Hit, text: str) -> Node:
        def label() -> Text:
            excerpt = safe_text(hit.excerpt)
            excerpt.highlight_words([text], "bold reverse yellow", case_sensitive=False)
            width = self.outline.line_width
            thread = fit(safe_text(hit.thread_id), width // 5) + " " if self._scope is None else ""
            step = fit(Text(f"{'↳' if hit.ns else ''}{cells.step_number(hit.step)} ", "dim"), 6, right=True)
            return Text.assemble(thread, step, fit(safe_text(format_path(hit.path), "blue"), width // 4), " ", excerpt)

        return Node(id(hit), label, value=Destination(hit.thread_id, hit.ns, hit.checkpoint_id, hit.path, hit.task_id))
