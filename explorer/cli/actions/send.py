"""The command that gives a thread new input."""

from typing import Any

import click

from explorer.api.actions import SendInput, Settings
from explorer.api.talking import typed_input
from explorer.cli.actions.commands import step_option, until_option, writing_options
from explorer.cli.actions.performing import perform
from explorer.cli.actions.prompts import Prompter


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("text", required=False)
@click.option("--input", "given", metavar="JSON", help="The whole input, as the application passes it to `invoke`.")
@click.option("--create", is_flag=True, help="Start a new thread.")
@step_option
@until_option
@writing_options
def send(
    db: str, thread: str, text: str | None, given: str | None, settings: Settings, prompter: Prompter, **options: Any
) -> None:
    """Give a thread a user's message, or other input, and run it."""
    action = SendInput(thread, text, input=None if given is None else typed_input(given), **options)
    perform(db, action, settings, prompter)
