"""Finds what a step wrote: in its tasks' writes where they tell, and else in the states before and after it."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from explorer.analysis.folding import CONVERSATION_KEY, EDITED_CALLS, is_stand_in
from explorer.analysis.subagents import hand_offs
from explorer.analysis.summaries.phrases import NOTHING, VALUE_WIDTH, Phrase, Summary, key_phrase, message_phrases
from explorer.history import channels, delta
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.subgraphs import Subgraphs
from explorer.history.timeline import Timeline
from explorer.history.writes import WriteReader
from explorer.storage.store import WriteRow
from explorer.values.decode import decode, split_list
from explorer.values.masking import without
from explorer.values.messages import ToolCall, is_conversation, role_of, tool_calls_of
from explorer.values.model import ABSENT, Opaque, Value, is_unreadable, item_id, same
from explorer.values.paths import lookup
from explorer.values.preview import counted, preview
from explorer.worker.conventions import END, RESUME, START

_BOOKKEEPING = ("__previous__", EDITED_CALLS)
_KEYS_LISTED = 6
_LAST_MESSAGES = 200
_STEPS_TO_A_CALL = 24  # middleware hooks lie between a call and its result

Written = dict[str, list[Value]]
"""By key, each value written to it. ABSENT stands for one that was not worth reading."""


class Summaries:
    def __init__(self, timeline: Timeline, subgraphs: Subgraphs) -> None:
        self._timeline, self._subgraphs = timeline, subgraphs
        self._writes = WriteReader(timeline)
        self._states = StateReader(timeline)  # its own, so that the inspector never waits for it
        self._lock = threading.Lock()

    def of(self, step: Step) -> Summary:
        with self._lock:
            return tuple(self._phrases(step)) or (NOTHING,)

    def _phrases(self, step: Step) -> Iterator[Phrase]:
        parent = self._timeline.get(step.parent_checkpoint_id)
        if step.problem:
            yield Phrase("note", str(step.problem))
        elif step.source == "input":
            yield from list(self._describe(step, self._input(step))) or [Phrase("note", "empty input")]
        elif step.source == "fork":
            yield Phrase("note", f"a copy of step {parent.step}" if parent and parent.step is not None else "a copy")
        elif parent and step.changed is not None:
            yield from self._changes(step, parent, step.changed)
        elif is_stand_in(step):
            yield Phrase("note", "holds the writes of the run that follows")
        else:
            if step.parent_checkpoint_id:
                yield Phrase("note", f"its parent is {'unreadable' if parent else 'missing'}; it holds")
            keys = sorted(filter(channels.is_state, {*step.filled, *self._timeline.delta_channels}))
            yield from (
                self._describe(step, self._from_states(step, None, keys)) if keys else [Phrase("note", "no values")]
            )

    def _changes(self, step: Step, parent: Step, keys: Sequence[str]) -> Iterator[Phrase]:
        if step.source == "update":
            edited = [key for key in keys if not self._is_only_stored_anew(step, parent, key)]
            if START in step.filled and not same(self._value(parent, START), self._value(step, START)):
                edited.append("the input")
            yield Phrase("note", f"edited {_listed(edited)}" if edited else "an edit that changed no value")
            return
        is_one_step = step.step is None or parent.step is None or step.step == parent.step + 1
        # Branches that ran the same tasks again share one set of writes, which is true of only one of them.
        has_own_writes = is_one_step and parent.checkpoint_id not in self._timeline.branch_points
        calls_subgraph = any(task.subgraphs and task.send_index is None for task in parent.all_tasks)
        handed = list(hand_offs(self._states, self._subgraphs, parent)) if is_one_step and calls_subgraph else []
        yield from (Phrase("hand-off", subagent.outcome) for subagent in handed)
        if has_own_writes:
            yield from self._answers(step, parent)
        written = self._from_writes(parent, keys) if has_own_writes else {}
        # A subgraph writes back the whole conversation, and not only what it added.
        unknown = [key for key in keys if key not in written or (calls_subgraph and _messages(key, written[key]))]
        written |= self._from_states(step, parent, unknown)
        yield from self._describe(step, written, handed_off=bool(handed))

    def _is_only_stored_anew(self, step: Step, parent: Step, key: str) -> bool:
        """An edit stores a snapshot of each DeltaChannel, also of those that it leaves alone."""
        if key not in self._timeline.delta_channels:
            return False
        before, after = self._value(parent, key), self._value(step, key)
        return not after if before is ABSENT else same(delta.spelled_like(before, after), after)

    def _input(self, step: Step) -> Written:
        starts = (task for task in step.tasks if task.name == START)
        if keys := [key for task in starts for key in task.writes if channels.is_state(key) and key != task.name]:
            return self._from_writes(step, keys)
        given = self._value(step, START)
        if isinstance(given, dict) and not role_of(given):
            return {str(key): [value] for key, value in given.items()}
        return {} if given is ABSENT else {"input": [given]}

    def _from_writes(self, holder: Step, keys: Sequence[str]) -> Written:
        written = {}
        for position, key in enumerate(keys):
            if CONVERSATION_KEY.search(key):
                values = list(map(_end_of, self._writes.whole(holder.checkpoint_id, key)))
            elif position < _KEYS_LISTED:
                rows = self._writes.small(holder.checkpoint_id, key)
                values = [ABSENT if row.data is None else decode(row.type, row.data) for row in rows]
            else:
                values = [ABSENT]
            if values:
                written[key] = values
        return written

    def _from_states(self, step: Step, parent: Step | None, keys: Sequence[str]) -> Written:
        written = {key: [ABSENT] for key in keys}
        for key in filter(CONVERSATION_KEY.search, keys):
            after = self._value(step, key)
            before = self._value(parent, key) if parent and is_conversation(after) else ABSENT
            if is_conversation(after) and not is_unreadable(before):
                added = _added(before if isinstance(before, list) else [], after)
                written[key] = [added[-_LAST_MESSAGES:] or ABSENT]
            elif is_unreadable(after):
                written[key] = [after]
        return written

    def _value(self, step: Step, key: str) -> Value:
        return next((value for _, value in self._states.channel_at([step], key)), ABSENT)

    def _answers(self, step: Step, parent: Step) -> Iterator[Phrase]:
        if asked := {task.id for task in parent.all_tasks if task.interrupts}:
            rows = self._writes.small(parent.checkpoint_id, RESUME)
            stored = (decode(row.type, row.data) for row in rows if row.task_id in asked)
            answers = [answer for value in stored if isinstance(value, list) for answer in value]
            if answers := [_answer_text(self._mask(step, answer)) for answer in answers]:
                yield Phrase("note", f"answered {_listed(answers)}")

    def _describe(self, step: Step, written: Written, *, handed_off: bool = False) -> Iterator[Phrase]:
        mask = partial(self._mask, step)
        others: list[str] = []
        empty: list[str] = []  # the least telling, so they come last
        for key, values in written.items():
            if phrases := list(message_phrases(_messages(key, values), partial(self._call, step, key), mask)):
                is_transfer = handed_off and phrases[-1].kind == "result"  # it would only say the same again
                yield from phrases[:-2] if is_transfer else phrases
            elif key not in _BOOKKEEPING:
                value = values[0] if len(values) == 1 else ABSENT
                if not isinstance(value, str) and len(preview(value)) > VALUE_WIDTH:
                    value = ABSENT
                [value] = mask({key: value}).values()  # a secret may be known only by its key
                (empty if value in ("", [], {}, None) else others).append(
                    key_phrase("returned" if key == END else key, value)
                )
        if others or empty:
            yield Phrase("keys", _listed(others + empty))

    def _call(self, step: Step, key: str, call_id: str) -> ToolCall | None:
        """The call as it ran, which a reviewer may have edited."""
        for earlier in islice(self._timeline.ancestors(step), _STEPS_TO_A_CALL):
            changed, parent = earlier.changed or (), self._timeline.get(earlier.parent_checkpoint_id)
            if earlier is step or parent is None or key not in changed:
                continue
            if parent.checkpoint_id in self._timeline.branch_points or earlier.source != "loop":
                break
            written = self._from_writes(parent, [name for name in (key, EDITED_CALLS) if name in changed])
            if found := _call_among(_messages(key, written.get(key, [])), call_id, written.get(EDITED_CALLS, [])):
                return found
        conversation = self._value(step, key)
        edits = [self._value(step, EDITED_CALLS)] if EDITED_CALLS in step.filled else []
        return _call_among(conversation, call_id, edits) if isinstance(conversation, list) else None

    def _mask(self, step: Step, value: Value) -> Value:
        return value if step.is_revealed else without(self._timeline.secrets.known(), value)


def _end_of(row: WriteRow) -> Value:
    """A write, or the last items of one that holds a whole conversation."""
    items = split_list(row.type, row.data)
    if items is None or len(items) <= _LAST_MESSAGES:
        return decode(row.type, row.data)
    return [decode(row.type, item) for item in items[-_LAST_MESSAGES:]]


def _messages(key: str, values: list[Value]) -> list[Value]:
    """The messages among the values that were written to a key."""
    items = []
    for value in values:
        if isinstance(value, Opaque) or value is ABSENT:
            return []
        if (replacement := delta.overwritten_with(value)) is not ABSENT:
            return [{"type": "remove", "content": "", "id": "__remove_all__"}] if is_conversation(replacement) else []
        items += value if isinstance(value, list) else [value]
    if key == "messages":
        items = list(map(delta.spelled_out, items))
    return items if all(map(role_of, items)) else []


def _added(before: list[Value], after: list[Value]) -> list[Value]:
    if after[: len(before)] == before:
        return after[len(before) :]
    known = {item_id(message): message for message in before}
    return [message for message in after if known.get(item_id(message)) != message]


def _call_among(messages: list[Value], call_id: str, edits: list[Value]) -> ToolCall | None:
    for edit in edits:
        match lookup(edit, [call_id]):
            case {"name": str(name), "args": arguments}:
                return ToolCall(call_id, name, arguments)
    calls = (call for message in reversed(messages) if role_of(message) == "ai" for call in tool_calls_of(message))
    return next((call for call in calls if call.id == call_id), None)


def _answer_text(answer: Value) -> str:
    match answer:
        case {"decisions": list(decisions)}:
            return ", ".join(map(_answer_text, decisions))
        case {"type": str(decision)} | [{"type": str(decision)}]:
            return decision
    return preview(answer, 40)


def _listed(names: list[str]) -> str:
    more = f" and {counted(len(names) - _KEYS_LISTED, 'other')}" if len(names) > _KEYS_LISTED else ""
    return ", ".join(names[:_KEYS_LISTED]) + more
