"""Rehearsals, events and outcomes in words, for the commands and the screen alike."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from explorer.analysis.diagnosis import question_text
from explorer.analysis.diff import Difference
from explorer.display.answers import answer_lines
from explorer.display.text import safe_text
from explorer.display.text_changes import changes_in_long_text
from explorer.display.tracebacks import from_users_code
from explorer.errors import Advice, Remedy, Wording
from explorer.history.sends import input_hint
from explorer.history.threads import name_counts
from explorer.history.times import duration
from explorer.runner import events
from explorer.runner.actions import Fork, Replay, Restore, Resume, SendInput
from explorer.runner.batch import BatchRehearsal, Skipped
from explorer.runner.rehearsal import PlannedTask, Rehearsal
from explorer.values.paths import format_path
from explorer.values.preview import counted, preview
from explorer.worker.conventions import END
from explorer.worker.protocol import RunValue

_BOOKKEEPING = ("graph_id", "assistant_id", "created_by", "run_attempt")

_LABEL_WIDTH = 11
_LISTED = 12
_MARKS = {
    "failed": "failed before, and may have had effects",
    "finished": "had finished, and runs again",
    "asked": "starts over, so what precedes its question runs again",
    "asks": "has no answer, so it starts over and asks again",
    "unknown": "may have started before",
    "elsewhere": "already ran on another branch",
    "supplied": "your result; the node does not run",
}
_SOURCES = {"given": "as you give it", "thread": "from the thread", "code": "from the code", "default": "by default"}
_PAUSES = {
    "step": "Paused after one step",
    "until": "Stopped as asked",
    "breakpoint": "Paused at a breakpoint",
    "max_steps": "Paused at the limit of {steps}",
    "recursion_limit": "Paused at the graph's recursion limit",
    "cancelled": "Cancelled",
}


class Section(NamedTuple):
    label: str
    lines: list[Text]


def rehearsal_lines(rehearsal: Rehearsal, wording: Wording) -> list[Text]:
    """The title, then the sections with their labels in a column."""
    return [safe_text(rehearsal_title(rehearsal), "bold")] + [
        Text.assemble((f"{'' if n else label:<{_LABEL_WIDTH}}", "dim"), line)
        for label, lines in rehearsal_sections(rehearsal, wording)
        for n, line in enumerate(lines)
    ]


def rehearsal_sections(rehearsal: Rehearsal, wording: Wording) -> list[Section]:
    """Only those that have something to say."""
    python = safe_text(_interpreter(rehearsal)) + safe_text(f"  LangGraph {rehearsal.langgraph}", "dim")
    sections: dict[str, Iterable[Text]] = {
        "Inside": [safe_text(rehearsal.subagent)] if rehearsal.subagent else [],
        "Graph": [safe_text(rehearsal.graph)],
        "Python": [python] if rehearsal.python else [],
        **(_run_settings(rehearsal) if not isinstance(rehearsal.action, Restore) else {}),
        "Changes": _first(change_lines(rehearsal)),
        "Answers": [line for given in rehearsal.answers for line in answer_lines(given)],
        "Next": schedule_lines(rehearsal),
        "Will run" if rehearsal.runs else "On resume": _first(map(_task, rehearsal.tasks)),
        "Reuses": _first(map(_task, rehearsal.reused)),
        "Stops": _stops(rehearsal),
        "Head": _head(rehearsal),
        "Mind": [safe_text(warning, "yellow") for warning in _warnings(rehearsal, wording)],
    }
    return [Section(label, lines) for label, texts in sections.items() if (lines := list(texts))]


def _run_settings(rehearsal: Rehearsal) -> dict[str, Iterable[Text]]:
    conflicts = [safe_text(f"to choose: {conflict}", "yellow") for conflict in rehearsal.conflicts]
    conflicts += [safe_text(f"to give again: {key}", "yellow") for key in rehearsal.missing_secrets]
    fields = [safe_text(f"to fill in: {field}", "yellow") for field in rehearsal.context_fields]
    context = [*_run_values(rehearsal.context or ()), *fields]
    limit = [] if rehearsal.recursion_limit.value is None else [rehearsal.recursion_limit]
    return {
        "Config": [*_config_lines([*rehearsal.config, *limit]), *conflicts],
        "Context": context or [Text("none" if rehearsal.context is None else "empty", "dim")],
        "Store": [safe_text(rehearsal.store) if rehearsal.store else Text("none", "dim")],
    }


def _config_lines(values: Sequence[RunValue]) -> Iterator[Text]:
    """A server adds a dozen keys of its own to every run, which would bury the application's."""
    is_served = any(each.key == "langgraph_api_version" for each in values)
    added = [each for each in values if is_served and each.source == "thread" and _is_bookkeeping(each.key)]
    yield from _run_values([each for each in values if each not in added])
    if added:
        yield Text(f"and {counted(len(added), 'key')} that the server added, such as its version", "dim")


def _is_bookkeeping(key: str) -> bool:
    return key in _BOOKKEEPING or (key.startswith("langgraph_") and not key.startswith("langgraph_auth"))


