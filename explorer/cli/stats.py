"""`stats` and `report`."""

import sys

import click

from explorer.api.choosing import ThreadFilter
from explorer.cli.choosing import choosing_options
from explorer.cli.output import console, json_option, opened, print_json
from explorer.cli.progress import progress_bar
from explorer.errors import BadInput


@click.command()
@click.argument("db")
@click.argument("thread", required=False)
@choosing_options
@json_option
def stats(db: str, thread: str | None, chosen: ThreadFilter, as_json: bool) -> None:
    """Count times and failures by node and tool, and tokens by model."""
    if thread is not None and chosen:
        raise BadInput("Give a thread, or options that choose threads, but not both.")
    database = opened(db)
    with progress_bar("Counting") as progress:
        found = database.stats(chosen, progress=progress) if thread is None else database.thread(thread).stats(progress)
    if as_json:
        print_json(found)
        return
    from explorer.display.outline import printed
    from explorer.display.stats import stats_nodes

    out = console()
    for line in printed(stats_nodes(found), out.width if out.is_terminal else 160, 0):
        out.print(line, soft_wrap=True)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.option("--html", is_flag=True, help="Print one self-contained page, and not Markdown.")
def report(db: str, thread: str, html: bool) -> None:
    """Print one document that explains a thread, with its secrets masked."""
    sys.stdout.buffer.write(opened(db).thread(thread).report(html=html).encode())
