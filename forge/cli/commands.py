"""Arguments in, calls to `forge.run` out."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

import click

from forge import checkpoint, sample
from forge.checkpoint import Saver
from forge.cli.output import Exit, command_line, conclude, say, show_patch, show_progress
from forge.errors import ForgeError, RefusedError
from forge.models import DEFAULT_MODEL
from forge.nodes.intake import DEFAULT_ATTEMPTS
from forge.requirements import require_posix
from forge.run import get_state, model_of, resume, run_forge, unused_thread_id
from forge.sandbox import DEFAULT_TIMEOUT

# With approval an attempt takes three steps, and all attempts must fit within the recursion limit.
MOST_ATTEMPTS = 10


def database_option(*, must_exist: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    path = click.Path(exists=must_exist, dir_okay=False, path_type=Path)
    return click.option("--db", type=path, default=checkpoint.DEFAULT_PATH, help="The checkpoint file.")


@click.group(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
def main() -> None:
    """A small coding agent. It prints a patch and never changes your repository.

    Exit status: 0 the tests pass, 1 the run failed or gave up, 2 refused, 3 waiting for approval.
    """


@main.command("run")
@click.argument("issue", required=False)
@click.option("--issue-file", type=click.File(encoding="utf-8-sig"), help="Read the issue from a file, or - for stdin.")
@click.option("--repo", default=".", help=f"The repository's folder, or {sample.NAME}.")
@click.option(
    "--model", default=DEFAULT_MODEL, envvar="FORGE_MODEL", help="An Ollama model, PROVIDER:MODEL or scripted."
)
@click.option("--thread", show_default="the first unused forge-issue-N", help="The new thread's id.")
@click.option("--approve", is_flag=True, help="Ask before the model's edits are applied and run.")
@click.option("--test-command", show_default="pytest, else unittest", help="A shell command that runs the tests.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=DEFAULT_TIMEOUT, help="Seconds per test run."
)
@click.option("--attempts", type=click.IntRange(1, MOST_ATTEMPTS), default=DEFAULT_ATTEMPTS, help="Test runs at most.")
@click.option("--allow-network", is_flag=True, help="Let the tests use the network.")
@click.option(
    "--allow-read", type=click.Path(exists=True), multiple=True, help="Let the tests read this too. May be repeated."
)
@database_option(must_exist=False)
def run_command(
    issue: str | None,
    issue_file: TextIO | None,
    repo: str,
    model: str,
    thread: str | None,
    approve: bool,
    test_command: str | None,
    timeout: float,
    attempts: int,
    allow_network: bool,
    allow_read: tuple[str, ...],
    db: Path,
) -> None:
    """Resolve ISSUE, given as text, in a new thread."""
    text = _issue_text(issue, issue_file)
    with _opened(db) as saver:
        thread = thread or unused_thread_id(saver)
        say(f"{thread} · model {model} · {repo}")
        with _resumable(thread, db):
            run_forge(
                text,
                repo,
                thread_id=thread,
                checkpointer=saver,
                model=model,
                approve=approve,
                test_command=test_command,
                test_timeout=timeout,
                max_attempts=attempts,
                allow_network=allow_network,
                allow_read=allow_read,
                on_update=show_progress,
            )
            conclude(thread, saver, db)


@main.command("resume")
@click.argument("thread")
@click.option("--approve/--reject", "approved", default=None, help="Answer the question that the thread waits on.")
@click.option("--model", help="Use this model in place of the thread's own, for this resume.")
@database_option(must_exist=True)
def resume_command(thread: str, approved: bool | None, model: str | None, db: Path) -> None:
    """Go on with THREAD from where it stopped."""
    with _opened(db) as saver, _resumable(thread, db):
        say(f"{thread} · model {model or model_of(get_state(thread, saver))}")
        resume(thread, saver, approved=approved, model=model, on_update=show_progress)
        conclude(thread, saver, db, model)


@main.command("patch")
@click.argument("thread")
@database_option(must_exist=True)
def patch_command(thread: str, db: Path) -> None:
    """Print THREAD's edits so far, whether or not the tests pass."""
    with _opened(db) as saver:
        show_patch(get_state(thread, saver))


def _issue_text(issue: str | None, issue_file: TextIO | None) -> str:
    if issue is not None and issue_file is None:
        if os.path.isfile(issue):  # noqa: PTH113 (pathlib raises for a text that is too long for a name)
            raise click.UsageError(f"{issue} is a file. To read the issue from it, use --issue-file.")
        return issue
    if issue is not None or issue_file is None:
        raise click.UsageError("Give the issue either as text or with --issue-file.")
    try:
        return issue_file.read()
    except UnicodeDecodeError as error:
        raise click.UsageError(f"{issue_file.name} is not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def _opened(db: Path) -> Iterator[Saver]:
    try:
        require_posix()
        saver = checkpoint.sqlite(db)
        with closing(saver.conn):
            yield saver
    except sqlite3.Error as error:
        say(f"Error: Cannot use the checkpoint file {db}: {error}.")
        sys.exit(Exit.REFUSED)
    except ForgeError as error:
        say(f"Error: {error}")
        sys.exit(Exit.REFUSED)


@contextmanager
def _resumable(thread: str, db: Path) -> Iterator[None]:
    try:
        yield
    except RefusedError:
        raise
    except (ForgeError, OSError, KeyboardInterrupt, click.Abort) as error:
        say(f"Error: {error}" if str(error) else "Stopped.")
        say(f"To go on: {command_line('resume', thread, db)}")
        sys.exit(Exit.FAILED)
