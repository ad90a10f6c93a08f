"""`size`, `prune` and `export`."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from datetime import timedelta

import click
from rich.progress import BarColumn, TaskProgressColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.text import Text

from explorer.cli.durations import Duration
from explorer.cli.output import console, json_option, opened, print_json
from explorer.display import sizes
from explorer.display.outline import printed
from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.housekeeping import export as exporting
from explorer.housekeeping import prune as pruning
from explorer.housekeeping.progress import Progress
from explorer.housekeeping.size import measure_size
from explorer.housekeeping.vacuum import plan_vacuum, vacuum


@click.command()
@click.argument("db")
@click.option("--top", type=click.IntRange(0), default=15, show_default=True, help="How many threads to list.")
@json_option
def size(db: str, top: int, as_json: bool) -> None:
    """Show where the bytes are, and what a prune would free."""
    with _progress("Weighing") as progress:
        report = measure_size(opened(db), progress)
    if as_json:
        print_json(report)
    else:
        _print(*printed(sizes.size_nodes(report, top), console().width, 0))


@click.command()
@click.argument("db")
@click.option("--older-than", required=True, type=Duration(), help="How long a thread has been done, such as 30d.")
@click.option("--vacuum", "wants_vacuum", is_flag=True, help="Then give a SQLite file's space back. Blocks writers.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def prune(db: str, older_than: timedelta, wants_vacuum: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Reduce old, finished threads to their final checkpoint."""
    from explorer.cli.actions.consent import Manner

    store, manner = opened(db), Manner(yes, dry_run, as_json)
    with _progress("Planning") as progress:
        plan = pruning.plan_prune(store, older_than, progress)
    vacuuming = plan_vacuum(store, plan.bytes) if wants_vacuum else None
    rewrites_file = vacuuming is not None and not vacuuming.command
    advice = sizes.vacuum_lines(vacuuming) if vacuuming else []
    manner.show(sizes.prune_lines(plan) + (advice if rewrites_file or dry_run else []))
    document: dict[str, object] = {
        "plan": _plan_document(plan),
        "vacuum": vacuuming,
        "pruned": None,
        "disk_bytes": None,
        "vacuum_error": None,
    }
    said, has_failed = [], False
    if not dry_run and (plan.cuts or rewrites_file):
        manner.confirm()
        with _progress("Deleting") as progress:
            document["pruned"] = pruned = pruning.prune(store, plan, progress)
        if plan.cuts and not as_json:
            _print(sizes.pruned_text(pruned))
        has_failed = not pruned.is_complete
        if rewrites_file and not has_failed:
            try:
                with _progress("Vacuuming") as progress:
                    document["disk_bytes"] = disk_bytes = vacuum(store, progress)
                said.append(sizes.vacuumed_text(disk_bytes))
            except Refusal as refusal:
                if not pruned.bytes:  # status 2 says that nothing has changed
                    raise
                document["vacuum_error"], has_failed = str(refusal), True
                said.append(safe_text(f"The vacuum failed. {refusal}", "red"))
    if as_json:
        print_json(document)
    elif not dry_run:
        _print(*(said if rewrites_file else advice))
    if has_failed:
        sys.exit(1)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("out")
@click.option("--keep-secrets", is_flag=True, help="Also copy metadata that looks like a secret.")
@json_option
def export(db: str, thread: str, out: str, keep_secrets: bool, as_json: bool) -> None:
    """Copy one thread into a new SQLite file, where it can be resumed and forked."""
    store = opened(db)
    plan = exporting.plan_export(store, thread, out, keep_secrets=keep_secrets)
    with _progress("Copying") as progress:
        exported = exporting.export(store, plan, progress)
    if as_json:
        print_json(exported)
    else:
        _print(sizes.exported_text(exported))


def _plan_document(plan: pruning.PrunePlan) -> dict[str, object]:
    threads = [{"thread_id": c.version.thread_id, "checkpoints": c.checkpoints, "bytes": c.bytes} for c in plan.cuts]
    totals = {"checkpoints": plan.checkpoints, "bytes": plan.bytes, "deferred_bytes": plan.deferred_bytes}
    return {**totals, "threads": threads, "kept": plan.kept}


def _print(*lines: Text) -> None:
    out = console()
    for line in lines:
        out.print(line, soft_wrap=True)


@contextlib.contextmanager
def _progress(title: str) -> Iterator[Progress]:
    """A bar on a terminal. Meanwhile `kill` unwinds as Ctrl-C does, so that a draft file is removed."""
    log = console(stderr=True)
    columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Bar(*columns, console=log, transient=True, disable=not log.is_terminal) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total or None)
    finally:
        signal.signal(signal.SIGTERM, previous)
