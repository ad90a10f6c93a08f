"""The command `capture`."""

import click

from explorer.api.actions import Settings
from explorer.api.capturing import capture as capture_step
from explorer.api.capturing import capture_document
from explorer.api.trying import TOOLS, ToolMode, Try
from explorer.cli.output import json_option, ns_option, opened, print_json
from explorer.cli.run_options import graph_options
from explorer.display.capturing import captured_lines


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("checkpoint", required=False)
@click.option("--to", required=True, metavar="FILE", help="The new test, such as tests/test_refund.py.")
@ns_option
@click.option("--task", metavar="NAME_OR_ID", help="Keep only this task; without CHECKPOINT, its last run.")
@click.option(
    "--tools",
    type=click.Choice(TOOLS),
    default="live",
    help="The test runs the tools (default), or uses their stored results.",
)
@graph_options
@json_option
def capture(
    db: str,
    thread: str,
    checkpoint: str | None,
    to: str,
    ns: str,
    task: str | None,
    tools: ToolMode,
    settings: Settings,
    as_json: bool,
) -> None:
    """Keep a recorded step as a pytest test that runs offline.

    It keeps what is next at CHECKPOINT: by default what is due, or else the last step.
    """
    captured = capture_step(opened(db).store, Try(thread, checkpoint, ns=ns, task=task, tools=tools), settings, to)
    if as_json:
        print_json(capture_document(captured))
    else:
        print("\n".join(captured_lines(captured)))
