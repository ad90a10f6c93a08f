"""`check`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from explorer.api.actions import Settings
from explorer.api.choosing import ThreadFilter
from explorer.api.database import Database, without_passwords
from explorer.cli.choosing import choosing_options
from explorer.cli.output import console, json_option, opened, print_json_list
from explorer.cli.progress import progress_bar
from explorer.cli.run_options import graph_options
from explorer.errors import BadInput

if TYPE_CHECKING:
    from explorer.api.check import Verdict

_LISTED = 5  # threads of each group


@click.command()
@click.argument("db")
@click.argument("thread", required=False)
@click.option("--history", is_flag=True, help="Also check that past steps would take the same routes.")
@choosing_options
@graph_options
@json_option
def check(db: str, thread: str | None, history: bool, chosen: ThreadFilter, settings: Settings, as_json: bool) -> None:
    """Say which stored threads today's code would break or change.

    No node runs, and nothing is written. The exit status is 1 unless every thread fits.
    """
    if thread is not None and chosen:
        raise BadInput("Give a thread, or options that choose threads, but not both.")
    database = opened(db)
    if thread is not None:
        chosen = ThreadFilter(ids=[database.thread(thread).thread_id])
    with progress_bar("Checking") as progress:
        verdicts = database.check_with(settings, chosen, history=history, progress=progress)
    if as_json:
        print_json_list(each.to_json() for each in verdicts)
    else:
        _print_groups(database, without_passwords(db), verdicts, settings)
    if any(each.verdict != "fits" for each in verdicts):
        click.get_current_context().exit(1)


def _print_groups(database: Database, location: str, verdicts: "Sequence[Verdict]", settings: Settings) -> None:
    from rich.padding import Padding
    from rich.text import Text

    from explorer.api.check import by_reason, mend_statuses
    from explorer.cli.remedies import OPTIONS
    from explorer.display.check import fork_command, heading, mend_title, place, reasons, tally
    from explorer.display.text import safe_text

    out = console()
    for group in (each for each in by_reason(verdicts) if each[0].verdict != "fits"):
        out.print(heading(group))
        more = [Text(f"and {len(group) - _LISTED:,} more", "dim")] if len(group) > _LISTED else []
        for line in (
            *map(safe_text, reasons(group[0], OPTIONS)),
            Text(", ").join([*map(place, group[:_LISTED]), *more]),
        ):
            if out.is_terminal:
                out.print(Padding(line, (0, 0, 0, 2), expand=False))
            else:
                out.print(Text("  ") + line, soft_wrap=True)
        if group[0].mends:
            statuses = mend_statuses(database, group)
            command = fork_command(location, group, statuses, ["--python", settings.python] if settings.python else [])
            out.print(
                Text.assemble((f"  {mend_title(group, statuses)} ", "dim"), safe_text(command, "bold")), soft_wrap=True
            )
        out.print()
    out.print(tally(verdicts))
