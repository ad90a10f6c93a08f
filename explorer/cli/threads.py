"""`threads`. It has a module of its own, so that it imports nothing that a list does not need."""

from collections.abc import Iterable
from operator import itemgetter

import click

from explorer.api.parallel import PROCESSES, read_shares
from explorer.cli.output import json_option, opened, print_json
from explorer.history.step import STATUSES
from explorer.history.threads import Thread, by_cause, describe_threads
from explorer.storage.store import Span, Store


@click.command()
@click.argument("db")
@click.option("--status", "statuses", multiple=True, type=click.Choice(STATUSES), help="Only these. Repeatable.")
@click.option("--group", is_flag=True, help="Group the threads by status, node and error.")
@json_option
def threads(db: str, statuses: tuple[str, ...], group: bool, as_json: bool) -> None:
    """List the threads, most recent first."""
    store = opened(db)
    dated = read_shares(db, store, store.spans(PROCESSES), _dated_threads, tuple[str, Thread])
    listed = (thread for _, thread in sorted(dated, key=itemgetter(0), reverse=True))
    found = [thread for thread in listed if not statuses or thread.status in statuses]
    if as_json:
        causes = (cause._asdict() | {"threads": [t.thread_id for t in members]} for cause, members in by_cause(found))
        print_json(list(causes) if group else found)
        return
    import explorer.cli.tables as tables

    (tables.print_causes if group else tables.print_threads)(found)


def _dated_threads(store: Store, span: Span) -> Iterable[tuple[str, Thread]]:
    keys = store.thread_keys(span)
    return zip((key.latest_id for key in keys), describe_threads(store, keys), strict=True)
