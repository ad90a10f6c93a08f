"""Which database the screen opens when none is named."""

import sys

import click

from explorer.api.finding import find
from explorer.display.text import visible
from explorer.errors import BadInput, NotFound


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def chosen_location() -> str:
    found = find()
    if not found:
        raise NotFound(
            "This folder has no .langgraph_api of `langgraph dev`, and no checkpoint file. Name one:"
            " `forge-explorer DB`. `forge-explorer demo` makes one, and `forge-explorer --help` lists the commands."
        )
    if len(found) == 1:
        return found[0]
    if not _has_terminal():
        raise BadInput(f"This folder has threads in several places. Name one: {', '.join(found)}.")
    for number, location in enumerate(found, 1):
        click.echo(f"{number:>3}  {visible(location)}")
    chosen: int = click.prompt("Open which", type=click.IntRange(1, len(found)), default=1)
    return found[chosen - 1]
