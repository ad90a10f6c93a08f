"""A subgraph or a tool failed, and the run went on as if it had not."""

from collections.abc import Iterator

from explorer.analysis.findings.answers import last_answer
from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.tool_calls import Pairing, pair
from explorer.analysis.findings.transcript import Transcript
from explorer.analysis.no_result import stands_in_for_result
from explorer.values.error_text import error_line
from explorer.values.model import ABSENT
from explorer.values.paths import lookup
from explorer.worker.conventions import node_names

_NOT_FAILURES = ("CancelledError", "ParentCommand", "GraphInterrupt")


def swallowed_by_caller(scope: Scope) -> Iterator[Finding]:
    culprit = scope.head.culprit
    if not scope.is_over or not culprit or culprit.status != "failed" or (scope.caller and scope.caller.error):
        return
    ns, checkpoint_id = scope.timeline.ns, scope.head.checkpoint_id
    for inner in scope.subgraphs.origin(scope.timeline, culprit)[-1:]:
        ns, checkpoint_id, culprit = inner.ns, inner.head.checkpoint_id, inner.head.culprit or culprit
    if (culprit.error or "").startswith(_NOT_FAILURES):
        return
    place = " › ".join((*node_names(ns), culprit.name or "a task"))
    text = f"{place} failed, and the run went on: {scope.quote(error_line(culprit.error))}"
    found = scope.found("swallowed-error", text, task_id=culprit.id, subject=ns)
    found.ns, found.checkpoint_id = ns, checkpoint_id
    yield found


def failed_tools(scope: Scope, *, before: dict[str, int]) -> Iterator[Finding]:
    """`before` has, by key, the index from which a loop explains the failures."""
    for transcript in scope.transcripts:
        if not any(said.failed for said in transcript.said):
            continue
        pairing, last_reply = pair(transcript, set()), transcript.last("ai")
        since = -1 if scope.reach is None else transcript.last("human")  # a quick look is at the last turn
        failures: dict[str, list[int]] = {}
        for index, (_, call) in pairing.call_of.items():
            said = transcript.said[index]
            went_on = since < index < min(last_reply, before.get(transcript.key, last_reply))
            if not said.failed or not went_on or stands_in_for_result(said.text):
                continue
            if not _was_corrected(transcript, pairing, index) and not _was_declined(scope, transcript, index):
                failures.setdefault(call.name, []).append(index)
        for indexes in failures.values():
            index, call = indexes[-1], pairing.call_of[indexes[-1]][1]
            others = f" ({len(indexes) - 1:,} earlier calls failed too)" if len(indexes) > 2 else ""
            others = " (an earlier call failed too)" if len(indexes) == 2 else others
            error = scope.quote(transcript.said[index].text)
            text = f"The tool {scope.quote_call(call)} failed{others}, and the run went on: {error}"
            at = transcript.step_that_added(index, scope)
            yield scope.found("swallowed-error", text, at, path=transcript.path(index), subject=str(call.id))


def _was_corrected(transcript: Transcript, pairing: Pairing, index: int) -> bool:
    """Whether the model tried the tool again at once, until it worked or is about to run."""
    said, name = transcript.said, pairing.call_of[index][1].name
    for later in range(index + 1, len(said)):
        if said[later].role == "tool":
            caller, call = pairing.call_of.get(later, (-1, None))
            if caller > index and call and call.name == name and not said[later].failed:
                return True
        elif not any(call.name == name for call in said[later].calls):
            return False
    return bool(said[-1].calls)


def _was_declined(scope: Scope, transcript: Transcript, index: int) -> bool:
    """A person's refusal is stored as an error too, in words of their own. The task that asked them wrote it."""
    call_id = transcript.said[index].answers
    if "hitl_interrupt_decision" in str(transcript.said[index].message):  # newer releases of LangChain mark it
        return True
    for step in scope.branch:
        for task in step.all_tasks:
            if not task.interrupts or transcript.key not in task.writes:
                continue
            state = scope.reader.read(step)
            written = [write.value for write in state.output_of(task.id) if write.channel == transcript.key]
            items = [item for value in written for item in (value if isinstance(value, list) else [value])]
            if any(lookup(item, ["tool_call_id"]) == call_id for item in items):
                answer = last_answer(state, task)
                return answer is ABSENT or lookup(answer, ["type"]) not in ("approve", "edit")
    return False
