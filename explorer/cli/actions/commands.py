"""Arguments in, an action out."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click
from click.core import ParameterSource

from explorer.api.actions import Fork, Replay, Restore, Resume, Settings, renames_from
from explorer.api.choosing import ThreadFilter
from explorer.api.plan import JOBS
from explorer.cli.actions.arguments import EditsInOrder, read_answers, read_edit, read_results
from explorer.cli.actions.performing import perform, perform_all
from explorer.cli.actions.prompts import Prompter
from explorer.cli.choosing import CHOOSING, choosing_options
from explorer.cli.output import json_option, ns_option, opened
from explorer.cli.remedies import OPTIONS
from explorer.cli.run_options import settings_options
from explorer.display.fork_groups import fork_all_lines
from explorer.errors import BadInput

answer_option = click.option(
    "--answer",
    "answers",
    multiple=True,
    metavar="[ID=]JSON",
    help="Answer a question. An approval also takes approve or reject.",
)
by_position_option = click.option("--by-position", is_flag=True, help="Answer even if the question is now reworded.")
new_thread_option = click.option("--new-thread", metavar="ID", help="Put the branch in a new thread.")
step_option = click.option("--step", is_flag=True, help="Run one step, and pause.")
until_option = click.option("--until", multiple=True, metavar="NODE", help="Run, and stop before this node.")


def writing_options(command: Callable[..., None]) -> Callable[..., None]:
    @settings_options
    @click.option("--yes", "-y", is_flag=True, help="Do not ask.")
    @click.option("--dry-run", is_flag=True, help="Only show what would happen.")
    @json_option
    @functools.wraps(command)
    def with_prompter(*, yes: bool, dry_run: bool, as_json: bool, **rest: Any) -> None:
        command(prompter=Prompter(yes, dry_run, as_json), **rest)

    return with_prompter


def _check_one_or_all(thread: str | None, everything: bool, *, for_one: Sequence[str], for_all: Sequence[str]) -> None:
    if everything == (thread is not None):
        raise BadInput("Give either a thread or --all.")
    context = click.get_current_context()
    for option in context.command.params:
        is_misplaced = option.name in (for_one if everything else (*for_all, *CHOOSING))
        if is_misplaced and context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            raise BadInput(f"{option.opts[0]} goes only with {'one thread' if everything else '--all'}.")


@click.command()
@click.argument("db")
@click.argument("thread", required=False)
@answer_option
@by_position_option
@click.option(
    "--result",
    "results",
    multiple=True,
    metavar="TASK=JSON",
    help="Mark a task done, with this output or a tool's text.",
)
@step_option
@until_option
@click.option("--all", "everything", is_flag=True, help="Resume every pending thread.")
@click.option("--failed", is_flag=True, help="With --all: failed threads too.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    default=JOBS,
    show_default=True,
    metavar="N",
    help="With --all: threads at a time.",
)
@choosing_options
@writing_options
def resume(
    db: str,
    thread: str | None,
    answers: list[str],
    results: list[str],
    everything: bool,
    failed: bool,
    jobs: int,
    chosen: ThreadFilter,
    settings: Settings,
    prompter: Prompter,
    **limits: Any,
) -> None:
    """Run what has not finished, or answer a waiting question.

    Finished tasks keep their results. You see what will run, and are asked first.
    """
    _check_one_or_all(thread, everything, for_one=("answers", "results", *limits), for_all=("failed", "jobs"))
    if thread is None:
        perform_all(opened(db).prepare_resume_all(settings, chosen, failed=failed, jobs=jobs), prompter)
    else:
        perform(
            db,
            Resume(thread, answers=read_answers(answers), results=read_results(results), **limits),
            settings,
            prompter,
        )


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("checkpoint")
@ns_option
@click.option("--task", metavar="NAME_OR_ID", help="Run only this task again, and reuse its siblings' results.")
@click.option("--rerun", is_flag=True, help="With --ns: also run the enclosing tasks' siblings again.")
@answer_option
@by_position_option
@new_thread_option
@step_option
@until_option
@writing_options
def replay(
    db: str, thread: str, checkpoint: str, answers: list[str], settings: Settings, prompter: Prompter, **options: Any
) -> None:
    """Run again from a checkpoint, on a new branch.

    Your application goes on from the new branch, and `restore` undoes it. To store nothing, use `try`.
    """
    perform(db, Replay(thread, checkpoint, answers=read_answers(answers), **options), settings, prompter)


@click.command(cls=EditsInOrder)
@click.argument("db")
@click.argument("thread", required=False)
@click.argument("checkpoint", required=False)
@ns_option
@click.option("--set", multiple=True, metavar="PATH=JSON", help="Make a field equal to this, whatever its reducer.")
@click.option("--append", multiple=True, metavar="PATH=JSON", help="Add to a field, through its reducer.")
@click.option("--insert", multiple=True, metavar="PATH=JSON", help="Insert before an item of a list.")
@click.option(
    "--remove", multiple=True, metavar="PATH", help="Delete an old key, an item, or a range: 'messages[0:40]'."
)
@click.option("--rename-node", multiple=True, metavar="OLD=NEW", help="A deploy renamed a node. __end__ drops it.")
@click.option("--rename-key", multiple=True, metavar="OLD=NEW", help="A deploy renamed a key of the state.")
@click.option("--rename-class", multiple=True, metavar="OLD=NEW", help="A deploy moved a class, or a whole module.")
@click.option("--as-node", metavar="NODE", help="This node's edges decide what runs next. __end__ abandons the turn.")
@click.option("--keep-schedule", is_flag=True, help="Keep what runs next, whatever the edit.")
@click.option("--rerun", is_flag=True, help="At the head, or with --ns: drop the results of finished tasks.")
@new_thread_option
@click.option("--run", is_flag=True, help="Run the new branch.")
@step_option
@until_option
@click.option("--all", "everything", is_flag=True, help="Fork every chosen thread, each only once.")
@click.option("--batch", default="", metavar="NAME", help="With --all: a new name repeats an edit that was made.")
@click.option(
    "--jobs", type=click.IntRange(1), default=JOBS, show_default=True, metavar="N", help="With --all: runs at a time."
)
@choosing_options
@writing_options
def fork(
    db: str,
    thread: str | None,
    checkpoint: str | None,
    edits: list[tuple[str, str]],
    rename_node: list[str],
    rename_key: list[str],
    rename_class: list[str],
    everything: bool,
    batch: str,
    jobs: int,
    chosen: ThreadFilter,
    settings: Settings,
    prompter: Prompter,
    **options: Any,
) -> None:
    """Edit the state, on a new branch.

    It edits a copy of CHECKPOINT, by default the thread's newest one. Your application goes on from that copy, and
    `restore` undoes it. Nothing runs without --run, --step or --until.
    """
    _check_one_or_all(thread, everything, for_one=("ns", "new_thread"), for_all=("batch", "jobs"))
    changes = tuple(read_edit(*edit) for edit in edits)
    renames = renames_from(rename_node, rename_key, rename_class)
    action = Fork(thread or "", checkpoint, edits=changes, renames=renames, **options)
    if thread is None:
        plan = opened(db).prepare_fork_all(settings, action, chosen, batch=batch, jobs=jobs)
        perform_all(plan, prompter, lambda rehearsal: fork_all_lines(rehearsal, OPTIONS), "No thread is chosen.")
    else:
        perform(db, action, settings, prompter)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("checkpoint")
@writing_options
def restore(db: str, thread: str, checkpoint: str, settings: Settings, prompter: Prompter) -> None:
    """Undo a fork, a replay or a send.

    CHECKPOINT is where the thread stood before. Your application goes on from there again.
    """
    perform(db, Restore(thread, checkpoint), settings, prompter)
