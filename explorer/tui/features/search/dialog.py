"""A search field and its hits. The list fills while the threads are read."""

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from explorer.api.database import Database
from explorer.api.history import Location
from explorer.api.search import Hit, Search
from explorer.api.values import format_path
from explorer.display import cells
from explorer.display.outline import Node
from explorer.display.text import counted, safe_text
from explorer.tui.background import Loader, batches
from explorer.tui.dialogs.basic import ChoiceDialog
from explorer.tui.widgets.line_list import fit

_MOST_HITS = 10_000


class SearchDialog(ChoiceDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next")]
    HINTS = (("enter", "search, then go to a hit"), ("tab", "text or hits"), ("esc", "stop, then close"))

    def __init__(self, database: Database, thread_id: str | None, text: str, *, metadata: bool = False) -> None:
        title = "Search every thread" if thread_id is None else f"Search {thread_id}"
        super().__init__(f"{title}'s metadata" if metadata else title)
        self._database, self._scope, self._metadata = database, thread_id, metadata
        hint = "Text in keys and values" if metadata else "Text in values, errors and questions"
        self.input = Input(text, placeholder=hint, compact=True)
        self._loader = Loader(self)
        self._progress = ""
        self._search: Search | None = None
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
            self._search = None
            self._loader.stream(lambda: batches(self._hits(message.value)), self._add, lambda: self._report(""))

    def action_close(self) -> None:
        if self._loader.is_busy:
            self._loader.cancel()
            self._report(f", stopped at {self._progress}")
        else:
            self.finish(None)

    def _hits(self, text: str) -> Iterator[Node | None]:
        found = 0
        self._search = search = self._database.search(text, self._scope, metadata=self._metadata)
        for event in search.with_progress():
            if isinstance(event, Hit):
                yield self._node(event, text)
                if (found := found + 1) == _MOST_HITS:
                    return
            else:
                self._progress = f"{event:.0%}"
                yield None

    def _add(self, nodes: list[Node]) -> None:
        self.outline.add_leaves(nodes)
        self.box.border_subtitle = f"{counted(self.outline.count, 'hit')}, {self._progress} searched"

    def _report(self, ending: str) -> None:
        count = self.outline.count
        self.box.border_subtitle = ("the first " if count == _MOST_HITS else "") + counted(count, "hit") + ending
        caveat = self._search.caveat if self._search else ""
        self._caveat.update(safe_text(caveat, "yellow"))
        self._caveat.display = bool(caveat)
        if not count:
            verdict = "No hit in what could be read." if caveat else "Nothing found."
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

        return Node(id(hit), label, value=Location(hit.thread_id, hit.ns, hit.checkpoint_id, hit.path, hit.task_id))