def _run_values(values: Sequence[RunValue]) -> Iterator[Text]:
    for source, words in _SOURCES.items():
        if found := [f"{each.key}={preview(each.value, 60)}" for each in values if each.source == source]:
            yield safe_text(", ".join(found)) + Text(f"  {words}", "dim")


def _interpreter(rehearsal: Rehearsal) -> str:
    path = Path(rehearsal.python)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def rehearsal_title(rehearsal: Rehearsal) -> str:
    action = rehearsal.action
    if isinstance(action, SendInput):
        return f"Start the thread {action.thread_id}" if action.create else f"Send to {action.thread_id}"
    if isinstance(action, Restore):
        return f"Make {rehearsal.checkpoint} the head of {action.thread_id} again"
    return f"{type(action).__name__} {action.thread_id} from {rehearsal.checkpoint}"


def _first(lines: Iterable[Text]) -> list[Text]:
    found = list(lines)
    return found if len(found) <= _LISTED else [*found[: _LISTED - 1], Text(f"and {len(found) - _LISTED + 1} more")]


def change_lines(rehearsal: Rehearsal) -> Iterator[Text]:
    for kind, old, new in rehearsal.carried:
        name = safe_text(f"{kind} {old}", "bold")
        if new in (None, END):
            yield Text.assemble(("- ", "red"), name)
        else:
            yield Text.assemble(("~ ", "yellow"), name, (" → ", "dim"), safe_text(str(new), "green"))
    yield from map(_difference, rehearsal.differences)


def _difference(difference: Difference) -> Text:
    path = safe_text(f"{format_path(difference.path)}  ", "bold")
    if words := changes_in_long_text(difference.before, difference.after):
        return Text.assemble(("~ ", "yellow"), path, words)
    before, after = safe_text(preview(difference.before, 80), "red"), safe_text(preview(difference.after), "green")
    if difference.kind in ("changed", "unknown"):
        return Text.assemble(("~ ", "yellow"), path, before, (" → ", "dim"), after)
    return Text.assemble(
        *((("+ ", "green"), path, after) if difference.kind == "added" else (("- ", "red"), path, before))
    )


def _task(task: PlannedTask) -> Text:
    hint = input_hint(task.input) or preview(task.input, 44)
    line = Text.assemble(safe_text(task.name, "bold"), safe_text(f" {hint}".rstrip()))
    if caller := input_hint(task.within):
        line += safe_text(f"  in {caller}", "dim")
    return line + Text(f"  {_MARKS[task.mark]}", "yellow") if task.mark else line


def schedule_lines(rehearsal: Rehearsal) -> Iterator[Text]:
    if isinstance(rehearsal.action, Fork | Restore):
        before, after = (name_counts(names) or "the end" for names in (rehearsal.next_before, rehearsal.next_after))
        why = f"the edit counts as made by {rehearsal.as_node}" if rehearsal.as_node else "the schedule is kept"
        why = "the turn is abandoned" if rehearsal.as_node == END else why
        yield safe_text(after if before == after else f"{before} → {after}") + safe_text(f"  {why}", "dim")


def _stops(rehearsal: Rehearsal) -> Iterator[Text]:
    action = rehearsal.action
    if isinstance(action, Restore) or not rehearsal.runs:
        yield Text("No node runs now.")
    elif action.step:
        yield Text("after one step")
    else:
        until = f"before {', '.join(action.until)}, or " if action.until else ""
        how = " at most" if rehearsal.python else ", by cancelling the server's run"
        yield safe_text(f"{until}after {counted(rehearsal.max_steps, 'step')}{how}")


def _head(rehearsal: Rehearsal) -> Iterator[Text]:
    action, seconds = rehearsal.action, rehearsal.head_seconds
    if not rehearsal.head:
        return
    age = "at an unknown time" if seconds is None else f"{duration(max(seconds, 0))} ago"
    yield safe_text(rehearsal.head) + Text(f"  last active {age}", "dim")
    if isinstance(action, Fork | Replay) and action.new_thread:
        yield safe_text(f"The branch goes to the new thread {action.new_thread}. {action.thread_id} is untouched.")
    elif isinstance(action, SendInput):
        yield safe_text(f"The thread goes on from there. Restoring {rehearsal.head} undoes that.")
    elif not isinstance(action, Resume):
        yield safe_text(
            f"The new branch becomes the head, from which the application goes on. {rehearsal.head} can be restored."
        )


def _warnings(rehearsal: Rehearsal, wording: Wording) -> Iterator[str]:
    for where in rehearsal.breakpoints:
        yield f"{'This' if rehearsal.runs else 'A resume'} passes the breakpoint {where}."
    if rehearsal.ran_elsewhere and rehearsal.tasks:
        yield f"Already ran after this checkpoint, on another branch: {', '.join(rehearsal.ran_elsewhere)}."
    yield from (note.worded(wording) for note in rehearsal.notes)


