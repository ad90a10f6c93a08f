"""`threads`. It has a module of its own, so that it imports nothing that a list does not need."""

import click

from explorer.api.choosing import ThreadFilter
from explorer.cli.choosing import choosing_options
from explorer.cli.output import json_option, opened, print_json


@click.command()
@click.argument("db")
@choosing_options
@click.option("--group", is_flag=True, help="Group the threads by status, node and error.")
@json_option
def threads(db: str, chosen: ThreadFilter, group: bool, as_json: bool) -> None:
    """List the threads, most recent first."""
    found = opened(db).summaries(chosen)
    if as_json and group:
        from explorer.api.documents import cause_documents

        print_json(cause_documents(found))
    elif as_json:
        print_json(found)
    else:
        import explorer.cli.tables as tables

        (tables.print_causes if group else tables.print_threads)(found)
