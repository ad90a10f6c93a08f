"""What an action will do, known before anything is written."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from explorer.analysis.diff import Difference, diff
from explorer.errors import Advice
from explorer.history.timeline import Timeline
from explorer.runner.actions import Action
from explorer.runner.choices import Conflict, ContextField
from explorer.runner.secrets import without
from explorer.values.decode import decode
from explorer.values.model import ABSENT, Opaque, Value
from explorer.values.secrets import looks_secret
from explorer.worker.protocol import Blob, Carried, Drift, Mark, RehearsalReport, RunSettings, RunValue, TaskReport

_LOOK_BACK = 40  # how far a branch point is looked for, so that a long thread is not read whole


class PlannedTask(NamedTuple):
    id: str
    name: str
    input: Value
    """A Send's own input, or ABSENT."""
    mark: Mark | None
    """What became of it before, or None for a task that has never been due."""
    within: Value = ABSENT
    """In a subgraph: the input of the Send that started it, such as a tool call."""


class GivenAnswer(NamedTuple):
    name: str
    question: Value
    answer: Value


@dataclass(frozen=True)
class Rehearsal:
    action: Action
    checkpoint: str
    """The short id of the checkpoint that the action starts from."""
    head: str
    """The short id of the thread's head so far."""
    graph: str
    python: str
    langgraph: str
    runs: bool
    """False if the action only stores a checkpoint. `tasks` are then those that a later resume runs."""
    tasks: tuple[PlannedTask, ...]
    reused: tuple[PlannedTask, ...]
    answers: tuple[GivenAnswer, ...]
    differences: tuple[Difference, ...]
    carried: tuple[Carried, ...]
    """The renames and the removals of old keys that apply to this thread."""
    drifts: tuple[Drift, ...]
    """How the thread still differs from today's graph."""
    next_before: tuple[str, ...]
    next_after: tuple[str, ...]
    as_node: str | None
    """The node as which the edit counts, or None if the schedule is kept."""
    breakpoints: tuple[str, ...]
    """Those being passed, such as `before apply`."""
    ran_elsewhere: tuple[str, ...]
    """The nodes that already ran after this checkpoint, on another branch."""
    stop_before: tuple[str, ...]
    """Those of them that the run could stop before. Pass them to `Session.run` if the user wants that."""
    nodes: tuple[str, ...]
    notes: tuple[Advice, ...]
    max_steps: int
    head_seconds: float | None
    """How long ago the thread was last active."""
    config: tuple[RunValue, ...]
    """A secret is masked, here and in `context`."""
    context: tuple[RunValue, ...] | None
    recursion_limit: RunValue
    store: str | None
    conflicts: tuple[Conflict, ...]
    context_fields: tuple[ContextField, ...]
    """Like `conflicts`, these are left for the user to decide, and nothing runs until they have."""
    subagent: str = ""
    """The name and the assignment of the subgraph in which the action starts."""
    missing_secrets: tuple[str, ...] = ()
    """The config's secret keys that an earlier action replaced. They must be given again."""


def value_of(blob: Blob | None) -> Value:
    return ABSENT if blob is None else decode(blob.type, base64.b64decode(blob.base64))


def _shown(key: str, value: Value, secrets: list[str]) -> Value:
    if isinstance(value, dict):
        return {inner: _shown(inner, item, secrets) for inner, item in value.items()}
    if isinstance(value, list) and not looks_secret(key, value):
        return [_shown(key, item, secrets) for item in value]
    return Opaque("masked") if value and looks_secret(key, value) else without(secrets, value)


def read_choices(settings: RunSettings, secrets: list[str]) -> tuple[tuple[Conflict, ...], tuple[ContextField, ...]]:
    conflicts = (
        Conflict(key, _shown(key, stored, secrets), _shown(key, code, secrets))
        for key, stored, code in settings.conflicts
    )
    fields = (
        ContextField(*each)._replace(
            default=_shown(each.name, each.default, secrets), suggested=_shown(each.name, each.suggested, secrets)
        )
        for each in settings.context_fields
    )
    return tuple(conflicts), tuple(fields)


def read_rehearsal(report: RehearsalReport, later: Sequence[str], secrets: list[str], **known: Any) -> Rehearsal:
    """`later` are the nodes that ran on other branches. `known` are the fields that need no worker."""
    reused, settings = {task.id for task in report.reused}, report.settings

    def shown(blob: Blob | None) -> Value:
        return without(secrets, value_of(blob))

    def run_values(values: list[RunValue]) -> tuple[RunValue, ...]:
        return tuple(each._replace(value=_shown(each.key, each.value, secrets)) for each in values)

    def planned(task: TaskReport) -> PlannedTask:
        elsewhere = task.mark in (None, "unknown") and task.name in later and task.id not in reused
        return PlannedTask(
            task.id, task.name, shown(task.input), "elsewhere" if elsewhere else task.mark, shown(task.within)
        )

    due = {task.name.partition("/")[0] for task in report.tasks}
    conflicts, context_fields = read_choices(settings, secrets)
    return Rehearsal(
        graph=report.graph,
        python=report.python,
        langgraph=report.langgraph,
        runs=report.runs,
        tasks=tuple(map(planned, report.tasks)),
        reused=tuple(map(planned, report.reused)),
        answers=tuple(GivenAnswer(each.name, shown(each.question), shown(each.answer)) for each in report.answers),
        differences=tuple(diff(value_of(report.before), value_of(report.after))),
        carried=tuple(report.carried),
        drifts=tuple(report.drifts),
        next_before=tuple(report.next_before),
        next_after=tuple(report.next_after),
        as_node=report.as_node,
        breakpoints=tuple(report.breakpoints),
        ran_elsewhere=tuple(later),
        stop_before=tuple(name for name in later if report.runs and name in report.nodes and name not in due),
        nodes=tuple(report.nodes),
        notes=tuple(report.notes),
        config=run_values(settings.config),
        context=None if settings.context is None else run_values(settings.context),
        recursion_limit=settings.recursion_limit,
        store=report.store,
        conflicts=conflicts,
        context_fields=context_fields,
        missing_secrets=settings.missing_secrets,
        **known,
    )


def ran_after(timeline: Timeline, checkpoint_id: str) -> list[str]:
    """The nodes that ran beyond this checkpoint: in its descendants, or on the branches that its own has left."""
    origin = timeline.find(checkpoint_id)
    for step in islice(timeline.ancestors(origin), _LOOK_BACK):
        if step.source in ("update", "fork") and (parent := timeline.get(step.parent_checkpoint_id)):
            origin = parent
        elif step.source == "input":
            break
    depths = {origin.checkpoint_id: 0}  # in steps that ran, since an edit takes a step's number too
    for step in reversed(timeline.steps):
        if step.parent_checkpoint_id in depths:
            depths[step.checkpoint_id] = depths[step.parent_checkpoint_id] + (step.source == "loop")
    here = depths.get(checkpoint_id, 0)
    beyond = (step for step in reversed(timeline.steps) if depths.get(step.checkpoint_id, 0) > here)
    return list(dict.fromkeys(name for step in beyond for name in step.ran if not name.startswith("__")))
