"""`history` and `show`."""

import click

from explorer.api.documents import step_document
from explorer.cli.output import json_option, ns_option, opened, print_json, print_json_list
from explorer.history.state import StateReader
from explorer.history.subgraphs import Subgraphs
from explorer.history.timeline import Timeline
from explorer.values.model import ABSENT
from explorer.values.plain import to_json


@click.command()
@click.argument("db")
@click.argument("thread")
@ns_option
@json_option
def history(db: str, thread: str, ns: str, as_json: bool) -> None:
    """List a thread's checkpoints, newest first."""
    timeline = Timeline(opened(db), thread, ns)
    subgraphs = Subgraphs(timeline.store.namespaces(thread))
    if as_json:
        print_json_list(step_document(step, ns, subgraphs) for step in timeline.load())
        return
    import explorer.cli.tables as tables

    tables.print_history(timeline, subgraphs)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("checkpoint", required=False)
@ns_option
@click.option("--reveal", is_flag=True, help="Show the secrets in metadata, errors and questions.")
@json_option
def show(db: str, thread: str, checkpoint: str | None, ns: str, reveal: bool, as_json: bool) -> None:
    """Show one checkpoint, by default the head, with its values and writes."""
    from explorer.values.secrets import masked

    timeline = Timeline(opened(db), thread, ns)
    step = timeline.find(checkpoint) if checkpoint else timeline.head
    timeline.get(step.parent_checkpoint_id)  # tells which nodes ran
    state = StateReader(timeline).read(step)
    subgraphs = Subgraphs(timeline.store.namespaces(thread))
    step, metadata = (step.revealed(), state.metadata) if reveal else (step, masked(state.metadata, step.secrets))
    if as_json:
        document = step_document(step, ns, subgraphs, state)
        document |= {"values": to_json(state.values), "metadata": to_json(metadata), "guessed": list(state.guessed)}
        print_json(document if state.input is ABSENT else document | {"input": to_json(state.input)})
        return
    import explorer.cli.tables as tables

    tables.print_checkpoint(timeline, subgraphs, step, state, metadata)
