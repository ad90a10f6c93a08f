"""`doctor`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database, ThreadSummary
from explorer.api.findings import Finding, ProgressCallback, finding_document
from explorer.cli.choosing import choosing_options
from explorer.cli.output import console, json_option, opened, print_json, print_json_list, print_note
from explorer.cli.run_options import settings_options
from explorer.errors import BadInput

_FOR_FIX = "run graph python config context recursion_limit idle max_steps yes dry_run".split()  # noqa: SIM905


@click.command()
@click.argument("db")
@click.argument("thread", required=False)
@click.option("--fix", is_flag=True, help="Show the repairs, ask, and store them as a fork.")
@click.option("--run", is_flag=True, help="With --fix: then run the threads that have work left.")
@choosing_options
@settings_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Show the rehearsal, and write nothing.")
@json_option
def doctor(db: str, thread: str | None, fix: bool, chosen: ThreadFilter, as_json: bool, **fixing: Any) -> None:
    """Name what is wrong, and with --fix repair it.

    It finds unanswered tool calls, loops, swallowed errors and more. Without THREAD, it examines every chosen thread.
    """
    context = click.get_current_context()
    for name in () if fix else _FOR_FIX:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise BadInput(f"--{name.replace('_', '-')} goes only with --fix.")
    if thread is not None and chosen:
        raise BadInput("Give either a thread or the options that choose threads.")
    database = opened(db)
    if thread is None:
        with _progress() as progress:
            found = database.findings(chosen, progress=progress)
    else:
        found = database.thread(thread).findings()
    if fix:
        _fix(database, db, thread, found, as_json=as_json, **fixing)
    elif as_json:
        print_json_list(map(finding_document, found))
    else:
        _print(found)
        if repairable := sum(bool(finding.repair) for finding in found):
            print_note(f"--fix repairs {repairable:,} of them.")
        if not found:
            _note_failures(database.summaries(chosen) if thread is None else [database.thread(thread).summary])


def _note_failures(threads: list[ThreadSummary]) -> None:
    """Else "No findings" would read as a clean bill of health."""
    failed = [each.thread_id for each in threads if each.status == "failed"]
    if len(failed) == 1:
        print_note(f"The thread {failed[0]} failed with an error that is stored. `show` prints it.")
    elif failed:
        print_note(f"{len(failed):,} threads failed with errors that are stored. `threads --group` lists them.")


@contextmanager
def _progress() -> Iterator[ProgressCallback]:
    """One plain line: a spinner's thread would keep the readers from being forked."""
    is_shown = sys.stderr.isatty()

    def show(done: int, total: int) -> None:
        if is_shown and done < total:
            print(f"\rExamined {done:,} of {total:,} threads", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _print(found: list[Finding]) -> None:
    from explorer.display.findings import by_thread_lines, totals

    out = console()
    for line in by_thread_lines(found):
        out.print(line, soft_wrap=True)
    print_note(totals(found) if found else "No findings.")


def _fix(
    database: Database, db: str, thread: str | None, found: list[Finding], *, run: bool, settings: Any, **asking: bool
) -> None:
    from explorer.api.mending import mended_together, repair_of
    from explorer.cli.actions.performing import perform, perform_all
    from explorer.cli.actions.prompts import Prompter
    from explorer.cli.remedies import OPTIONS
    from explorer.display.findings import by_thread_lines, mend_all_lines

    prompter = Prompter(**asking)
    if thread is None:
        batch = database.prepare_mend_all(settings, found, run=run)
        perform_all(batch, prompter, lambda plan: mend_all_lines(plan, found, OPTIONS), "Nothing needs a repair.")
        return
    prompter.show(list(by_thread_lines(found)))
    if mended_together(found):
        perform(db, repair_of(database.history(thread), found, run=run), settings, prompter)
    elif prompter.as_json:
        print_json({"thread_id": thread, "status": "unchanged"})
    else:
        print_note("No repair is known for that." if found else "Nothing needs a repair.")
