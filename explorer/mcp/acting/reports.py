"""Rehearsals, runs and tries as lines. What matters most comes first, since only the first page may be read."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from explorer.api.events import Event, Outcome, Printed, TaskFailed, TaskFinished
from explorer.api.masked import Masker, input_hint, name_at, role_of
from explorer.api.plan import PlannedTask, Rehearsal
from explorer.api.trying import TaskResult, Try, TryEvent, TryOutcome
from explorer.api.values import ABSENT, Value
from explorer.display import trying
from explorer.display.actions import change_lines, outcome_text, rehearsal_sections, rehearsal_title
from explorer.display.text import counted, error_line, name_counts
from explorer.display.tracebacks import traceback_nodes
from explorer.errors import Refusal
from explorer.mcp.calls import Call, Reply
from explorer.mcp.reading.explain import conversation
from explorer.mcp.remedies import FOR_ASSISTANTS
from explorer.mcp.wording import difference_lines, value_text

_PRINTED_LINES, _PRINTED_WIDTH = 200, 2000
_LISTED = 11  # as many as a rehearsal's section shows
_HINT = 4000
_BOILERPLATE = ("Traceback (most recent", "During task with name")


def rehearsal_lines(masker: Masker, rehearsal: Rehearsal, request: Try | None, tree: Value) -> Iterator[str]:
    """`tree` is the state before the edits."""

    def masked(tasks: Iterable[PlannedTask]) -> tuple[PlannedTask, ...]:
        return tuple(
            task._replace(input=masker.start(task.input, _HINT), within=masker.start(task.within, _HINT))
            for task in tasks
        )

    answers = tuple(given._replace(question=masker.value(given.question)) for given in rehearsal.answers)
    shown = replace(
        rehearsal, tasks=masked(rehearsal.tasks), reused=masked(rehearsal.reused), answers=answers, differences=()
    )
    yield trying.try_title(shown) if request else rehearsal_title(shown)
    sections = (
        trying.try_sections(request, shown, FOR_ASSISTANTS) if request else rehearsal_sections(shown, FOR_ASSISTANTS)
    )
    for label, lines in sections:
        if label != "Changes" and (text := "; ".join(line.plain.replace("  ", ", ") for line in lines)) != "none":
            yield masker.text(f"{label}: {text.replace('.; ', '. ')}")
    if rehearsal.carried or rehearsal.differences:
        yield "Changes:"
    yield from (line.plain for line in change_lines(shown))
    yield from _change_lines(masker, rehearsal, tree)
    for label, tasks in (("to run", shown.tasks), ("reused", shown.reused)):
        if len(tasks) > _LISTED + 1:
            yield f"The other tasks {label}:"
            yield from (f" {task.name} {input_hint(task.input)}".rstrip() for task in tasks[_LISTED:])


def _change_lines(masker: Masker, rehearsal: Rehearsal, tree: Value) -> Iterator[str]:
    # A message that is stored without an id gets one, and would read as removed and added again.
    removed = {each.path: each.before for each in rehearsal.differences if each.kind == "removed"}
    given_ids = {
        each.path
        for each in rehearsal.differences
        if each.kind == "added" and _only_gets_an_id(removed.get(each.path), each.after)
    }
    for path, kind, before, after in rehearsal.differences:
        if path not in given_ids:
            yield from difference_lines(masker, path, kind, before, after, name_at(tree, path))
    if given_ids:
        yield f"{counted(len(given_ids), 'message')} without an id will have one."


def _only_gets_an_id(old: Value, new: Value) -> bool:
    return bool(role_of(old) and role_of(new) and not old.get("id") and {**old, "id": new.get("id")} == new)


class _Prints:
    """The end of what the nodes printed."""

    def __init__(self) -> None:
        self._kept: deque[str] = deque(maxlen=_PRINTED_LINES)
        self._count = 0

    def add(self, event: Printed) -> None:
        for line in event.text.splitlines():  # the runner has masked it
            self._count += 1
            self._kept.append(line if len(line) <= _PRINTED_WIDTH else f"{line[:_PRINTED_WIDTH]}… (rest not kept)")

    def lines(self) -> Iterator[str]:
        if self._count:
            is_whole = self._count == len(self._kept)
            yield (
                "Printed:" if is_whole else f"Printed {self._count:,} lines. Only the last {len(self._kept)} are kept:"
            )
            yield from (f" {line}" for line in self._kept)


def _traceback(text: str) -> Iterator[str]:
    """The libraries' frames, which are most of an agent's traceback, are only counted."""
    lines = (node.text.plain for node in traceback_nodes(text, _PRINTED_WIDTH))
    return (f" {line}" for line in lines if line.strip(" ^~") and not line.startswith(_BOILERPLATE))


def run_report(call: Call, events: Iterable[Event]) -> Reply:
    prints, ran, failures = _Prints(), list[str](), dict[str, TaskFailed]()
    for event in events:
        if isinstance(event, Printed):
            prints.add(event)
        elif isinstance(event, TaskFinished):
            ran.append(event.name)
        elif isinstance(event, TaskFailed):
            failures.setdefault(event.error, event)  # the tasks around a subgraph raise its error again
    outcome = event
    assert isinstance(outcome, Outcome)

    def lines() -> Iterator[str]:
        yield call.masker.text(outcome_text(outcome, FOR_ASSISTANTS).plain)
        yield from [f"Ran: {name_counts(ran)}"] if ran else []
        for failure in failures.values():
            yield f"{failure.name} raised" + (":" if failure.traceback else f" {failure.error}")
            yield from _traceback(failure.traceback)
        yield from _traceback(outcome.traceback)
        try:
            if outcome.status == "done":
                head = call.history(outcome.thread_id).head
                yield from conversation(call.masker, head, 1)
        except Refusal as refusal:  # the run has happened, and must not read as refused
            yield f"The thread could not be read afterwards: {refusal.cause}"
        yield from prints.lines()

    return Reply(lines(), is_error=not outcome.ok)


def try_report(masker: Masker, events: Iterable[TryEvent], *, with_prompts: bool) -> Reply:
    prints = _Prints()
    for event in events:
        if isinstance(event, Printed):
            prints.add(event)
    outcome = event
    assert isinstance(outcome, TryOutcome)

    def lines() -> Iterator[str]:
        yield trying.tally(outcome.results).plain
        for line in trying.outcome_lines(outcome):
            yield from line.plain.splitlines()
        for result in sorted(outcome.results, key=lambda result: (result.step, result.verdict == "same")):
            yield from _result_lines(masker, result)
        yield from prints.lines()
        for result in outcome.results:
            yield from _request_lines(masker, result, with_prompts)

    return Reply(lines(), "Nothing was written to the database.", is_error=bool(outcome.error))


def _result_lines(masker: Masker, result: TaskResult) -> Iterator[str]:
    """Nothing is cut, since a try's values are not stored for `read` to find."""
    yield " ".join(trying.result_line(result).plain.split())
    yield from [f" {result.reason}"] if result.reason else []
    yield from _traceback(result.traceback or result.error or "")
    yield from (f" asks {value_text(masker, asked, None)}" for asked in result.questions)
    if result.recorded is ABSENT and result.recorded_error:
        yield f" It had failed: {error_line(result.recorded_error)}"
    for path, kind, before, after in result.differences:
        name = path[-1] if path else None
        yield from (f" {line}" for line in difference_lines(masker, path, kind, before, after, name, None))
    if result.verdict == "same":
        return
    for call in result.tool_calls:
        yield f" tool {call.name} ({call.source}) {masker.line(call.arguments, None)}"
    yield from (f" {trying.call_line(call).plain}" for call in result.model_calls)


def _request_lines(masker: Masker, result: TaskResult, with_prompts: bool) -> Iterator[str]:
    for call in result.model_calls:
        if with_prompts or call.source == "none":
            yield f"What today's code sends to {call.model} in {call.node}, with {counted(len(call.tools), 'tool')}:"
            yield from (f" {value_text(masker, message, None)}" for message in call.messages)
            yield from (f" tool {masker.line(tool, None)}" for tool in call.tools if with_prompts)
