"""Runs that go round without progress. Other arguments or other results, as in paging, are progress."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.limits import FAILING_REPEATS, REPEATS, SURE_REPEATS
from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.transcript import Said, Transcript
from explorer.history.step import Step
from explorer.history.threads import name_counts
from explorer.values.messages import blocks_of
from explorer.values.model import Value, is_unreadable, same

_LONGEST_CYCLE = 16
_NUMBER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\w*\d\w*", re.I)
_ERROR_TEXT = re.compile(r"\W*\w*(error|exception)\b", re.I)
"""Many tools return their error as an ordinary result."""


def loops(scope: Scope) -> Iterator[Finding]:
    found = next(filter(None, (_repeated_calls(transcript, scope) for transcript in scope.transcripts)), None)
    if found := found or _repeated_steps(scope):
        yield found


def _cycles(items: Sequence[object]) -> Iterator[tuple[int, int]]:
    """Each period with which the end of `items` repeats, and how many items take part."""
    for period in range(1, min(_LONGEST_CYCLE, len(items) // 2) + 1):
        earlier = range(len(items) - period - 1, -1, -1)
        yield period, len(items) - 1 - next((n for n in earlier if items[n] != items[n + period]), -1)


def _gist(said: Said) -> object:
    """A message without what differs each time: its ids, the words around a call, and the numbers in an error."""
    if said.calls:
        return [(call.name, call.arguments) for call in said.calls]
    if said.role != "tool":
        return said.content
    if said.failed or _ERROR_TEXT.match(said.text):
        return _NUMBER.sub("#", said.text)
    return [
        block.replace(said.answers or "", "") if isinstance(block, str) else block for block in blocks_of(said.message)
    ]


def _repeated_calls(transcript: Transcript, scope: Scope) -> Finding | None:
    said, has_ended = transcript.said, scope.head.status == "done"
    # An agent's report may be stored as a human message too, but has the agent's name.
    asked = (n for n in reversed(range(len(said))) if said[n].role == "human" and not said[n].message.get("name"))
    start, end = next(asked, -1) + 1, len(said)
    while has_ended and end > start and said[end - 1].role == "ai":  # its last words, or a limit's
        end -= 1
    for period, length in _cycles([_gist(each) for each in said[start:end]]):
        first = next((n for n in range(end - length, end) if said[n].calls), end)
        cycle, repeats = said[first : first + period], (end - first) // period
        results = [each for each in cycle if each.role == "tool"]
        fails = any(each.failed for each in results)
        if not results or repeats < (SURE_REPEATS if has_ended else FAILING_REPEATS if fails else REPEATS):
            continue
        calls = " → ".join(scope.quote_call(call) for each in cycle for call in each.calls)
        outcome = f": {scope.quote(results[0].text)}" if len(results) == 1 and results[0].text else "."
        text = (
            f"In a loop, {calls} ran {repeats:,} times since {transcript.path(first)}, "
            f"each time with the same {'error' if fails else 'result'}{outcome}"
        )
        # After an edit or a new input, the run may go another way.
        blocks = scope.head.status in ("pending", "failed") and bool(scope.run)
        return scope.found(
            "loop",
            text,
            transcript.step_that_added(first, scope),
            path=transcript.path(first),
            likely=not fails and repeats < SURE_REPEATS,
            blocks=blocks,
            subject=str(sorted(call.name for each in cycle for call in each.calls)),
        )
    return None


def _repeated_steps(scope: Scope) -> Finding | None:
    """Nodes that hand the work round, in a run that has not ended."""
    if scope.head.status != "pending":
        return None
    steps = [step for step in reversed(scope.run) if step.ran]
    for period, length in _cycles([step.ran for step in steps]):
        if length < period * SURE_REPEATS:
            continue
        laps = steps[::-1][: period * SURE_REPEATS : period]
        if not _stands_still(scope, laps, may_grow=period > 1):
            continue
        cycle = " → ".join(name_counts(step.ran) for step in steps[-length:][:period])
        began = f"since step {steps[-length].step}" if scope.reach is None else "or more"
        text = f"In a loop, {cycle} ran {length // period:,} times {began}, and the state gained nothing new."
        return scope.found("loop", text, steps[-length], likely=True, blocks=True, subject=cycle)
    return None


def _stands_still(scope: Scope, laps: list[Step], *, may_grow: bool) -> bool:
    """Whether each lap left the state as it was, but for the same items once more at the end of a list."""
    gains: list[dict[str, list[object]]] = []
    for later, earlier in pairwise(map(scope.reader.read, laps)):
        if later.problem or later.values.keys() != earlier.values.keys() or not same(later.sent, earlier.sent):
            return False
        gains.append({})
        for key, value in later.values.items():
            if is_unreadable(value):
                return False
            if not same(value, before := earlier.values[key]):
                if not may_grow or not (gain := _gain(before, value)):
                    return False
                gains[-1][key] = gain
        if gains[-1] != gains[0]:
            return False
    return True


def _gain(before: Value, after: Value) -> list[object]:
    is_longer = isinstance(before, list) and isinstance(after, list) and same(after[: len(before)], before)
    return [_gist(Said.of(item)) for item in after[len(before) :]] if is_longer else []
