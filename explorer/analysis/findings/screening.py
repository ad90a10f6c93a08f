"""Tells healthy threads by their heads. It says so only where no check would find anything, and else leaves it open."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from explorer.analysis.findings.limits import FAILING_REPEATS, LONG_CONTEXT, REJECTED_CONTEXT
from explorer.history import delta
from explorer.history.checkpoint import Checkpoint
from explorer.history.checkpoint_ids import form_one_line
from explorer.history.schedule import has_ended
from explorer.history.step import read_step
from explorer.storage.store import Blob, Store, ThreadKey
from explorer.values.decode import decode
from explorer.values.messages import blocks_of, is_conversation, role_of
from explorer.values.model import ABSENT, Value
from explorer.values.wire import UNREADABLE, first_byte, msgpack_container
from explorer.worker.conventions import RESUME

_QUICK_CHECKPOINTS = 200
_SNAPSHOT = re.compile(rb"(\xc7.|\xc8..|\xc9....|[\xd4-\xd8])\x07", re.DOTALL)  # a DeltaChannel's msgpack extension


class _Call(msgspec.Struct, gc=False):
    id: str
    name: str
    args: Any


class _Message(msgspec.Struct, gc=False):
    type: str
    content: str | list[Any]
    id: str | None = None
    tool_calls: tuple[_Call, ...] = ()
    invalid_tool_calls: tuple[()] = ()
    additional_kwargs: "_Extras | None" = None
    tool_call_id: str | None = None
    status: str | None = None


class _Extras(msgspec.Struct, gc=False):
    tool_calls: Any = None


class _Constructor(msgspec.Struct, array_like=True, gc=False):
    module: msgspec.Raw
    name: msgspec.Raw
    fields: _Message


_constructor = msgspec.msgpack.Decoder(_Constructor).decode
_extensions = msgspec.msgpack.Decoder(list[msgspec.msgpack.Ext]).decode


def plainly_healthy(store: Store, keys: Sequence[ThreadKey], *, quick: bool) -> set[str]:
    """With `quick`, a long thread with subgraphs is left to the checks, which then look only at its end."""
    nested = store.with_subgraphs([key.thread_id for key in keys])
    most = 0 if store.runs_graphs else _QUICK_CHECKPOINTS if quick else sys.maxsize
    screened = {key.thread_id: key for key in keys if key.thread_id not in nested or key.checkpoints <= most}
    healthy = set()
    for head in map(Checkpoint, store.heads_with_values(list(screened.values()))):
        thread_id = head.row.thread_id
        if thread_id not in nested:
            is_healthy = _is_healthy(store, head, screened[thread_id].checkpoints)
        else:
            is_healthy = has_ended(head) and all(_is_healthy(store, *each) for each in _all_heads(store, head))
        if is_healthy:
            healthy.add(thread_id)
    return healthy


def _all_heads(store: Store, root: Checkpoint) -> Iterator[tuple[Checkpoint | None, int]]:
    """Each namespace's head with its number of checkpoints. None for a subgraph that has not ended."""
    thread_id = root.row.thread_id
    for ns, count in store.namespaces(thread_id).items():
        if not ns:
            yield root, count
            continue
        rows = (store.whole_checkpoint(thread_id, ns, last) for last in store.checkpoint_ids(thread_id, ns)[:1])
        yield next(filter(has_ended, map(Checkpoint, filter(None, rows))), None), count


def _is_healthy(store: Store, head: Checkpoint | None, checkpoints: int) -> bool:
    if head is None or head.step is None or checkpoints != head.step + 2 or head.source != "loop":  # not one line
        return False
    ended = has_ended(head)
    if not ended and (
        read_step(head).status not in ("failed", "interrupted")
        or any(write.channel == RESUME for write in head.row.writes)
    ):
        return False
    longest = (LONG_CONTEXT if ended else REJECTED_CONTEXT) // 2
    if not all(_is_plain(blob, longest) for blob in map(head.blob, head.filled) if blob):
        return False
    unstored = (each for each in head.delta_channels if each in head.versions and each not in head.filled)
    return all(ended and _is_plain_delta(store, head, channel, longest) for channel in unstored)


def _is_plain(blob: Blob, longest: int) -> bool:
    wire, data = blob
    if not data:
        return True
    if wire != "msgpack":
        return first_byte(data) != b"[" or not is_conversation(decode(wire, data))
    kind, length = msgpack_container(data)
    if kind is not list or length > len(data):
        return not _SNAPSHOT.match(data) or _is_plain_value(decode(wire, data), longest)
    try:
        messages = [_constructor(extension.data).fields for extension in _extensions(data)]
    except (*UNREADABLE, MemoryError):
        return _is_plain_value(decode(wire, data), longest)
    return not messages or _is_orderly(messages, longest)


def _is_plain_delta(store: Store, head: Checkpoint, channel: str, longest: int) -> bool:
    """On one line of checkpoints, the head's counter tells where the snapshot is, and no step need be read."""
    row, since = head.row, head.steps_since_snapshot(channel)
    if not since or store.runs_graphs:
        return False
    parents = store.parent_ids(row.thread_id, row.ns)
    ids = list(parents)
    if ids[:1] != [row.checkpoint_id] or not form_one_line(parents):
        return False
    ancestors, base = ids[1 : since + 1], ABSENT
    if len(ancestors) == since:
        rows = store.checkpoints(row.thread_id, row.ns, ancestors[-1:], channel)
        if not (snapshot := next((Checkpoint(each).blob(channel) for each in rows), None)):
            return False
        base = decode(*snapshot)
    found = store.channel_writes(row.thread_id, row.ns, ancestors, channel)
    writes = [decode(w.type, w.data) for at in reversed(ancestors) for w in delta.as_applied(found.get(at, ()))]
    return _is_plain_value(delta.fold(channel, base, writes).value, longest)


def _is_plain_value(value: Value, longest: int) -> bool:
    if not is_conversation(value):
        return True
    try:
        messages = msgspec.convert([{**message, "type": role_of(message)} for message in value], list[_Message])
    except UNREADABLE:
        return False
    return _is_orderly(messages, longest)


def _is_orderly(messages: list[_Message], longest: int) -> bool:
    """Each call has its one good result, and no message is empty, huge or a repeat."""
    waiting: list[str | None] = []
    calls: list[tuple[str, Any]] = []
    ids = set[object]()
    first = messages[0].content
    for message in messages:
        content = message.content
        if ids and (message.id in ids or content == first):
            return False
        ids.add(message.id or len(ids))
        if not isinstance(content, str):
            content = "".join(map(str, blocks_of({"content": content})))
        if len(content) >= longest:
            return False
        if message.type == "tool":
            if message.status == "error" or message.tool_call_id not in waiting:
                return False
            waiting.remove(message.tool_call_id)
        elif waiting:
            return False
        elif message.tool_calls and message.type in ("ai", "AIMessageChunk"):
            waiting = [call.id for call in message.tool_calls]
            calls += [(call.name, call.args) for call in message.tool_calls]
        elif not content or (message.additional_kwargs and message.additional_kwargs.tool_calls):
            return False
    return not waiting and not (calls and calls.count(calls[-1]) >= FAILING_REPEATS)
