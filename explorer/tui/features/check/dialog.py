"""The verdicts, grouped by reason. Enter goes to a thread."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from explorer.api.actions import Settings
from explorer.api.check import Group, Verdict, by_reason, mend_statuses
from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database, without_passwords
from explorer.api.history import Location
from explorer.api.plan import GraphNeeded
from explorer.display.check import fork_command, heading, mend_title, place, reasons, tally
from explorer.display.outline import Node, paged, wrapped
from explorer.display.text import safe_text
from explorer.display.thread_rows import titled
from explorer.tui.background import Loader
from explorer.tui.clipboard import copy_text
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.widgets.outline import Outline

_OPEN = 5  # threads of a group that show at once


class _Section(NamedTuple):
    group: Group
    mend_title: str
    command: str


class CheckDialog(Dialog[Location | GraphNeeded]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("H", "toggle_history"), Binding("y", "copy")]

    def __init__(self, database: Database, chosen: ThreadFilter, settings: Settings) -> None:
        super().__init__("Check")
        self.add_class("tall")
        self.outline = Outline()
        self._database, self._chosen, self._settings = database, chosen, settings
        self._history = False
        self._sections: list[_Section] = []
        self._loader = Loader(self)

    def body(self) -> ComposeResult:
        yield self.outline

    def on_mount(self) -> None:
        self._start()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_line_list_chosen(self) -> None:
        if self.outline.node and isinstance(destination := self.outline.node.value, Location):
            self.finish(destination)
        else:
            self.outline.action_toggle_row()

    def action_toggle_history(self) -> None:
        self._history = not self._history
        self._start()

    def action_copy(self) -> None:
        if (row := self.outline.row) and (command := self._sections[int(str(row.address[0]))].command):
            copy_text(self.app, command)

    def _start(self) -> None:
        self.box.border_title = safe_text(titled("Check with history" if self._history else "Check", self._chosen))
        self.box.border_subtitle = ""
        self.key_bar.show([("esc", "cancel")])
        self._sections, self.outline.toggled, self.outline.empty_text = [], {}, "Loading the graph…"
        self.outline.show_rows([], 0)
        self._loader.run(self._check, self._show)

    def _check(self) -> tuple[str, list[_Section]] | GraphNeeded:
        try:
            verdicts = self._database.check_with(
                self._settings, self._chosen, history=self._history, progress=self._progress
            )
        except GraphNeeded as needed:
            return needed
        return tally(verdicts), [self._section(group) for group in by_reason(verdicts)]

    def _section(self, group: Group) -> _Section:
        if not group[0].mends:
            return _Section(group, "", "")
        statuses, python = mend_statuses(self._database, group), self._settings.python
        location = without_passwords(str(self._database.store.location))
        command = fork_command(location, group, statuses, ["--python", python] if python else [])
        return _Section(group, mend_title(group, statuses), command)

    def _progress(self, done: int, total: int) -> None:
        self._loader.check()
        if done and (text := f"Checking… {done / total:.0%}") != self.outline.empty_text:
            self.outline.empty_text = text
            self.call_later(self.outline.refresh)

    def _show(self, result: tuple[str, list[_Section]] | GraphNeeded) -> None:
        if isinstance(result, GraphNeeded):
            self.finish(result)
        else:
            summary, self._sections = result
            self.box.border_subtitle = self.outline.empty_text = summary
            copy = [("y", "copy the command")] if any(section.command for section in self._sections) else []
            history = ("H", "heads only" if self._history else "with history")
            self.key_bar.show([("enter", "go to a thread"), *copy, history, ("esc", "close")])
            self._draw()
            rows = enumerate(self.outline.rows)
            self.outline.move_to(next((n for n, row in rows if isinstance(row.node.value, Location)), 0))

    def _draw(self) -> None:
        self.outline.show_nodes([_section_node(number, section) for number, section in enumerate(self._sections)])


def _section_node(number: int, section: _Section) -> Node:
    group = section.group

    def children(width: int) -> Sequence[Node]:
        lines = [line for text in reasons(group[0], ON_SCREEN) for line in wrapped(text, width)]
        if section.command:
            lines += wrapped(f"{section.mend_title} {section.command}", width, "dim")
        threads = [Node(("line", n), line.label) for n, line in enumerate(lines)] + [*map(_thread_node, group[:_OPEN])]
        if rest := group[_OPEN:]:
            more = Text(f"{len(rest):,} more", "dim")
            threads.append(Node("more", more, lambda _: paged(range(len(rest)), lambda n: _thread_node(rest[n]))))
        return threads

    return Node(number, heading(group), children, is_open=group[0].verdict != "fits")


def _thread_node(verdict: Verdict) -> Node:
    destination = Location(verdict.thread_id, verdict.ns, verdict.checkpoint_id)
    return Node(verdict.thread_id, lambda: Text("→ ", "blue") + place(verdict), value=destination)
