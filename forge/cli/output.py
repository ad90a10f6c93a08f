"""What the command tells the user while a run goes on and when it ends."""

import shlex
import sys
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

import click
from langgraph.types import StateSnapshot

from forge import checkpoint, sample
from forge.checkpoint import Saver
from forge.markdown import counted
from forge.nodes.approval import HOW_TO_ANSWER
from forge.repo.patch import make_patch
from forge.repo.repository import Repository
from forge.run import get_state, resume
from forge.state import ForgeState

LAST_OUTPUT_LINES = 20


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    REFUSED = 2
    WAITING = 3


def say(text: str) -> None:
    """Shows control characters visibly: one from a model could otherwise hide a line that is up for approval."""
    shown = (char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text.replace("\r\n", "\n"))
    click.echo("".join(shown), err=True)


def show_progress(node: str, update: ForgeState) -> None:
    if node == "intake":
        headline = f"Found {counted(len(update['relevant_files']), 'file')} to consider."
    else:
        headline = update["messages"][-1].text.partition("\n")[0].replace("**", "")
    say(f"  {node:<8} {headline}")


def show_patch(head: StateSnapshot) -> None:
    edits = head.values.get("edits")
    if edits:
        # As bytes, so that neither the locale nor click changes a line.
        click.echo(make_patch(Repository(head.values["repo_path"]), edits).encode(), nl=False)


def command_line(command: str, thread: str, db: Path) -> str:
    return shlex.join(["forge", command, thread, *([] if db == Path(checkpoint.DEFAULT_PATH) else ["--db", str(db)])])


def conclude(thread: str, saver: Saver, db: Path, model: str | None = None) -> NoReturn:
    while (head := get_state(thread, saver)).interrupts:
        say(head.interrupts[0].value["patch"])
        question = head.interrupts[0].value["question"].removesuffix(HOW_TO_ANSWER)
        if not sys.stdin.isatty():
            say(question)
            say(f"Waiting for approval: {command_line('resume', thread, db)} --approve (or --reject)")
            sys.exit(Exit.WAITING)
        approved = click.confirm(question, err=True)
        resume(thread, saver, approved=approved, model=model, on_update=show_progress)

    if head.values["status"] == "passed":
        show_patch(head)
        sys.exit(Exit.PASSED)
    if head.values["status"] == "rejected":
        say("The edits were rejected.")
    else:
        if result := head.values.get("test_result"):
            say("\n".join(result.output.splitlines()[-LAST_OUTPUT_LINES:]))
            if not result.found_tests:
                say("Name the command that runs this repository's tests with --test-command.")
            if not all(map(sample.is_scripted, head.values["edits"])):
                say("If the tests need the network or your home folder, see --allow-network and --allow-read.")
        say(f"Forge gave up. To see its edits: {command_line('patch', thread, db)}")
    sys.exit(Exit.FAILED)
