"""Takes one action, or a resume of all threads, from the rehearsal through the question to the outcome."""

from collections import Counter
from collections.abc import Iterable

import click
from rich.text import Text

from explorer.cli.actions.consent import Manner, cancelling
from explorer.cli.actions.documents import outcome_document, rehearsal_document
from explorer.cli.output import console, print_json
from explorer.runner.actions import Action
from explorer.runner.events import Event, Outcome, Token
from explorer.runner.resume_all import ResumeAll, Skipped
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from explorer.runner.wording import event_text, outcome_text, plan_lines, rehearsal_lines, result_text


def perform(location: str, action: Action, settings: Settings, manner: Manner) -> None:
    with Session(location, action, settings) as session:
        rehearsal = session.rehearse()
        manner.show(rehearsal_lines(rehearsal))
        document = {"thread_id": action.thread_id, "status": "rehearsed", "rehearsal": rehearsal_document(rehearsal)}
        outcome = None
        if not manner.dry_run:
            stop_before = manner.confirm(rehearsal.stop_before)
            with cancelling(session.cancel):
                outcome = _follow(session.run(stop_before))
    if manner.as_json:
        print_json({**document, **(outcome_document(outcome) if outcome else {})})
    elif outcome:
        console(stderr=not outcome.ok).print(outcome_text(outcome), soft_wrap=True)
    if outcome and not outcome.ok:
        click.get_current_context().exit(1)


def _follow(events: Iterable[Event]) -> Outcome:
    log, speaker = console(stderr=True), None
    for event in events:
        text = event_text(event)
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
    log, results = console(stderr=True), list[Outcome | Skipped]()
    with batch:
        with log.status("Rehearsing") as status:
            plan = batch.plan(lambda done, total: status.update(f"Rehearsing {done} of {total}"))
        manner.show(plan_lines(plan))
        if plan.to_run and not manner.dry_run:
            manner.confirm()
            with cancelling(batch.cancel):
                for result in batch.run(plan):
                    results.append(result)
                    log.print(Text(f"{len(results)}/{len(plan.to_run)}", "dim"), result_text(result), soft_wrap=True)
    outcomes = [result for result in results if isinstance(result, Outcome)]
    skipped = [*plan.skipped, *(result for result in results if isinstance(result, Skipped))]
    if manner.as_json:
        planned = [{"thread_id": thread.thread_id, **rehearsal_document(found)} for thread, found in plan.to_run]
        skips = [skip._asdict() for skip in skipped]
        print_json({"planned": planned, "results": list(map(outcome_document, outcomes)), "skipped": skips})
    elif not manner.dry_run:
        counts = Counter([*(outcome.status for outcome in outcomes), *("skipped" for _ in skipped)])
        console().print(", ".join(f"{count} {name}" for name, count in counts.items()) or "No thread is unfinished.")
    if not all(outcome.ok for outcome in outcomes):
        click.get_current_context().exit(1)
