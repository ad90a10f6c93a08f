"""Asking before a write, and stopping one with Ctrl-C."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
from rich.text import Text

from explorer.cli.output import console
from explorer.errors import Refusal
from explorer.values.text import visible


@dataclass(frozen=True)
class Manner:
    yes: bool
    dry_run: bool
    as_json: bool

    def show(self, lines: Sequence[Text]) -> None:
        """What will be done. It is the command's output only when nothing else follows."""
        if not (self.as_json and (self.yes or self.dry_run)):
            out = console(stderr=not self.dry_run)
            for line in lines:
                out.print(line, soft_wrap=True)

    def confirm(self, stop_before: Sequence[str] = ()) -> Sequence[str]:
        """Refuses unless the user agrees. Returns the nodes that they chose to stop before."""
        if self.yes:
            return ()
        if not sys.stdin.isatty():
            raise Refusal("Nothing was written: there is no terminal to ask in. Add --yes to go on.")
        offer = f" (s stops before {visible(', '.join(stop_before))})" if stop_before else ""
        choices = click.Choice(["y", "yes", "n", "no", *(["s"] if stop_before else [])], case_sensitive=False)
        question = f"Go on?{offer} [y/{'s/' if stop_before else ''}N]"
        answer = click.prompt(question, "n", type=choices, show_choices=False, show_default=False, err=True)
        if answer.startswith("n"):
            raise Refusal("Nothing was written.")
        return stop_before if answer == "s" else ()


@contextmanager
def cancelling(cancel: Callable[[], None]) -> Iterator[None]:
    def on_interrupt(*_: object) -> None:
        click.echo("\nStopping at the next checkpoint. Ctrl-C again kills the run.", err=True)
        cancel()

    def on_termination(number: int, _: object) -> None:
        sys.exit(128 + number)  # unwinds, so that the session ends all that the run has started

    handlers: dict[int, Any] = {
        signal.SIGINT: on_interrupt,
        signal.SIGTERM: on_termination,
        signal.SIGHUP: on_termination,
    }
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
