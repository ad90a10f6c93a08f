"""Takes one action, or a resume of all threads, from the rehearsal through the question to the outcome."""

from collections import Counter
from collections.abc import Callable, Iterable

import click
from rich.text import Text

from explorer.api.action_documents import action_document, batch_document
from explorer.api.actions import Action, Settings
from explorer.api.events import Event, Outcome, Token
from explorer.api.plan import BatchPlan, BatchRehearsal, ChoicesNeeded, GraphChanged, Plan, Rehearsal, Skipped
from explorer.cli.actions.carrying import add_command
from explorer.cli.actions.prompts import Prompter, cancelling, lasting_console, print_outcome_json
from explorer.cli.output import opened
from explorer.cli.remedies import OPTIONS
from explorer.display.actions import batch_lines, event_text, outcome_text, rehearsal_lines, result_text


def perform(location: str, action: Action, settings: Settings, prompter: Prompter) -> None:
    with opened(location).prepare(action, settings) as plan:
        try:
            rehearsal = _rehearse(plan, prompter)
        except GraphChanged as changed:
            add_command(changed, location, action, settings)
            raise
        prompter.show(rehearsal_lines(rehearsal, OPTIONS))
        outcome = None
        if not prompter.dry_run:
            stop_before = prompter.confirm(rehearsal.stop_before)
            with cancelling(plan.cancel):
                outcome = _follow(plan.stream(stop_before))
    if prompter.as_json:
        print_outcome_json(action_document(rehearsal, outcome, OPTIONS))
    elif outcome:
        lasting_console(stderr=not outcome.ok).print(outcome_text(outcome, OPTIONS), soft_wrap=True)
    if outcome and not outcome.ok:
        click.get_current_context().exit(1)


def _rehearse(plan: Plan, prompter: Prompter) -> Rehearsal:
    settings = plan.settings
    while True:
        try:
            return plan.rehearse(settings)
        except ChoicesNeeded as needed:
            if prompter.dry_run and needed.rehearsal:
                return needed.rehearsal
            settings = prompter.choose(needed, settings)


def _rehearse_all(batch: BatchPlan, prompter: Prompter) -> BatchRehearsal:
    settings = batch.settings
    while True:
        try:
            with lasting_console(stderr=True).status("Rehearsing") as status:
                return batch.rehearse(settings, lambda done, total: status.update(f"Rehearsing {done} of {total}"))
        except ChoicesNeeded as needed:
            settings = prompter.choose(needed, settings)


def _follow(events: Iterable[Event]) -> Outcome:
    log, speaker = lasting_console(stderr=True), None
    for event in events:
        text = event_text(event, OPTIONS)
        if isinstance(event, Outcome) and not event.traceback:
            text = None
        speaking = event.task_id if isinstance(event, Token) else None
        if speaker and speaker != speaking and (text or isinstance(event, Outcome)):
            log.print()
        if text is not None:
            log.print(text, end="" if speaking else "\n", soft_wrap=True)
            speaker = speaking
    assert isinstance(event, Outcome)
    return event


def perform_all(
    batch: BatchPlan,
    prompter: Prompter,
    lines: Callable[[BatchRehearsal], list[Text]] = lambda rehearsal: batch_lines(rehearsal, OPTIONS),
    if_none: str = "No thread is unfinished.",
) -> None:
    log, results = lasting_console(stderr=True), list[Outcome | Skipped]()
    with batch:
        rehearsal = _rehearse_all(batch, prompter)
        prompter.show(lines(rehearsal))
        if rehearsal.to_run and not prompter.dry_run:
            prompter.confirm()
            with cancelling(batch.cancel):
                for result in batch.stream():
                    results.append(result)
                    count = Text(f"{len(results)}/{len(rehearsal.to_run)}", "dim")
                    log.print(count, result_text(result, OPTIONS), soft_wrap=True)
    if prompter.as_json:
        print_outcome_json(batch_document(rehearsal, results, OPTIONS))
    elif not prompter.dry_run:
        counts = Counter(
            each.status if isinstance(each, Outcome) else "skipped" for each in (*results, *rehearsal.skipped)
        )
        summary = ", ".join(f"{count} {name}" for name, count in counts.items())
        lasting_console(stderr=False).print(summary or if_none)
    if any(isinstance(result, Outcome) and not result.ok for result in results):
        click.get_current_context().exit(1)
