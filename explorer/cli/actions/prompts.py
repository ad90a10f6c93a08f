"""Asking before a write, and stopping one with Ctrl-C."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO, Any

import click
from rich.console import Console
from rich.text import Text

from explorer import system
from explorer.api.actions import Settings
from explorer.api.plan import ChoicesNeeded, typed_value
from explorer.api.values import looks_secret
from explorer.cli.output import console, print_json
from explorer.display.text import visible
from explorer.errors import BadInput, Cancelled

_STOPPING = "Stopping at the next checkpoint. Ctrl-C again kills the run."


def lasting_console(*, stderr: bool) -> Console:
    """One that falls silent when its reader has gone, as `head` does, so that a run is not cut short."""
    out = console(stderr=stderr)
    out.on_broken_pipe = lambda: _silence(out.file)  # type: ignore[method-assign]
    return out


def print_outcome_json(document: object) -> None:
    try:
        print_json(document)
        sys.stdout.flush()
    except BrokenPipeError:  # the exit status must still tell how the run ended
        _silence(sys.stdout)


def _silence(stream: IO[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _can_ask() -> bool:
    return sys.stdin.isatty()


@dataclass(frozen=True)
class Prompter:
    """Shows what will be done and asks, as far as `--yes`, `--dry-run` and `--json` want."""

    yes: bool
    dry_run: bool
    as_json: bool

    def show(self, lines: Sequence[Text]) -> None:
        """What will be done. It is the command's output only when nothing else follows."""
        if not (self.as_json and (self.yes or self.dry_run)):
            out = lasting_console(stderr=not self.dry_run)
            for line in lines:
                out.print(line, soft_wrap=True)

    def choose(self, needed: ChoicesNeeded, settings: Settings) -> Settings:
        """The settings with what the user decides now. Refuses where nobody can be asked."""
        if self.yes or self.dry_run or not _can_ask():
            raise needed
        for key in needed.secrets:
            question = f"The last run was given its own {visible(key)}. Type it again, or null to run without"
            text = click.prompt(question, hide_input=True, err=True)
            settings = replace(settings, config={**settings.config, key: None if text == "null" else text})
        choices = dict(settings.config_choices)
        for conflict in needed.conflicts:
            question = f"{visible(str(conflict))}. Which counts?"
            choices[conflict.key] = click.prompt(question, type=click.Choice(["thread", "code"]), err=True)
        if not needed.fields:
            return replace(settings, config_choices=choices)
        click.echo("The graph takes a context, which LangGraph does not store. Enter keeps a default.", err=True)
        context = dict(settings.context) if isinstance(settings.context, dict) else {}
        for field in needed.fields:
            options: Any = {"hide_input": looks_secret(field.name), "show_default": False, "err": True}
            if text := click.prompt(f"  {visible(str(field))}", None if field.required else "", **options):
                context[field.name] = typed_value(text)
        return replace(settings, config_choices=choices, context=context)

    def confirm(self, stop_before: Sequence[str] = ()) -> Sequence[str]:
        """Refuses unless the user agrees. Returns the nodes that they chose to stop before."""
        if self.yes:
            return ()
        if not _can_ask():
            raise BadInput("Nothing was written: there is no terminal to ask in. Add --yes to go on.")
        offer = f" (s stops before {visible(', '.join(stop_before))})" if stop_before else ""
        choices = click.Choice(["y", "yes", "n", "no", *(["s"] if stop_before else [])], case_sensitive=False)
        question = f"Go on?{offer} [y/{'s/' if stop_before else ''}N]"
        answer = click.prompt(question, "n", type=choices, show_choices=False, show_default=False, err=True)
        if answer.startswith("n"):
            raise Cancelled("Nothing was written.")
        return stop_before if answer == "s" else ()


@contextmanager
def cancelling(cancel: Callable[[], None], saying: str = _STOPPING) -> Iterator[None]:
    def on_interrupt(*_: object) -> None:
        with suppress(BrokenPipeError):
            click.echo(f"\n{saying}", err=True)
        cancel()

    def on_termination(number: int, _: object) -> None:
        sys.exit(128 + number)  # unwinds, so that the session ends all that the run has started

    handlers: dict[int, Any] = {signal.SIGINT: on_interrupt, **dict.fromkeys(system.ENDING_SIGNALS, on_termination)}
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
