"""The findings of one thread, or of many. The list fills behind the screen."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from explorer.api.findings import Finding, ProgressCallback
from explorer.display.findings import code_text
from explorer.display.outline import Node, wrapped
from explorer.display.text import counted, safe_text
from explorer.tui.background import Loader
from explorer.tui.dialogs.basic import ChoiceDialog

MEND = "mend"
"""The key of the node with which the dialog closes when a repair is asked for."""

_OPEN = 20


class FindingsDialog(ChoiceDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("M", "mend")]
    CLOSES_ON_FAILURE = True

    def __init__(
        self, title: str, find: Callable[[ProgressCallback], list[Finding]], *, many: bool, can_write: bool
    ) -> None:
        super().__init__(title)
        self._find, self._many, self._can_write = find, many, can_write
        self._loader = Loader(self)
        self.findings: list[Finding] = []

    def on_mount(self) -> None:
        self.outline.empty_text = "Examining…"
        self._loader.run(lambda: self._find(self._progress), self._show)

    def _progress(self, done: int, total: int) -> None:
        self._loader.check()
        if total:
            self.call_later(setattr, self.box, "border_subtitle", f"{done:,} of {total:,} threads")

    def _show(self, findings: list[Finding]) -> None:
        self.findings = findings
        self.box.border_subtitle = counted(len(findings), "finding")
        self.outline.empty_text = "No findings."
        self.outline.show_nodes([self._node(number, finding) for number, finding in enumerate(findings)])
        hints = [("enter", "go to it")] * bool(findings) + [
            ("M", "mend all" if self._many else "mend")
        ] * self._can_mend
        self.key_bar.show([*hints, ("esc", "close")])

    @property
    def _can_mend(self) -> bool:
        return self._can_write and any(finding.repair for finding in self.findings)

    def action_mend(self) -> None:
        if self._can_mend:
            self.finish(Node(MEND, Text()))

    def _node(self, number: int, finding: Finding) -> Node:
        def title() -> Text:
            return Text.assemble(safe_text(f"{finding.thread_id}  " if self._many else "", "bold"), code_text(finding))

        def body(width: int) -> list[Node]:
            repair = wrapped(f"Repair: {finding.repair}", width, "green") if finding.repair else []
            lines = [*wrapped(finding.message, width), *repair]
            for position, line in enumerate(lines):
                line.key, line.value = position, finding
            return lines

        def label() -> Text:
            return title() + safe_text(f"  {finding.message}", "dim")

        return Node(number, label, body, number < _OPEN, finding, open_label=title)
