"""The commands: arguments in, tables or JSON out."""

import atexit
import gc
import importlib
import io
import os
import sys
from functools import cache
from typing import Any

import click

from explorer.cli.help import epilog, write_group
from explorer.errors import Refusal

# Each command is imported only when it is called, since start-up is most of a small file's time.
GROUPS = {
    "Find a thread": {
        "open": "screen:open_screen",
        "demo": "screen:demo",
        "threads": "threads:threads",
        "search": "investigate:search",
    },
    "Understand what happened": {
        "history": "browse:history",
        "show": "browse:show",
        "doctor": "doctor:doctor",
        "blame": "investigate:blame",
        "diff": "investigate:diff",
        "stats": "stats:stats",
        "report": "stats:report",
        "store": "store:store",
    },
    "Try a fix": {
        "try": "trying:try_step",
    },
    "Mend the thread": {
        "resume": "actions:resume",
        "send": "actions:send",
        "fork": "actions:fork",
        "replay": "actions:replay",
        "restore": "actions:restore",
    },
    "Keep it fixed": {
        "capture": "capture:capture",
        "check": "check:check",
    },
    "Tidy up": {
        "size": "size:size",
        "prune": "housekeeping:prune",
        "delete": "delete:delete",
        "export": "housekeeping:export",
    },
    "Work with a coding assistant": {
        "mcp": "assistants:mcp",
        "skill": "assistants:skill",
    },
}
COMMANDS = {name: place for group in GROUPS.values() for name, place in group.items()}
_ONLY_READ = ("threads", "history", "show", "diff", "blame", "search", "doctor", "stats", "report", "store", "size")


@cache
def _load(name: str) -> click.Command:
    from explorer.cli.short_ids import with_short_ids

    module, _, attribute = COMMANDS[name].partition(":")
    command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    command.callback = command.callback and with_short_ids(command.callback)
    command.epilog = epilog(name, command)
    return command


def _refuse_misspelled_command(word: str, ctx: click.Context) -> None:
    if word.isalpha() and not os.path.lexists(word):
        import difflib

        for command in difflib.get_close_matches(word, COMMANDS, n=1):
            ctx.fail(f"There is no command or file {word!r}. Did you mean {command!r}?")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for an encoding that lacks a character
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            write_group(formatter, title, {name: _load(name) for name in names})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*COMMANDS, "--help", "-h", "--version"):
            _refuse_misspelled_command(args[0], ctx)
            args = ["open", *args]
        return super().parse_args(ctx, args or ["open"])

    def invoke(self, ctx: click.Context) -> object:
        # Rows and values are many and hold no cycles, so frequent collections would only cost time.
        gc.set_threshold(100_000)
        from explorer.api.database import without_passwords  # only now, since imports set off collections too

        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # at exit, a closed pipe could no longer be caught
            return result
        except BrokenPipeError:
            if ctx.invoked_subcommand not in _ONLY_READ:
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # `| head` has all that it wants
            ctx.exit(0)
        except click.UsageError as error:
            if (message := without_passwords(error.format_message())) != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise
        except Refusal as refusal:
            from explorer.cli.remedies import OPTIONS
            from explorer.display.text import visible

            print(visible(without_passwords(refusal.worded(OPTIONS)), multiline=True), file=sys.stderr)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="forge-explorer")
def main() -> None:
    """A debugger for LangGraph agents.

    `forge-explorer DB` opens the screen. DB is a SQLite file, a postgresql:// or mongodb:// URL, an Agent Server's
    http(s):// URL, or the folder of a `langgraph dev` project. Without DB, it finds the threads of the current
    folder.

    `forge-explorer COMMAND --help` has examples.
    """
    command = click.get_current_context().invoked_subcommand
    if command in _ONLY_READ:
        atexit.register(gc.freeze)  # the last collection would take a tenth of a small file's time
    if command in ("open", "demo") and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(errors="replace")  # the screen is drawn there, and an escape would not fit its cell
