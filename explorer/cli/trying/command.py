"""Arguments in, a try out."""

from typing import Any

import click
from click.core import ParameterSource

from explorer.api.actions import Settings
from explorer.api.choosing import ThreadFilter
from explorer.api.plan import JOBS
from explorer.api.trying import MODELS, TOOLS, Try
from explorer.cli.actions.arguments import read_edit
from explorer.cli.actions.prompts import Prompter
from explorer.cli.choosing import CHOOSING, choosing_options
from explorer.cli.output import json_option, ns_option, opened
from explorer.cli.run_options import settings_options
from explorer.cli.trying.performing import perform_try, perform_try_all
from explorer.cli.trying.watching import Watching
from explorer.errors import BadInput

_ONE, _ALL = ("ns", "task", "edits", "watch", "pdb", "debugpy"), ("node", "jobs", *CHOOSING)


@click.command("try")
@click.argument("db")
@click.argument("thread", required=False)
@click.argument("checkpoint", required=False)
@ns_option
@click.option("--task", metavar="NAME_OR_ID", help="Run only this task; without CHECKPOINT, its last run.")
@click.option(
    "--model",
    type=click.Choice(MODELS),
    default="live",
    help="Call the model (default), use its stored reply, or only show the prompt.",
)
@click.option(
    "--tools", type=click.Choice(TOOLS), default="live", help="Run the tools (default), or use their stored results."
)
@click.option("--steps", type=click.IntRange(1), default=1, metavar="N", help="Go on for this many steps.")
@click.option("--repeat", type=click.IntRange(1), default=1, metavar="N", help="Try this many times.")
@click.option("--set", "edits", multiple=True, metavar="PATH=JSON", help="Edit the state first, as `fork` does.")
@click.option("--prompt", is_flag=True, help="Print each model call in full, with its tools' schemas.")
@click.option("--watch", is_flag=True, help="Try again at each save of a file that the try used.")
@click.option("--pdb", is_flag=True, help="Stop at the first line of your node or tool, and after an exception.")
@click.option("--debugpy", type=click.IntRange(1, 65535), metavar="PORT", help="Wait for an IDE to attach.")
@click.option("--all", "everything", is_flag=True, help="Try a node on its recorded calls: 20, or as many as --limit.")
@click.option("--node", metavar="NODE", help="With --all: the node to try.")
@click.option(
    "--jobs", type=click.IntRange(1), default=JOBS, show_default=True, metavar="N", help="With --all: calls at a time."
)
@choosing_options
@settings_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would run.")
@json_option
def try_step(
    db: str,
    thread: str | None,
    edits: list[str],
    prompt: bool,
    watch: bool,
    everything: bool,
    node: str | None,
    jobs: int,
    chosen: ThreadFilter,
    settings: Settings,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a recorded step with today's code, and compare the results.

    It runs what is next at CHECKPOINT: by default what is due, or else the last step. Nothing is written to the
    database, but the node's own side effects are real.
    """
    if everything == (thread is not None):
        raise BadInput("Give either a thread, or --all with --node.")
    context = click.get_current_context()
    for option in context.command.params:
        if context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            if option.name in (_ONE if everything else _ALL):
                raise BadInput(f"{option.opts[0]} goes only with {'one thread' if everything else '--all'}.")
            if option.name == "max_steps":
                raise BadInput("A try runs one step, or as many as --steps says. Leave out --max-steps.")
    request = Try(thread or "", edits=tuple(read_edit("set", edit) for edit in edits), **options)
    prompter = Prompter(yes, dry_run, as_json)
    if watch and not dry_run:
        Watching(opened(db), request, settings, prompter, with_prompts=prompt).run()
    elif thread is not None:
        perform_try(opened(db).prepare_try(request, settings), prompter, with_prompts=prompt)
    elif node is None:
        raise BadInput("--all needs --node, the node whose recorded calls to try.")
    else:
        plan = opened(db).prepare_try_all(node, request, settings, chosen, jobs=jobs)
        perform_try_all(plan, prompter, with_prompts=prompt)
