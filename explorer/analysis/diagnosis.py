"""Why a thread stands where it does, in one sentence."""

from itertools import islice, takewhile
from typing import TYPE_CHECKING

from explorer.history.runs import last_errors
from explorer.history.state import State
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.threads import name_counts
from explorer.history.timeline import Timeline
from explorer.values.error_text import error_line
from explorer.values.messages import is_conversation, role_of, text_of
from explorer.values.model import Value
from explorer.values.preview import counted, preview
from explorer.values.titles import as_title
from explorer.worker.approvals import approval_in
from explorer.worker.conventions import AES_KEY

if TYPE_CHECKING:
    from explorer.analysis.subagents import Subagent

_LENGTH = 400
_HOOKS, _HOOKS_IN_A_ROW = (".after_model", ".after_agent"), 20
_USUAL_LIMIT = 25  # the recursion limit of LangGraph in its earlier releases, which many applications still pass


def diagnose(timeline: Timeline, subgraphs: Subgraphs, *, reveal: bool = False) -> str:
    head = timeline.head
    if culprit := head.culprit:
        others = sum(task.status == culprit.status for task in head.tasks if task is not culprit)
        place = [culprit.name or "A task"]
        if inside := subgraphs.origin(timeline, culprit):
            culprit = inside[-1].head.culprit or culprit
            from explorer.analysis.subagents import read_subagent

            place = [*(read_subagent(inner, subgraphs).name for inner in inside), culprit.name or "a task"]
        culprit = (culprit.unmasked or culprit) if reveal else culprit
        return _stuck_task(" › ".join(place), culprit) + (f" (and {others} more)" if others else "")
    if head.problem and not head.complete:
        remedy = f" Set {AES_KEY} to its key." if head.problem == ("encrypted", "aes") else ""
        return f"The newest checkpoint cannot be read: {head.problem}.{remedy}"
    if head.status != "done" and not timeline.ns:
        for error in last_errors(timeline.store, [timeline.thread_id], reveal=reveal).values():
            return f"The server's run failed: {' '.join(error.split())[:_LENGTH]}"
    if head.status == "unknown":
        return "This file does not store the graph's edges, so it cannot tell whether work is left."
    return " ".join((_progress(timeline), *(f"{j.node} waits for {', '.join(j.missing)}." for j in head.joins)))


def ending_of(subagent: "Subagent") -> str:
    """For a subgraph that looks killed, though its caller went on. Otherwise nothing."""
    if subagent.status == "handed off":
        return f"{subagent.name} {subagent.outcome}."
    return f"{subagent.name} ended with work left, and its caller went on." if subagent.status == "ended early" else ""


def last_words(state: State) -> str:
    """The conversation's last message, which tells how a finished run went."""
    conversations = (value for value in state.values.values() if is_conversation(value))
    text = next((text_of(found[-1])[:_LENGTH].strip() for found in conversations if role_of(found[-1])), "")
    # A Markdown heading alone, such as "## Summary", says nothing.
    return as_title(text.lstrip("# ")) if text.startswith("#") else text.split("\n")[0]


def question_text(value: Value) -> str:
    """An interrupt's value as a person would ask it."""
    match value:
        case str(text) | {"question": str(text)} | {"message": str(text)}:
            return text[:_LENGTH]
    if approval := approval_in(value):
        first, *others = approval.calls
        return f"run {first.name} {preview(first.args, _LENGTH)}{f' and {len(others)} more' if others else ''}?"
    return preview(value, _LENGTH)


def failed_in_router(task: Task) -> bool:
    """Its node finished, and its output is stored."""
    return task.status == "failed" and bool(task.writes)


def _stuck_task(name: str, task: Task) -> str:
    question = question_text(task.interrupts[-1].value) if task.interrupts else "?"
    if task.status == "interrupted":
        return f"{name} asks: {question}"
    error = error_line(task.error)[:_LENGTH]
    if task.status == "unknown":
        return f"{name} has both failed and asked, and this store does not tell which came last: {error} / {question}"
    return f"The router after {name} raised {error}" if failed_in_router(task) else f"{name} raised {error}"


def _progress(timeline: Timeline) -> str:
    head = timeline.head
    if head.status == "done":
        # An agent's last steps are often hooks of its middleware, such as `TodoListMiddleware.after_model`.
        steps = islice(timeline.ancestors(head), _HOOKS_IN_A_ROW)
        ran = next((step.ran for step in steps if not step.ran or not step.ran[0].endswith(_HOOKS)), head.ran)
        return f"Finished after {name_counts(ran)}." if ran else "Nothing is left to run."
    silent = name_counts(str(task.name) for task in head.tasks if task.status == "pending")
    finished = sum(task.status == "done" for task in head.tasks)
    if not head.tasks:
        return "The run has its input, and has not finished: it is running, or was killed."
    if not silent:
        from explorer.analysis.findings.unstored import keys_in_doubt

        unstored = f"{counted(finished, 'task')} finished, but the next checkpoint was not stored"
        if doubted := keys_in_doubt(timeline):
            return f"{unstored}: running, killed, or {doubted[0]} has several writers and no reducer."
        return f"{unstored}: running, or killed."
    if finished:
        return f"{silent} never reported, while {finished} of {len(head.tasks)} tasks finished: running, or killed."
    if head.source in ("update", "fork"):
        return f"This branch was made by an edit, and {silent} has not run since."
    run = takewhile(lambda step: step.source == "loop", islice(timeline.ancestors(head), _USUAL_LIMIT))
    stop = "a breakpoint or the recursion limit" if len(list(run)) == _USUAL_LIMIT else "a breakpoint"
    return f"{silent} never reported: running, killed, or stopped at {stop}."
