"""`threads`. It has a module of its own, so that it imports nothing that a list does not need."""

import click
from msgspec.structs import asdict

from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database, ThreadSummary
from explorer.cli.choosing import choosing_options
from explorer.cli.output import json_option, opened, print_json


@click.command()
@click.argument("db")
@choosing_options
@click.option("--group", is_flag=True, help="Group the threads by status, node and error.")
@click.option("--titles", is_flag=True, help="With --json: add each thread's title.")
@json_option
def threads(db: str, chosen: ThreadFilter, group: bool, titles: bool, as_json: bool) -> None:
    """List the threads, most recent first."""
    database = opened(db)
    found = database.summaries(chosen)
    if not as_json:
        import explorer.cli.tables as tables

        if group:
            tables.print_causes(found, _findings(database, found, group))
        else:
            tables.print_threads(found, database.titles(found), _findings(database, found, group))
    elif group:
        from explorer.api.documents import cause_documents

        causes = cause_documents(found, _findings(database, found, group))
        if titles:
            known = database.titles(found)
            causes = [cause | {"titles": [known[each] for each in cause["threads"]]} for cause in causes]
        print_json(causes)
    elif titles:
        known = database.titles(found)
        print_json([asdict(thread) | {"title": known[thread.thread_id]} for thread in found])
    else:
        print_json(found)


def _findings(database: Database, found: list[ThreadSummary], group: bool) -> dict[str, str]:
    from explorer.api.findings import RECENT, LeadingFindings, worth_grouping

    return LeadingFindings(database.store).read(worth_grouping(found) if group else found[:RECENT])
