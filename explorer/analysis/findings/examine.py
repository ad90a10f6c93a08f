"""Runs every check on a namespace, and on the subgraphs that its branch called."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import get_args

from explorer.analysis.findings.answers import bad_answers
from explorer.analysis.findings.branches import dropped_tasks, lost_turns
from explorer.analysis.findings.finding import Code, Finding
from explorer.analysis.findings.loops import loops
from explorer.analysis.findings.messages import broken_messages
from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.swallowed import failed_tools, swallowed_by_caller
from explorer.analysis.findings.unstored import unstored_step
from explorer.errors import NotFound
from explorer.history.state_reader import StateReader
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.values.paths import parse_path

QUICK_STEPS = 40
"""Within a timeline's first page."""
_QUICK_SUBGRAPHS = 8
_CODES = get_args(Code)


def examine(
    reader: StateReader,
    subgraphs: Subgraphs,
    *,
    quick: bool = False,
    is_over: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> list[Finding]:
    """The likeliest cause first. `quick` looks only at the newest steps and subgraphs. `on_step` may raise."""
    root = Scope(reader, subgraphs, QUICK_STEPS if quick else None, is_over=is_over)
    found: dict[tuple[Code, str], Finding] = {}
    for scope in islice(_scopes(root, set()), _QUICK_SUBGRAPHS + 1 if quick else None):
        on_step()
        for finding in _checks(scope):
            fault = (finding.code, finding.subject)
            if scope is not root and fault not in found and not finding.blocks and _is_answered(root, finding):
                continue
            first = found.setdefault(fault, finding)
            if first.ns != finding.ns and not scope.is_over:
                _reconcile(first, finding, root)
    return sorted(found.values(), key=lambda finding: (not finding.blocks, _CODES.index(finding.code)))


def _is_answered(root: Scope, finding: Finding) -> bool:
    """A subgraph's copy of a call, which has been mended in the thread's own messages."""
    results = (said.answers for transcript in root.transcripts for said in transcript.said if said.answers)
    return finding.code == "unanswered-tool-call" and finding.subject in results


def _reconcile(outer: Finding, inner: Finding, root: Scope) -> None:
    """A running subgraph has a copy of its parent's messages. It takes a new one only if it starts over."""
    outer.blocks |= inner.blocks
    if inner.blocks and not any(task.status == "interrupted" for task in root.head.all_tasks):
        outer.rerun = bool(outer.mends)
    elif any(mend.operation != "insert" for mend in outer.mends):
        outer.repair, outer.mends = None, ()  # the subgraph would hand the old message back
        outer.message += " It can be repaired once the subgraph has ended."


def _checks(scope: Scope) -> Iterator[Finding]:
    if scope.head.problem:
        return
    looping = list(loops(scope))
    yield from looping
    starts = (parse_path(found.path) for found in looping if found.path)
    yield from failed_tools(scope, before={str(key): int(index) for key, index in starts})
    for check in (swallowed_by_caller, unstored_step, bad_answers, dropped_tasks, lost_turns):
        yield from check(scope)
    # No model sees a finished subgraph's messages again, unless it keeps its own memory.
    if not scope.is_over or (":" not in scope.timeline.ns and scope.head.status == "done"):
        yield from broken_messages(scope)


def _scopes(scope: Scope, seen: set[str]) -> Iterator[Scope]:
    """Itself, then the subgraphs of the newest steps first."""
    yield scope
    timeline = scope.timeline
    for ns, task, is_over in _calls(scope) if scope.subgraphs.exist else ():
        if ns in seen:
            continue
        seen.add(ns)
        try:
            inner = StateReader(Timeline(timeline.store, timeline.thread_id, ns))
        except NotFound:  # pruned meanwhile
            continue
        yield from _scopes(Scope(inner, scope.subgraphs, scope.reach, task, is_over), seen)


def _calls(scope: Scope) -> Iterator[tuple[str, Task | None, bool]]:
    """Each subgraph with its task, and whether that went on. One that a new input abandoned no longer matters."""
    timeline = scope.timeline
    for step in scope.branch:
        for task in step.all_tasks:
            called = scope.subgraphs.of(timeline.ns, task)
            if task.status == "done":
                yield from ((ns, task, True) for ns in reversed(called))
            elif step is scope.head and not scope.is_over:
                yield from ((ns, task, ns != called[-1]) for ns in reversed(called))
    if scope.reach is None or timeline.is_loaded:  # with durability="exit", the calling step is not stored
        tasks = [task for step in timeline.load() for task in step.all_tasks]
        yield from ((ns, None, True) for ns in scope.subgraphs.without_owner(timeline.ns, tasks))
