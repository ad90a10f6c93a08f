"""The cells of the thread list and of the timeline. Status is always a symbol as well as a colour."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from explorer.display.text import safe_text
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.history.threads import ThreadSummary, name_counts, stands_at

SYMBOLS = {"failed": "✗", "interrupted": "?", "pending": "…", "done": "✓", "unknown": "~"}
COLOURS = {"failed": "red", "interrupted": "yellow", "pending": "cyan", "done": "green", "unknown": "magenta"}

_SOURCES = {"update": "(edit)", "fork": "(copy)", "input": "(input)"}
_MARKS_SPELLED_OUT = 4


def status_mark(status: str) -> Text:
    return Text(SYMBOLS[status], COLOURS[status])


def status_label(status: str, prefix: str = "") -> Text:
    return Text(f"{SYMBOLS[status]} {prefix}{status}", COLOURS[status])


def thread_place(thread: ThreadSummary) -> str:
    return stands_at(thread) or ("unknown" if thread.next is None else "")


def step_number(step: int | None) -> str:
    return "?" if step is None else str(step)


def ran_cell(step: Step) -> Text:
    if step.problem:
        return Text(f"‹{step.problem.kind}›", "red")
    if step.source in _SOURCES:
        return Text(_SOURCES[step.source], "magenta")
    return safe_text(name_counts(step.ran))


def next_cell(step: Step) -> Text:
    names = name_counts(str(task.name) for task in step.tasks)
    if step.complete:
        return safe_text(names) if names else Text("—", "dim")
    return safe_text(names).append(", …?" if names else "unknown", "dim")


def task_marks(tasks: Sequence[Task]) -> Text:
    if len(tasks) <= _MARKS_SPELLED_OUT:
        return Text(" ").join(status_mark(task.status) for task in tasks)
    counts = Counter[str](task.status for task in tasks)
    return Text(" ").join(Text(f"{SYMBOLS[s]}{counts[s]}", COLOURS[s]) for s in SYMBOLS if s in counts)


def write_count(step: Step) -> str:
    return str(sum(len(task.writes) for task in step.all_tasks) + len(step.pending_edits) or "")
