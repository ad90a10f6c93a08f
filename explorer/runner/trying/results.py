"""What a try found, with its secrets masked."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal, NamedTuple

from explorer.analysis.diff import Difference, diff_runs
from explorer.runner.rehearsal import value_of
from explorer.runner.secrets import without
from explorer.values.messages import role_of, text_of, usage_of
from explorer.values.model import ABSENT, Value
from explorer.worker.conventions import GOTO, SENDS
from explorer.worker.protocol import Blob, CallSource, ModelCallReport, TriedReport

Verdict = Literal["same", "changed", "fixed", "failed", "asks", "stopped"]

SENT = "$sent"
"""Where an output shows the inputs of its Sends."""


class ModelCall(NamedTuple):
    """A request as today's code makes it. The original run's was never stored."""

    node: str
    model: str
    source: CallSource
    """Who answered. "none" if the call was not made."""
    messages: list[Value]
    tools: list[Value]
    options: dict[str, Value]
    reply: Value
    error: str | None

    @property
    def system(self) -> str | None:
        texts = [text_of(message) for message in self.messages if role_of(message) == "system"]
        return "\n\n".join(texts) if texts else None

    @property
    def tokens(self) -> tuple[int, int] | None:
        """In and out, as the reply counts them."""
        return usage_of(self.reply) if isinstance(self.reply, dict) else None


class ToolCall(NamedTuple):
    node: str
    name: str
    source: CallSource
    arguments: Value


@dataclass(frozen=True)
class TaskResult:
    """One run of one task."""

    thread_id: str
    ns: str
    checkpoint_id: str
    """The one that the try started from."""
    task_id: str
    """The recorded task's, if there is one."""
    name: str
    verdict: Verdict
    attempt: int = 1
    step: int = 1
    label: str = ""
    """Its name, after those of the subgraphs around it."""
    reason: str | None = None
    """Why it was stopped."""
    error: str | None = None
    traceback: str | None = None
    seconds: float = 0
    input: Value = ABSENT
    """A Send's own input."""
    output: Value = ABSENT
    recorded: Value = ABSENT
    recorded_error: str | None = None
    differences: tuple[Difference, ...] = ()
    next: tuple[str, ...] = ()
    questions: tuple[Value, ...] = ()
    model_calls: tuple[ModelCall, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()


def read_result(
    report: TriedReport,
    secrets: list[str],
    place: tuple[str, str, str],
    attempt: int,
    failed: Container[str | None] = (),
) -> TaskResult:
    """`failed` are the ids of the recorded tasks that failed, which those whose router raised did with an output."""

    def shown(blob: Blob | None) -> Value:
        return without(secrets, value_of(blob))

    def model_call(call: ModelCallReport) -> ModelCall:
        return ModelCall(call.node, call.model, call.source, *shown(call.exchange), call.error)  # type: ignore[call-arg]

    # Compared before they are masked, or two different secrets would be the same.
    output, recorded = value_of(report.output), value_of(report.recorded)
    differences = differences_between(recorded, output) if report.output else []
    verdict: Verdict
    if report.status != "finished":
        verdict = report.status
    elif report.task_id in failed or (report.recorded is None and report.recorded_error):
        verdict = "fixed"
    else:
        verdict = "changed" if differences or report.recorded is None else "same"
    return TaskResult(
        *place,
        task_id=report.task_id,
        name=report.name,
        verdict=verdict,
        attempt=attempt,
        step=report.step + 1,
        label=report.label,
        reason=report.reason,
        error=report.error,
        traceback=report.traceback or None,
        seconds=report.seconds,
        input=shown(report.input),
        output=_named(without(secrets, output)),
        recorded=_named(without(secrets, recorded)),
        recorded_error=report.recorded_error,
        differences=tuple(_masked(each, secrets) for each in differences),
        next=tuple(report.next),
        questions=tuple(shown(report.questions)),
        model_calls=tuple(map(model_call, report.model_calls)),
        tool_calls=tuple(ToolCall(*call[:3], shown(call.arguments)) for call in report.tool_calls),
    )


def _named(output: Value) -> Value:
    return (
        {SENT if key == SENDS else key: value for key, value in output.items()} if isinstance(output, dict) else output
    )


def _masked(difference: Difference, secrets: list[str]) -> Difference:
    """Under its own key, which may be what marks it as a secret."""
    key = difference.path[-1]
    before, after = (next(iter(without(secrets, {key: side}).values())) for side in difference[2:])
    return difference._replace(before=before, after=after)


def differences_between(before: Value, after: Value) -> list[Difference]:
    """A Send mostly repeats the update, so its input counts only where nothing else differs."""
    found = list(diff_runs(_named(before) if isinstance(before, dict) else {}, _named(after)))
    found = [each for each in found if each.path[0] != SENT] or found
    return [each for each in found if each.before is not ABSENT or each.path != (GOTO,) or each.after]


@dataclass(frozen=True)
class TryOutcome:
    """The last event of every try."""

    results: tuple[TaskResult, ...]
    cancelled: bool = False
    error: str | None = None
    """What went wrong outside any task, such as the worker's death."""
    traceback: str = ""
    store_writes: int = 0
    """The items written to a long-term Store, and thrown away."""

    @property
    def ok(self) -> bool:
        return not (self.error or self.cancelled or any(result.verdict == "failed" for result in self.results))

    def attempts(self) -> list[list[TaskResult]]:
        found: dict[int, list[TaskResult]] = {}
        for result in self.results:
            found.setdefault(result.attempt, []).append(result)
        return list(found.values())

    def variants(self) -> list[list[int]]:
        """The attempts' numbers, grouped by what came of them, the commonest first."""
        groups: list[list[list[TaskResult]]] = []
        for attempt in self.attempts():
            if group := next((group for group in groups if _are_alike(group[0], attempt)), None):
                group.append(attempt)
            else:
                groups.append([attempt])
        return sorted(([each[0].attempt for each in group] for group in groups), key=len, reverse=True)


def _are_alike(first: list[TaskResult], second: list[TaskResult]) -> bool:
    return len(first) == len(second) and all(
        (a.name, a.verdict, a.error) == (b.name, b.verdict, b.error)
        and not any(diff_runs([a.output, list(a.questions)], [b.output, list(b.questions)]))
        for a, b in zip(first, second, strict=True)
    )
