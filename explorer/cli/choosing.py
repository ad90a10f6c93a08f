"""The options that choose threads, for every command that works on many."""

import functools
from collections.abc import Callable
from typing import Any

import click

from explorer.api.choosing import read_where, thread_filter
from explorer.api.database import STATUSES
from explorer.cli.durations import Duration

CHOOSING = ("status", "where", "since", "older_than", "limit")
"""The options' names, for a command that must refuse them beside a single thread."""

_OPTIONS = (
    click.option(
        "--status", multiple=True, type=click.Choice(STATUSES), help="Only threads with this status. Repeatable."
    ),
    click.option("--where", multiple=True, metavar="KEY=VALUE", help="Only threads with this metadata. Repeatable."),
    click.option("--since", type=Duration(), help="Only threads that were active within this time, such as 2h."),
    click.option("--older-than", type=Duration(), help="Only threads that have been quiet this long, such as 30d."),
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the N most recent threads."),
)


def choosing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and hands them to the command as one `ThreadFilter`, `chosen`."""

    @functools.wraps(command)
    def with_filter(**arguments: Any) -> Any:
        choice = {name: arguments.pop(name) for name in CHOOSING}
        choice["where"] = read_where(choice["where"])
        return command(chosen=thread_filter(None, choice), **arguments)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_filter)
