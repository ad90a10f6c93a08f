"""Pairs tool calls with their results, as a provider does: each result must come right after its call."""

from dataclasses import dataclass, field

from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.transcript import Said, Transcript
from explorer.values.messages import ToolCall, blocks_of
from explorer.values.model import Value
from explorer.values.paths import lookup
from explorer.worker.conventions import EDGE_TO, ERROR, START


@dataclass
class OpenCall:
    index: int
    call: ToolCall
    due_at: int
    """Where its result belongs: after those that its message has."""
    misplaced_at: int | None = None
    """The index of a result that came too late."""


@dataclass
class Pairing:
    unanswered: list[OpenCall] = field(default_factory=list)
    orphans: list[int] = field(default_factory=list)
    second_results: list[int] = field(default_factory=list)
    call_of: dict[int, tuple[int, ToolCall]] = field(default_factory=dict)
    """By a result's index, the index of the message that called, and the call."""


def pair(transcript: Transcript, skipped: set[int]) -> Pairing:
    pairing, known = Pairing(), set[str | None]()
    current: list[OpenCall] = []
    for index, said in enumerate(transcript.said):
        if index in skipped:
            continue
        if said.role != "tool":
            pairing.unanswered += current
            current = [OpenCall(index, call, index + 1) for call in said.calls if call.id]
            known.update(call.id or None for call in said.calls)
            # A provider's own message keeps its calls among its blocks.
            known.update(str(lookup(block, ["id"])) for block in (blocks_of(said.message) if said.role == "ai" else ()))
            continue
        for waiting in current:
            waiting.due_at = index + 1
        late = (each for each in reversed(pairing.unanswered) if each.misplaced_at is None)
        if caller := next((each for each in current if each.call.id == said.answers), None):
            current.remove(caller)
        elif caller := next((each for each in late if each.call.id == said.answers), None):
            caller.misplaced_at = index
        elif any(call.id == said.answers for _, call in pairing.call_of.values()):
            pairing.second_results.append(index)
        elif said.answers and said.answers not in known and None not in known:
            pairing.orphans.append(index)
        if caller:
            pairing.call_of[index] = (caller.index, caller.call)
    pairing.unanswered += current
    if pairing.orphans and _is_log(transcript, pairing.orphans[0]):
        pairing.orphans = []
    return pairing


def _is_log(transcript: Transcript, first_result: int) -> bool:
    """Nodes that sign their messages and never call a tool keep a record for people, which no model is sent."""
    replies = [said for said in transcript.said if said.role == "ai"]
    follows_reply = any(said.role == "ai" for said in transcript.said[:first_result])
    return follows_reply and all(said.message.get("name") and not said.calls for said in replies)


def is_lost(waiting: OpenCall, transcript: Transcript, scope: Scope) -> bool:
    """Whether no result is coming. A repair of a call that is due, running or waiting would destroy its real result."""
    head, said, call_id = scope.head, transcript.said, str(waiting.call.id)
    last_reply = transcript.last("ai")
    if waiting.misplaced_at is not None:  # a later reply shows that the provider took it
        return last_reply < waiting.misplaced_at
    if head.status == "done":
        return True
    due = [str(task.name).lower() for task in head.tasks if task.status != "done"]
    if any(name.startswith("patchtoolcalls") for name in due):  # Deep Agents is about to mend it
        return False
    pending = [write.value for writes in scope.state.writes.values() for write in writes if write.channel != ERROR]
    if any(_is_for(value, call_id) for value in (*scope.state.sent, *pending, scope.state.input)):
        return False
    if waiting.index < last_reply:
        return True
    if waiting.due_at == len(said):
        # The tools have run and left this one out, and the provider has said so.
        return waiting.due_at > waiting.index + 1 and call_id in scope.error
    if any("tool" in name for name in due):
        return False
    return head.status in ("failed", "pending") or _precedes_input(waiting, transcript, scope)


def discarded_result(waiting: OpenCall, transcript: Transcript, scope: Scope) -> Value | None:
    """The result of a tool that finished beside one that did not. New input dropped it, but its row is still there."""
    caller = transcript.said[waiting.index].content
    for step in scope.branch[1:]:
        finished = [task for task in step.tasks if task.status == "done" and transcript.key in task.writes]
        if not finished or len(finished) == len(step.tasks):
            continue
        state = scope.reader.read(step)
        then = state.values.get(transcript.key)
        # Some models use a call's id again in a later turn.
        if not isinstance(then, list) or len(then) != waiting.index + 1 or Said.of(then[-1]).content != caller:
            continue
        for task in finished:
            # A result that came with other updates would claim what the state does not show.
            output = [write for write in state.output_of(task.id) if not write.channel.startswith(EDGE_TO)]
            if len(output) == 1:
                written = output[0].value if isinstance(output[0].value, list) else [output[0].value]
                if len(written) == 1 and Said.of(written[0]).answers == waiting.call.id:
                    return written[0]
    return None


def _precedes_input(waiting: OpenCall, transcript: Transcript, scope: Scope) -> bool:
    """New input discards the tasks that were due, so a question that waits now is not about this call."""
    first = next((step for step in reversed(scope.run) if START in step.ran), None)
    values = scope.reader.channel_at([first] if first else [], transcript.key)
    return any(isinstance(value, list) and len(value) > waiting.due_at for _, value in values)


def _is_for(value: Value, call_id: str) -> bool:
    """Whether a Send's input is this call, or a write that waits to be applied holds its result."""
    if isinstance(value, list):
        return any(_is_for(item, call_id) for item in value)
    if not isinstance(value, dict):
        return False
    is_call = value.get("id") == call_id and "args" in value
    inside = (value.get(key) for key in ("tool_call", "value"))
    return is_call or value.get("tool_call_id") == call_id or any(_is_for(each, call_id) for each in inside)
