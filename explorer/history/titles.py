"""A thread's title: the first user message, else the input's first text."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from explorer.errors import NotFound
from explorer.history.checkpoint import Checkpoint
from explorer.storage.store import Store
from explorer.values.decode import decode, split_list
from explorer.values.model import Value
from explorer.values.titles import MESSAGES, as_title, first_text, first_user_message
from explorer.worker.conventions import START

# Stores keep a state's keys in no common order. Where the input is gone, these most likely came from it.
_INPUT_KEYS = ("question", "query", "input", "prompt", "task", "issue", "request", "topic", "goal", "title")
_FIRST_ITEMS = 20


def read_titles(store: Store, heads: Mapping[str, str | None]) -> dict[str, str | None]:
    """`heads` has each thread's head id. Most titles take one small row, the oldest; the others also the head."""
    said: dict[str, str | None] = {}
    texts: dict[str, str | None] = {}
    oldest = store.oldest_ids(list(heads))
    for row in store.rows_with_values([(thread_id, "", first) for thread_id, first in oldest.items()]):
        checkpoint = Checkpoint(row)
        state, given = _state(checkpoint), _value(checkpoint, START)
        # The state has messages here only if older checkpoints are gone, and those came before this input.
        said[row.thread_id] = (first_user_message(state) if state else None) or first_user_message(given)
        if not said[row.thread_id]:
            texts[row.thread_id] = first_text(given) or first_text(state)
    later = [(thread_id, "", head) for thread_id, head in heads.items() if head and not said.get(thread_id)]
    for row in store.rows_with_values(later, MESSAGES):
        head, text = Checkpoint(row), texts.get(row.thread_id)
        message = first_user_message({MESSAGES: _messages(store, head)})
        # A message that quotes the input is a prompt, which a node has built around it.
        if message and not (text and text.strip() in message):
            said[row.thread_id] = message
    found = ((thread_id, said.get(thread_id) or texts.get(thread_id)) for thread_id in heads)
    return {thread_id: as_title(text) if text else None for thread_id, text in found}


def _state(checkpoint: Checkpoint) -> dict[str, Value]:
    present = checkpoint.state_channels()
    keys = dict.fromkeys([*(key for key in _INPUT_KEYS if key in present), *sorted(present)])
    return {key: _value(checkpoint, key) for key in keys}


def _value(checkpoint: Checkpoint, channel: str) -> Value:
    """Of a list, only the start."""
    blob = checkpoint.blob(channel)
    if blob is None:
        return None
    items = split_list(*blob)
    return decode(*blob) if items is None else [decode(blob[0], item) for item in items[:_FIRST_ITEMS]]


def _messages(store: Store, head: Checkpoint) -> Value:
    if MESSAGES in head.filled or MESSAGES not in head.versions:
        return _value(head, MESSAGES)
    with suppress(NotFound):  # the thread has just been deleted
        return next(_folded_messages(store, head.row.thread_id), None)
    return None


def _folded_messages(store: Store, thread_id: str) -> Iterator[Value]:
    """A DeltaChannel's value is not in the row."""
    from explorer.history.state_reader import StateReader
    from explorer.history.timeline import Timeline

    timeline = Timeline(store, thread_id)
    return (value for _, value in StateReader(timeline).channel_at([timeline.head], MESSAGES))
