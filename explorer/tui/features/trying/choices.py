"""The rehearsal of a try, whose keys change how it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from rich.table import Column, Table
from rich.text import Text

from explorer.api.trying import MODELS, TOOLS, ModelMode, ToolMode, Try
from explorer.display.actions import Section
from explorer.display.text import safe_text
from explorer.tui.dialogs.proposal import Proposal
from explorer.tui.widgets.key_bar import Hint

T = TypeVar("T")

_STEPS, _REPEATS = (1, 2, 3, 5, 10, 25), (1, 3, 5, 10)


@dataclass
class LastModes:
    """The next try starts with these."""

    model: ModelMode = "live"
    tools: ToolMode = "live"


def following(options: Sequence[T], current: T) -> T:
    return options[(options.index(current) + 1) % len(options)] if current in options else options[0]


def changed(request: Try, key: str) -> Try:
    match key:
        case "m":
            return replace(request, model=following(MODELS, request.model))
        case "t":
            return replace(request, tools=following(TOOLS, request.tools))
        case "s":
            return replace(request, steps=following(_STEPS, request.steps))
        case "r":
            return replace(request, repeat=following(_REPEATS, request.repeat))
    return request


def proposal(title: str, sections: Sequence[Section], more: Sequence[Hint] = ()) -> Proposal:
    table = Table.grid(Column(width=11, style="dim"), Column(overflow="fold"))
    for label, lines in sections:
        table.add_row(label, Text("\n").join(lines))
    # A narrow screen drops the last hints.
    choices = [("enter", "try it"), ("m", "model"), ("t", "tools"), *more[:1], ("s", "steps"), ("r", "repeat")]
    choices += more[1:]
    return Proposal(safe_text(title).plain, table, choices)
