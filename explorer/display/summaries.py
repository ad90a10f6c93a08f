"""Step summaries and subagents, in colour."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from explorer.analysis.summaries.phrases import Summary, joiner
from explorer.display.cells import COLOURS, SYMBOLS
from explorer.display.text import safe_text

if TYPE_CHECKING:
    from explorer.analysis.subagents import Subagent

_STYLES = {"user": "bold", "request": "dim", "call": "cyan", "error": "red", "hand-off": "magenta", "note": "dim"}
_SYMBOLS = SYMBOLS | {"handed off": "→", "ended early": "–"}
_COLOURS = COLOURS | {"handed off": "magenta", "ended early": "magenta"}
_SHORTEST_CALL = 24


def summary_text(summary: Summary, width: int | None = None) -> Text:
    """Within `width`, a call's arguments give way to its result."""
    line = Text()
    for number, phrase in enumerate(summary):
        # The keys are the news only where nothing else is.
        part = safe_text(phrase.text, "dim" if number and phrase.kind == "keys" else _STYLES.get(phrase.kind, ""))
        outcome = next((after for after in summary[number + 1 : number + 2] if after.kind in ("result", "error")), None)
        if width and outcome and phrase.text.endswith(")"):
            room = max(width - line.cell_len - min(len(outcome.text), width // 3) - 3, _SHORTEST_CALL)
            if part.cell_len > room:
                part.truncate(room - 1, overflow="ellipsis")
                part.append(")", _STYLES["call"])
        line.append(joiner(phrase) if number else "", "dim").append(part)
    return line


def subagent_mark(subagent: "Subagent") -> Text:
    return Text.assemble((_SYMBOLS[subagent.status], _COLOURS[subagent.status]))


def subagent_outcome(subagent: "Subagent") -> Text:
    return safe_text(subagent.outcome, _COLOURS[subagent.status])


def subagent_line(subagent: "Subagent", width: int | None = None) -> Text:
    """`✓ researcher: Find the figures for Spain  done`. Within `width`, the outcome is never what gets cut."""
    assignment = safe_text(f": {subagent.assignment}" if subagent.assignment else "")
    line = Text.assemble(subagent_mark(subagent), " ", safe_text(subagent.name, "bold"), assignment)
    outcome = subagent_outcome(subagent)
    if width:
        line.truncate(max(width - outcome.cell_len - 2, _SHORTEST_CALL), overflow="ellipsis")
    return Text.assemble(line, "  ", outcome)


def breadcrumb_text(thread_id: str, path: "Sequence[Subagent]", width: int) -> Text:
    """Only the innermost subagent has its assignment and its outcome."""
    if not path:
        return safe_text(thread_id)
    outer = safe_text(" › ".join((thread_id, *(subagent.name for subagent in path[:-1]), "")))
    label, outcome = safe_text(path[-1].label), safe_text(f" ({path[-1].outcome})")
    label.truncate(max(width - outer.cell_len - outcome.cell_len, _SHORTEST_CALL), overflow="ellipsis")
    return outer + label + outcome
