"""`size`. It has a module of its own, so that its JSON does not wait for Rich."""

import click

from explorer.cli.output import console, json_option, opened, print_json, print_lines
from explorer.cli.progress import progress_bar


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
        return
    from explorer.display.outline import printed
    from explorer.display.sizes import size_nodes

    print_lines(*printed(size_nodes(report, top, "--older-than"), console().width, 0))
