"""Takes one action, or a resume of all threads, from the rehearsal through the question to the outcome."""

from collections import Counter
from collections.abc import Iterable

import click
from rich.text import Text

from explorer.api.action_documents import outcome_document, rehearsal_document, skipped_document
from explorer.cli.actions.consent import Manner, cancelling, lasting_console, print_outcome_json
from explorer.cli.remedies import OPTIONS
from explorer.display.actions import batch_lines, event_text, outcome_text, rehearsal_lines, result_text
from explorer.runner.actions import Action
from explorer.runner.choices import ChoicesNeeded
from explorer.runner.events import Event, Outcome, Token
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.resume_all import BatchRehearsal, ResumeAll, Skipped
from explorer.runner.session import Session
from explorer.runner.settings import Settings


def perform(location: str, action: Action, settings: Settings, manner: Manner) -> None:
    with Session(location, action, settings) as session:
        rehearsal = _rehearse(session, manner)
        manner.show(rehearsal_lines(rehearsal, OPTIONS))
        document = {
            "thread_id": action.thread_id,
            "status": "rehearsed",
            "rehearsal": rehearsal_document(rehearsal, OPTIONS),
        }
        outcome = None
        if not manner.dry_run:
            stop_before = manner.confirm(rehearsal.stop_before)
            with cancelling(session.cancel):
                outcome = _follow(session.run(stop_before))
    if manner.as_json:
        print_outcome_json({**document, **(outcome_document(outcome) if outcome else {})})
    elif outcome:
        lasting_console(stderr=not outcome.ok).print(outcome_text(outcome, OPTIONS), soft_wrap=True)
    if outcome and not outcome.ok:
        click.get_current_context().exit(1)


def _rehearse(session: Session, manner: Manner) -> Rehearsal:
    while True:
        try:
            return session.rehearse()
        except ChoicesNeeded as needed:
            if manner.dry_run and needed.rehearsal:
                return needed.rehearsal
            session.settings = manner.choose(needed, session.settings)


def _plan(batch: ResumeAll, manner: Manner) -> BatchRehearsal:
    while True:
        try:
            with lasting_console(stderr=True).status("Rehearsing") as status:
                return batch.plan(lambda done, total: status.update(f"Rehearsing {done} of {total}"))
        except ChoicesNeeded as needed:
            batch.settings = manner.choose(needed, batch.settings)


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


def perform_all(batch: ResumeAll, manner: Manner) -> None:
    log, results = lasting_console(stderr=True), list[Outcome | Skipped]()
    with batch:
        plan = _plan(batch, manner)
        manner.show(batch_lines(plan, OPTIONS))
        if plan.to_run and not manner.dry_run:
            manner.confirm()
            with cancelling(batch.cancel):
                for result in batch.run(plan):
                    results.append(result)
                    log.print(
                        Text(f"{len(results)}/{len(plan.to_run)}", "dim"), result_text(result, OPTIONS), soft_wrap=True
                    )
    outcomes = [result for result in results if isinstance(result, Outcome)]
    skipped = [*plan.skipped, *(result for result in results if isinstance(result, Skipped))]
    if manner.as_json:
        planned = [
            {"thread_id": thread.thread_id, **rehearsal_document(found, OPTIONS)} for thread, found in plan.to_run
        ]
        skips = [skipped_document(skip, OPTIONS) for skip in skipped]
        print_outcome_json({"planned": planned, "results": list(map(outcome_document, outcomes)), "skipped": skips})
    elif not manner.dry_run:
        counts = Counter([*(outcome.status for outcome in outcomes), *("skipped" for _ in skipped)])
        summary = ", ".join(f"{count} {name}" for name, count in counts.items())
        lasting_console(stderr=False).print(summary or "No thread is unfinished.")
    if not all(outcome.ok for outcome in outcomes):
        click.get_current_context().exit(1)
