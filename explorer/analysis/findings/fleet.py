"""Findings for many threads. Most are healthy, which their heads show at a fraction of the cost of the checks."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.limits import FAILING_REPEATS, LONG_CONTEXT, REJECTED_CONTEXT
from explorer.errors import NotFound
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import has_ended
from explorer.history.step import read_step
from explorer.storage.store import Blob, Store, ThreadKey
from explorer.values.decode import decode
from explorer.values.messages import blocks_of, is_conversation
from explorer.values.wire import UNREADABLE, first_byte, msgpack_container
from explorer.worker.conventions import RESUME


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
    tool_calls: msgspec.Raw = msgspec.Raw()


class _Constructor(msgspec.Struct, array_like=True, gc=False):
    module: msgspec.Raw
    name: msgspec.Raw
    fields: _Message


_constructor = msgspec.msgpack.Decoder(_Constructor).decode
_extensions = msgspec.msgpack.Decoder(list[msgspec.msgpack.Ext]).decode


def findings_of(store: Store, keys: Sequence[ThreadKey], *, quick: bool = False) -> Iterator[Finding]:
    """In the order of `keys`."""
    nested = store.with_subgraphs([key.thread_id for key in keys])
    counts = {key.thread_id: key.checkpoints for key in keys if key.thread_id not in nested}
    heads = store.heads_with_values([key for key in keys if key.thread_id in counts])
    healthy = {row.thread_id for row in heads if is_plainly_healthy(Checkpoint(row), counts[row.thread_id])}
    for key in keys:
        if key.thread_id not in healthy and key.head_id:
            yield from _examined(store, key.thread_id, quick)


def _examined(store: Store, thread_id: str, quick: bool) -> list[Finding]:
    from explorer.analysis.findings.examine import examine
    from explorer.history.state_reader import StateReader
    from explorer.history.subgraphs import subgraphs_of
    from explorer.history.timeline import Timeline

    try:
        return examine(StateReader(Timeline(store, thread_id)), subgraphs_of(store, thread_id), quick=quick)
    except NotFound:  # deleted meanwhile
        return []


def is_plainly_healthy(head: Checkpoint, checkpoints: int) -> bool:
    """True only where no check would find anything. False merely means that the checks must look."""
    is_one_line = head.step is not None and checkpoints == head.step + 2
    if not is_one_line or head.source != "loop" or head.delta_channels:
        return False
    ended = has_ended(head)
    if not ended and (
        read_step(head).status not in ("failed", "interrupted")
        or any(write.channel == RESUME for write in head.row.writes)
    ):
        return False
    longest = (LONG_CONTEXT if ended else REJECTED_CONTEXT) // 2
    return all(_is_plain(blob, longest) for blob in map(head.blob, head.filled) if blob)


def _is_plain(blob: Blob, longest: int) -> bool:
    wire, data = blob
    if not data:
        return True
    if wire != "msgpack":
        return first_byte(data) != b"[" or not is_conversation(decode(wire, data))
    kind, length = msgpack_container(data)
    if kind is not list or length > len(data):
        return True
    try:
        messages = [_constructor(extension.data).fields for extension in _extensions(data)]
    except (*UNREADABLE, MemoryError):
        return not is_conversation(decode(wire, data))
    return not messages or _is_orderly(messages, longest)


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
        elif message.tool_calls:
            waiting = [call.id for call in message.tool_calls]
            calls += [(call.name, call.args) for call in message.tool_calls]
        elif not content or (message.additional_kwargs and message.additional_kwargs.tool_calls):
            return False
    return not waiting and not (calls and calls.count(calls[-1]) >= FAILING_REPEATS)