def event_text(event: events.Event, wording: Wording) -> Text | None:
    """An event for a log. A `Token` is a fragment; all else is one or more whole lines."""
    match event:
        case events.TaskStarted():
            return safe_text(f"▶ {event.name}", "blue")
        case events.TaskFinished():
            return safe_text(f"✓ {event.name}", "green") + Text(f"  {duration(event.seconds)}", "dim")
        case events.TaskFailed():
            return _with_traceback(safe_text(f"✗ {event.name}  {event.error}", "red"), event.traceback)
        case events.TaskPaused():
            return safe_text(f"? {event.name} asks" if event.asks else f"… {event.name} is paused", "yellow")
        case events.Printed():
            return safe_text(event.text.removesuffix("\n"), multiline=True) if event.text else None
        case events.Token():
            return safe_text(event.text, "dim", multiline=True)
        case events.Copied():
            return Text(f"Copied {counted(event.checkpoints, 'checkpoint')}", "dim")
        case events.Outcome():
            return _with_traceback(outcome_text(event, wording), event.traceback)
    return None


def _with_traceback(line: Text, traceback: str) -> Text:
    shown = from_users_code(traceback).rstrip()
    return Text("\n").join((line, safe_text(shown, "dim", multiline=True))) if shown else line


def outcome_text(outcome: events.Outcome, wording: Wording) -> Text:
    """One line."""
    if not outcome.undelivered or outcome.status in ("failed", "killed", "collided"):
        return _status_text(outcome, wording)
    lost = "; ".join(f"{question.name} did not ask {question_text(question.value)}" for question in outcome.undelivered)
    reworded = {question.name for question in outcome.questions} & {question.name for question in outcome.undelivered}
    said = Advice(f"Your answer was not given: {lost}.", Remedy.BY_POSITION if reworded else None)
    return safe_text(f"{said.worded(wording)} ", "bold red") + _status_text(outcome, wording)


def _status_text(outcome: events.Outcome, wording: Wording) -> Text:
    due = f" Next: {name_counts(outcome.next)}." if outcome.next else ""
    match outcome.status:
        case "done":
            return Text(f"Done after {counted(outcome.steps, 'step')}.", "bold green")
        case "stored":
            return safe_text(f"Stored {outcome.checkpoint_id} as the head of {outcome.thread_id}.{due}", "green")
        case "interrupted":
            asked = (f"{q.name} asks {question_text(q.value)} ({q.id[:8]})" for q in outcome.questions)
            return safe_text(f"Waiting for an answer: {'; '.join(asked)}", "yellow")
        case "paused":
            why = _PAUSES[str(outcome.reason)].format(steps=counted(outcome.steps, "step"))
            said = Advice(f"{why}.", Remedy.MORE_STEPS if outcome.reason == "max_steps" else None)
            return safe_text(said.worded(wording) + due, "yellow")
        case "failed":
            return safe_text(Advice(f"Failed: {outcome.error}", outcome.remedy).worded(wording), "bold red")
        case "collided":
            head = f"Its head may be hidden, since {outcome.error}" if outcome.error else "Its head stays in place."
            return safe_text(
                f"Stopped: another process wrote to {outcome.thread_id} during the run. {head} "
                "What our last tasks did is not stored.",
                "bold red",
            )
    cause = f"The worker ended with {outcome.error}" if outcome.error else "Killed"
    return safe_text(f"{cause}. What had finished is stored, and the thread can be resumed.", "bold red")


def batch_lines(plan: BatchRehearsal, wording: Wording) -> list[Text]:
    """The threads that a resume of all will run, and those that it skips, by reason."""
    lines = [Text(f"Resume {counted(len(plan.to_run), 'thread')}", "bold")]
    graphs: dict[tuple[str, str], list[Text]] = {}
    for thread, rehearsal in plan.to_run:
        due = name_counts(task.name for task in rehearsal.tasks)
        line = safe_text(f"  {thread.thread_id}  ", "bold") + safe_text(due)
        graphs.setdefault((rehearsal.graph, _interpreter(rehearsal)), []).append(line)
    for (graph, python), threads in graphs.items():
        lines += [safe_text(f"{graph} in {python}", "dim"), *_first(threads)]
    if plan.to_run:
        notes = dict.fromkeys(note.worded(wording) for _, rehearsal in plan.to_run for note in rehearsal.notes)
        lines += _first(safe_text(note, "yellow") for note in ("Each of these tasks may have started before.", *notes))
    return lines + skipped_lines(plan, wording)


def skipped_lines(plan: BatchRehearsal, wording: Wording) -> list[Text]:
    lines: list[Text] = []
    reasons: dict[str, list[Text]] = {}
    for skip in plan.skipped:
        reasons.setdefault(skip.worded(wording), []).append(safe_text(skip.thread_id))
    if reasons:
        lines.append(Text(f"Skip {counted(len(plan.skipped), 'thread')}", "bold"))
    return lines + [
        Text.assemble("  ", Text(", ").join(_first(ids)), safe_text(f"  {reason}", "dim"))
        for reason, ids in reasons.items()
    ]


def result_text(result: events.Outcome | Skipped, wording: Wording) -> Text:
    said = (
        safe_text(f"Skipped. {result.worded(wording)}", "yellow")
        if isinstance(result, Skipped)
        else outcome_text(result, wording)
    )
    return Text.assemble(safe_text(f"{result.thread_id}  ", "bold"), said)
