"""`threads`. It has a module of its own, so that it imports nothing that a list does not need."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import click
from msgspec.structs import asdict

from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database, ThreadSummary
from explorer.api.paging import packed, pages
from explorer.cli.choosing import choosing_options
from explorer.cli.output import json_option, opened, print_json

_TITLED_AT_ONCE = 10_000


@click.command()
@click.argument("db")
@choosing_options
@click.option("--group", is_flag=True, help="Group the threads by status, node and error.")
@click.option("--titles", is_flag=True, help="With --json: add each thread's title.")
@json_option
def threads(db: str, chosen: ThreadFilter, group: bool, titles: bool, as_json: bool) -> None:
    """List the threads, most recent first."""
    database = opened(db)
    found = database.iter_summaries(chosen)
    if group:
        _print_groups(database, packed(found, ThreadSummary), titles, as_json)
    elif not as_json:
        from explorer.api.findings import RECENT, LeadingFindings
        from explorer.cli.tables import print_threads

        recent = next(pages(found, RECENT), [])
        print_threads(_titled(database, chain(recent, found)), LeadingFindings(database.store).read(recent))
    elif titles:
        titled = _titled(database, found)
        print_json(asdict(thread) | {"title": known[thread.thread_id]} for page, known in titled for thread in page)
    else:
        print_json(found)


def _titled(
    database: Database, found: Iterable[ThreadSummary]
) -> Iterator[tuple[list[ThreadSummary], dict[str, str | None]]]:
    return ((page, database.titles(page)) for page in pages(found, _TITLED_AT_ONCE))


def _print_groups(database: Database, found: Sequence[ThreadSummary], titles: bool, as_json: bool) -> None:
    from explorer.api.documents import cause_documents
    from explorer.api.findings import LeadingFindings, worth_grouping

    findings = LeadingFindings(database.store).read(worth_grouping(found))
    if not as_json:
        from explorer.cli.tables import print_causes

        print_causes(found, findings)
        return

    def titles_of(members: Sequence[ThreadSummary]) -> Iterator[str | None]:
        return (known[thread.thread_id] for page, known in _titled(database, members) for thread in page)

    print_json(cause_documents(found, findings, titles_of if titles else None))
