"""A node that failed on the answer that it was given. LangGraph would hand it the same answer on every resume."""

import re
from collections.abc import Iterator

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.scope import Scope
from explorer.history.state import State
from explorer.history.tasks import Task
from explorer.values.error_text import error_line
from explorer.values.model import ABSENT, Value
from explorer.worker.conventions import RESUME

_ABOUT_DATA = re.compile(
    r"(Value|Type|Key|Index|Attribute|Assertion|Validation|JSONDecode|ZeroDivision)Error|InvalidOperation"
    r"|\d+ validation error"
)
_ABOUT_A_SERVICE = re.compile(r"time.?out|timed out|connect|rate.?limit|unavailable|overloaded|\b(429|5\d\d)\b", re.I)


def bad_answers(scope: Scope) -> Iterator[Finding]:
    for task in () if scope.is_over else scope.head.tasks:
        if task.status != "failed" or task.writes or (answer := last_answer(scope.state, task)) is ABSENT:
            continue
        if scope.subgraphs.origin(scope.timeline, task):  # the error is a subgraph's
            continue
        error = error_line(task.error)
        is_quoted = isinstance(answer, str) and any(f"{mark}{answer}{mark}" in error for mark in "'\"")
        # A node may also fail on the work that the answer allowed. Then the answer is worth keeping.
        if is_quoted or (_ABOUT_DATA.match(error) and not _ABOUT_A_SERVICE.search(error)):
            given = f'"{scope.quote(answer, 60)}"' if isinstance(answer, str) else scope.quote(answer, 60)
            text = f"{scope.place_of(task.name)} failed on the answer {given}: {scope.quote(error)}"
            repair = "Take that answer back, so that the question waits again."
            details = {"repair": repair, "blocks": True, "task_id": task.id, "subject": str(task.id)}
            yield scope.found("bad-answer", text, likely=not is_quoted, **details)


def last_answer(state: State, task: Task) -> Value:
    stored = [write.value for write in state.writes.get(str(task.id), ()) if write.channel == RESUME]
    return stored[-1][-1] if stored and isinstance(stored[-1], list) and stored[-1] else ABSENT
