"""`history` and `show`."""

import click

from explorer.api.documents import checkpoint_document, step_document
from explorer.cli.output import json_option, ns_option, opened, print_json, print_json_list


@click.command()
@click.argument("db")
@click.argument("thread")
@ns_option
@json_option
def history(db: str, thread: str, ns: str, as_json: bool) -> None:
    """List what each step of a thread did, newest first."""
    steps = opened(db).history(thread, ns)
    if as_json:
        print_json_list(map(step_document, steps.stream()))
        return
    import explorer.cli.tables as tables

    tables.print_history(steps)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("checkpoint", required=False)
@ns_option
@click.option("--reveal", is_flag=True, help="Show the secrets in metadata, errors and questions.")
@json_option
def show(db: str, thread: str, checkpoint: str | None, ns: str, reveal: bool, as_json: bool) -> None:
    """Show the state, errors and questions at a checkpoint.

    Without CHECKPOINT, it shows the thread's newest one, its head.
    """
    steps = opened(db).history(thread, ns)
    step = steps.find(checkpoint) if checkpoint else steps.head
    step = step.revealed() if reveal else step
    if as_json:
        from explorer.api.findings import finding_document

        print_json(checkpoint_document(step) | {"findings": list(map(finding_document, step.findings))})
        return
    import explorer.cli.tables as tables

    tables.print_checkpoint(steps, step)
