"""`prune` and `export`."""

import contextlib
import sys
from datetime import timedelta

import click

from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database
from explorer.api.housekeeping import MovePlan, Pruned, PrunePlan, is_url, move_document, prune_document
from explorer.api.savers import SAVER_PREFIX, copy_of_saver
from explorer.cli.choosing import choosing_options
from explorer.cli.durations import Duration
from explorer.cli.output import json_option, opened, print_json, print_lines
from explorer.cli.progress import progress_bar
from explorer.cli.short_ids import completed
from explorer.display import sizes
from explorer.display.moving import move_lines, moved_lines


@click.command()
@click.argument("db")
@click.option("--older-than", type=Duration(), help="How long a thread has been done, such as 30d.")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Trim any thread to its last N checkpoints.")
@click.option("--thread", "threads", multiple=True, metavar="THREAD", help="Only this thread. Repeatable.")
@click.option("--vacuum", "wants_vacuum", is_flag=True, help="Then give a SQLite file's space back. Blocks writers.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def prune(
    db: str,
    older_than: timedelta | None,
    keep: int | None,
    threads: tuple[str, ...],
    wants_vacuum: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Delete old checkpoints, and keep the threads.

    --older-than reduces finished threads to their final checkpoint. --keep trims any thread to its last few. Neither
    can be undone.
    """
    from explorer.cli.actions.prompts import Prompter

    if older_than is None and keep is None and not wants_vacuum:
        raise click.UsageError("Give --older-than or --keep, or --vacuum alone.")
    database, prompter = opened(db), Prompter(yes, dry_run, as_json)
    ids = [database.thread(thread) for thread in threads] or None
    with progress_bar("Planning") as progress:
        plan = database.prune(older_than, keep=keep, ids=ids, vacuum=wants_vacuum, progress=progress)
    advice = sizes.vacuum_lines(plan.vacuum) if plan.vacuum else []
    prompter.show(sizes.prune_lines(plan) + (advice if plan.will_vacuum or dry_run else []))
    pruned = None
    if not (dry_run or plan.is_empty):
        prompter.confirm()
        pruned = _run_prune(plan, is_quiet=as_json)
    if as_json:
        print_json(prune_document(plan, pruned))
    elif not dry_run:
        print_lines(*(sizes.vacuumed_lines(pruned) if pruned and plan.will_vacuum else advice))
    if pruned and not pruned.is_complete:
        sys.exit(1)


def _run_prune(plan: PrunePlan, *, is_quiet: bool) -> Pruned:
    """Says what was deleted before a vacuum begins, since that is long and may be interrupted."""
    is_reported = is_quiet or not plan.threads
    with contextlib.ExitStack() as bar:
        progress = bar.enter_context(progress_bar("Deleting"))

        def report(pruned: Pruned) -> None:
            nonlocal is_reported
            bar.close()
            if not is_reported:
                print_lines(sizes.pruned_text(pruned))
            is_reported = True

        def before_vacuum(pruned: Pruned) -> None:
            nonlocal progress
            report(pruned)
            progress = bar.enter_context(progress_bar("Vacuuming"))

        pruned = plan.run(lambda done, total: progress(done, total), before_vacuum=before_vacuum)
        report(pruned)
    return pruned


@click.command()
@click.argument("db")
@click.argument("names", nargs=-1, metavar="[THREAD] OUT")
@click.option("--all", "is_all", is_flag=True, help="Every thread, or every chosen one.")
@choosing_options
@click.option("--python", metavar="PATH", help="The interpreter that loads a saver:file.py:attr.")
@click.option("--keep-secrets", is_flag=True, help="Also copy metadata that looks like a secret.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a move to Postgres that leaves secrets out.")
@click.option("--dry-run", is_flag=True, help="Only show what would be copied.")
@json_option
def export(
    db: str,
    names: tuple[str, ...],
    is_all: bool,
    chosen: ThreadFilter,
    python: str | None,
    keep_secrets: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Copy threads into a new SQLite file, or to Postgres.

    OUT is the new file, or a postgresql:// URL. DB may also be saver:file.py:attr, your own saver of any kind.
    """
    if len(names) != (1 if is_all else 2) or (chosen and not is_all):
        raise click.UsageError("Give THREAD and OUT, or --all and OUT. Only --all takes options that choose threads.")
    database, out = _source(db, None if is_all else names[0], python), names[-1]
    thread = None if is_all else database.thread(completed(database, names[0]))
    if thread is None or is_url(out) or dry_run:
        ids = None if thread is None else [thread.thread_id]
        _move(database.export(out, chosen, ids=ids, keep_secrets=keep_secrets), yes, dry_run, as_json)
        return
    plan = thread.export(out, keep_secrets=keep_secrets)
    with progress_bar("Copying") as progress:
        exported = plan.run(progress)
    if as_json:
        print_json(exported)
    else:
        print_lines(sizes.exported_text(exported))


def _source(db: str, thread_id: str | None, python: str | None) -> Database:
    if db.startswith(SAVER_PREFIX):
        return click.get_current_context().with_resource(copy_of_saver(db, thread_id, python=python))
    if python:
        raise click.UsageError("--python goes only with saver:file.py:attr.")
    return opened(db)


def _move(plan: MovePlan, yes: bool, dry_run: bool, as_json: bool) -> None:
    from explorer.cli.actions.prompts import Prompter

    # A thread in Postgres is never overwritten, so secrets that are left out cannot be added by a second export.
    prompter = Prompter(yes or not (plan.is_to_postgres and plan.left_out), dry_run, as_json)
    prompter.show(move_lines(plan, "--keep-secrets copies them."))
    moved = None
    if not dry_run:
        prompter.confirm()
        with progress_bar("Copying") as progress:
            moved = plan.run(progress)
    if as_json:
        print_json(move_document(plan, moved))
    elif moved:
        print_lines(*moved_lines(plan, moved))
    if moved and not moved.is_complete:
        sys.exit(1)
