"""`size`, `prune` and `export`."""

import contextlib
import sys
from datetime import timedelta

import click
from rich.text import Text

from explorer.api.housekeeping import Pruned, PrunePlan, prune_document
from explorer.cli.durations import Duration
from explorer.cli.output import console, json_option, opened, print_json
from explorer.cli.progress import progress_bar
from explorer.display import sizes
from explorer.display.outline import printed


@click.command()
@click.argument("db")
@click.option("--top", type=click.IntRange(0), default=15, show_default=True, help="How many threads to list.")
@json_option
def size(db: str, top: int, as_json: bool) -> None:
    """Show where the bytes are, and what a prune would free."""
    with progress_bar("Weighing") as progress:
        report = opened(db).size(progress)
    if as_json:
        print_json(report)
    else:
        print_lines(*printed(sizes.size_nodes(report, top, "--older-than"), console().width, 0))


@click.command()
@click.argument("db")
@click.option("--older-than", type=Duration(), help="How long a thread has been done, such as 30d.")
@click.option("--vacuum", "wants_vacuum", is_flag=True, help="Then give a SQLite file's space back. Blocks writers.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def prune(db: str, older_than: timedelta | None, wants_vacuum: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Reduce old, finished threads to their final checkpoint."""
    from explorer.cli.actions.prompts import Prompter

    if older_than is None and not wants_vacuum:
        raise click.UsageError("Give --older-than, or --vacuum alone.")
    database, prompter = opened(db), Prompter(yes, dry_run, as_json)
    with progress_bar("Planning") as progress:
        plan = database.prune(older_than, vacuum=wants_vacuum, progress=progress)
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
@click.argument("thread")
@click.argument("out")
@click.option("--keep-secrets", is_flag=True, help="Also copy metadata that looks like a secret.")
@json_option
def export(db: str, thread: str, out: str, keep_secrets: bool, as_json: bool) -> None:
    """Copy one thread into a new SQLite file, where it can be resumed and forked."""
    plan = opened(db).thread(thread).export(out, keep_secrets=keep_secrets)
    with progress_bar("Copying") as progress:
        exported = plan.run(progress)
    if as_json:
        print_json(exported)
    else:
        print_lines(sizes.exported_text(exported))


def print_lines(*lines: Text) -> None:
    out = console()
    for line in lines:
        out.print(line, soft_wrap=True)
