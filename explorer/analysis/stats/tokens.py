"""The tokens of a conversation, and of the subagents that worked for it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from explorer.analysis.stats.counting import ThreadCount
from explorer.analysis.stats.messages import Message, Place, read_message
from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.messages import is_conversation, tokens_of, usage_of
from explorer.values.model import Value, item_id

Tokens = tuple[int, int]
"""Input and output."""


def conversation_tokens(messages: Sequence[Value]) -> Tokens:
    """A message that a reducer doubled was still paid for once."""
    return _sum(tokens for _, tokens in {_identity(message) for message in _with_usage(messages)})


class SubagentTokens:
    """Counts a thread once, and then answers for any of its steps."""

    def __init__(self, timeline: Timeline, *, has_subgraphs: bool) -> None:
        self._timeline = timeline
        self.is_counted = not has_subgraphs
        self.is_awaited = False
        """Whether `at` last had to answer None."""
        self._continued: set[str] = set()
        self._work: Iterator[object] | None = None
        self._replies: defaultdict[str, list[tuple[Place, Message]]] = defaultdict(list)
        """By the namespace that made them, and by each one around it."""
        self._lock = threading.Lock()

    def count(self, on_row: Callable[[], object] = lambda: None) -> None:
        """`on_row` may raise to pause. The next call goes on from there."""
        with self._lock:
            while not self.is_counted:  # work that a failed read has ended starts over
                self._work = self._work or self._counting()
                for _ in self._work:
                    on_row()
                self._work = None

    def _counting(self) -> Iterator[object]:
        timeline = self._timeline
        count = ThreadCount(timeline.store, timeline.thread_id)
        yield from map(count.add, timeline.store.scan([timeline.thread_id]))
        yield from iter(timeline.load_more, False)
        count.finish()
        for _, place, message in count.messages.distinct():
            for ns in accumulate(place.ns.split("|"), "{}|{}".format) if message.tokens and place.ns else ():
                self._replies[ns].append((place, message))
        self._continued, self.is_counted = count.runs.continued, True

    def at(self, step: Step) -> Tokens | None:
        """What subgraphs used on the way to the step, beyond the messages in its state. None until `count` is done."""
        self.is_awaited = not self.is_counted
        if self.is_awaited:
            return None
        if not self._replies:
            return 0, 0
        # Where this branch was forked off, what ran next belongs to the other one.
        steps = pairwise(self._timeline.ancestors(step))
        own_past = (
            past for child, past in steps if child.source == "loop" or past.checkpoint_id not in self._continued
        )
        called = {ns for past in (step, *own_past) for task in past.all_tasks for ns in task.subgraphs}
        is_head = step.checkpoint_id == self._timeline.ids[0]
        own = [m for value in step.state.values.values() if is_conversation(value) for m in _with_usage(value)]
        ids = {_identity(message) for message in own}
        contents = {found.content for message in own if item_id(message) is None and (found := read_message(message))}
        replies = {id(reply[1]): reply for ns in called for reply in self._replies.get(ns, ())}
        return _sum(
            message.tokens or (0, 0)
            for place, message in replies.values()
            if is_head or place.stored_at < step.checkpoint_id
            if (message.id, message.tokens) not in ids and message.content not in contents
        )


def _with_usage(messages: Sequence[Value]) -> Iterable[Value]:
    return (message for message in messages if usage_of(message))


def _identity(message: Value) -> tuple[object, Tokens]:
    found = item_id(message)
    return object() if found is None else found, tokens_of([message])


def _sum(amounts: Iterable[Tokens]) -> Tokens:
    read = written = 0
    for amount in amounts:
        read, written = read + amount[0], written + amount[1]
    return read, written
