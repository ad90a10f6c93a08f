"""Takes a try from its rehearsal through the question to its results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import click
from rich.text import Text

from explorer.api.action_documents import rehearsal_document
from explorer.api.actions import Settings
from explorer.api.events import Printed, TaskStarted
from explorer.api.plan import ChoicesNeeded, Skipped
from explorer.api.trying import TaskResult, TriedCall, TryAllPlan, TryOutcome, TryPlan, result_document
from explorer.cli.actions.prompts import Prompter, cancelling, lasting_console, print_outcome_json
from explorer.cli.remedies import OPTIONS
from explorer.display import trying as words
from explorer.display.actions import event_text, result_text
from explorer.display.outline import Node, printed
from explorer.display.text import safe_text

T = TypeVar("T")
_STOPPING = "Stopping."


def settled(rehearse: Callable[[Settings], T], settings: Settings, prompter: Prompter) -> T:
    """The rehearsal, once the user has decided what it leaves open."""
    while True:
        try:
            return rehearse(settings)
        except ChoicesNeeded as needed:
            settings = prompter.choose(needed, settings)


def perform_try(plan: TryPlan, prompter: Prompter, *, with_prompts: bool) -> None:
    with plan:
        try:
            rehearsal = settled(plan.rehearse, plan.settings, prompter)
        except ChoicesNeeded as needed:
            if not (prompter.dry_run and needed.rehearsal):
                raise
            rehearsal = needed.rehearsal
        prompter.show(
            words.section_lines(words.try_title(rehearsal), words.try_sections(plan.request, rehearsal, OPTIONS))
        )
        if prompter.dry_run:
            if prompter.as_json:
                print_outcome_json({"status": "rehearsed", "rehearsal": rehearsal_document(rehearsal, OPTIONS)})
            return
        prompter.confirm()
        with cancelling(plan.cancel, _STOPPING):
            outcome = follow(plan)
    print_outcome(outcome, as_json=prompter.as_json, with_prompts=with_prompts)
    click.get_current_context().exit(0 if outcome.ok else 1)


def follow(plan: TryPlan) -> TryOutcome:
    """Shows that it is under way, and what the nodes print."""
    log = lasting_console(stderr=True)
    shown = Printed if plan.request.pdb else (TaskStarted, Printed)  # pdb says itself where it is
    for event in plan.stream():
        if isinstance(event, shown) and (text := event_text(event, OPTIONS)):
            log.print(text, soft_wrap=True)
    assert isinstance(event, TryOutcome)
    return event


def print_outcome(outcome: TryOutcome, *, as_json: bool, with_prompts: bool) -> None:
    if as_json:
        print_outcome_json(list(map(result_document, outcome.results)))
        return _print(words.outcome_lines(outcome), stderr=True)
    attempts, variants = outcome.attempts(), outcome.variants()
    for numbers in variants:
        if len(attempts) > 1:
            _print([Text(f"\n{len(numbers)} of {len(attempts)} attempts", "bold underline")])
        for result in attempts[numbers[0] - 1]:
            _print([Text(), words.result_line(result), *_details(result, with_prompts)])
    return _print(
        [
            Text(),
            *_about_prompts(outcome.results, with_prompts),
            *words.outcome_lines(outcome),
            words.tally(outcome.results),
        ]
    )


def _details(result: TaskResult, with_prompts: bool) -> Iterator[Text]:
    width = lasting_console(stderr=False).width - 4

    def indented(nodes: Sequence[Node], depth: int = 0) -> Iterator[Text]:
        return (Text("  ") + line for line in printed(nodes, width, depth))

    yield from indented(words.result_nodes(result, width), 2)
    for call in result.model_calls:
        yield Text("  ") + words.call_line(call)
        if with_prompts or call.source == "none":
            for node in words.call_nodes(call):
                yield from (Text("  ") + line for line in indented([node], 12 if with_prompts else 0))


def _about_prompts(results: Sequence[TaskResult], with_prompts: bool) -> Iterator[Text]:
    if any(result.model_calls for result in results):
        yield Text(words.TODAYS_PROMPT + ("" if with_prompts else " --prompt prints all of it."), "dim italic")


def _print(lines: Iterable[Text], *, stderr: bool = False) -> None:
    out = lasting_console(stderr=stderr)
    for line in lines:
        out.print(line, soft_wrap=True)


def perform_try_all(plan: TryAllPlan, prompter: Prompter, *, with_prompts: bool) -> None:
    tried, is_whole = list[TriedCall](), True
    with plan:
        rehearsal = settled(plan.rehearse, plan.settings, prompter)
        sections = words.try_all_sections(plan.request, rehearsal, OPTIONS)
        prompter.show(words.section_lines(words.try_all_title(rehearsal), sections))
        if prompter.dry_run:
            if prompter.as_json:
                print_outcome_json({"status": "rehearsed", "calls": [call._asdict() for call in rehearsal.calls]})
            return
        prompter.confirm()
        with cancelling(plan.cancel, _STOPPING):
            for done, each in enumerate(plan.stream(), 1):
                count = Text(f"{done}/{len(rehearsal.calls)} ", "dim")
                if isinstance(each, Skipped):
                    is_whole = False
                    _print([count + result_text(each, OPTIONS)], stderr=True)
                elif not each.outcome.cancelled:
                    tried.append(each)
                    said = (
                        safe_text(each.outcome.error, "red")
                        if each.outcome.error
                        else words.tally(each.outcome.results)
                    )
                    _print([count + safe_text(f"{each.call.thread_id}  ") + said], stderr=True)
    tried.sort(key=lambda each: each.call, reverse=True)
    results = [result for each in tried for result in each.outcome.results]
    if prompter.as_json:
        _print((result_text(skip, OPTIONS) for skip in rehearsal.skipped), stderr=True)
        print_outcome_json(list(map(result_document, results)))
    else:
        _print_table(results, with_prompts)
    is_ok = is_whole and len(tried) == len(rehearsal.calls) and all(each.outcome.ok for each in tried)
    click.get_current_context().exit(0 if is_ok else 1)


def _print_table(results: list[TaskResult], with_prompts: bool) -> None:
    """The details of all that differ come first, so that the table stays in sight."""
    for result in results:
        if result.verdict != "same" or with_prompts:
            place = f"{result.thread_id} {result.checkpoint_id}" + (f" --ns '{result.ns}'" if result.ns else "")
            _print([Text(), safe_text(place, "dim"), words.result_line(result), *_details(result, with_prompts)])
    out = lasting_console(stderr=False)
    out.print()
    for row in words.table_rows(results):
        out.print(row, no_wrap=True, overflow="ellipsis")
    _print([Text(), *_about_prompts(results, with_prompts), words.tally(results)])
