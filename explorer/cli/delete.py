"""`delete`."""

import sys
from datetime import timedelta

import click

from explorer.api.choosing import ThreadFilter
from explorer.api.deleting import delete_document
from explorer.cli.actions.prompts import Prompter
from explorer.cli.choosing import choosing_options
from explorer.cli.durations import Duration
from explorer.cli.output import json_option, opened, print_json, print_lines
from explorer.cli.progress import progress_bar
from explorer.display.deleting import delete_lines, deleted_lines


@click.command()
@click.argument("db")
@click.argument("threads", nargs=-1, metavar="[THREAD]...")
@choosing_options
@click.option("--idle", type=Duration(), help="How long an unfinished thread must have been quiet [10m].")
@click.option("--vacuum/--no-vacuum", default=None, help="Rewrite a SQLite file even if writers must wait, or never.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def delete(
    db: str,
    threads: tuple[str, ...],
    chosen: ThreadFilter,
    idle: timedelta | None,
    vacuum: bool | None,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Erase threads by id, metadata or age."""
    if not (threads or chosen):
        raise click.UsageError("Name the threads, or choose them with --where, --older-than, --since or --status.")
    prompter = Prompter(yes, dry_run, as_json)
    with progress_bar("Planning") as progress:
        plan = opened(db).delete(chosen, ids=threads or None, idle=idle, vacuum=vacuum, progress=progress)
    prompter.show(delete_lines(plan, "--idle 0 includes them"))
    deleted = None
    if plan.threads and not dry_run:
        prompter.confirm()
        with progress_bar("Deleting") as progress:
            deleted = plan.run(progress)
    if as_json:
        print_json(delete_document(plan, deleted))
    elif deleted:
        print_lines(*deleted_lines(plan, deleted))
    if not dry_run and (plan.running or (deleted and not deleted.is_complete)):
        sys.exit(1)
