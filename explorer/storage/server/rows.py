"""A state that the server reports, in the shape of a row, so that one reader serves every store.

The API has no channel versions. A key's version here is the digest of its value, and `versions_seen` holds
just what tells which nodes made the checkpoint, and in which run.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from explorer.storage.server.joins import Due
from explorer.storage.server.replies import TaskRecord
from explorer.storage.server.snapshots import Snapshot, entries_of
from explorer.storage.store import Blob, CheckpointRow, Reported, ReportedTask, WriteRow
from explorer.worker.conventions import EDGE_TO, ERROR, INTERRUPT, NO_WRITES, PUSH, SENDS, START

_FORMAT = 4
_SEVERAL = "$writes"  # in a result, the writes of one task to one key
_encode = msgspec.json.encode


def row_of(
    thread_id: str,
    ns: str,
    snapshot: Snapshot,
    due: Due,
    ran: list[TaskRecord],
    standing: str | None,
    values: Mapping[str, bytes | None],
) -> CheckpointRow:
    """`ran` are the tasks that made it. `standing` is the thread's status, unless a run went on from here."""
    sends = _sends(due.tasks)
    channels: dict[str, Blob] = {key: ("json", data) for key, data in values.items()}
    channels.update((f"{EDGE_TO}{task.name}", ("json", b"null")) for task in due.tasks[sends:])
    if sends:
        channels[SENDS] = "json", _encode([{"node": task.name} for task in due.tasks[:sends]])
    channels.update((START, ("json", bytes(t.result))) for t in due.tasks if t.name == START and t.is_finished)
    seen: dict[str, Any] = {START: {}} if due.complete else {}
    seen.update((task.name, {f"{EDGE_TO}{task.name}": snapshot.id}) for task in ran[_sends(ran) :] if task.name)
    seen[INTERRUPT] = {"run": str(snapshot.metadata.get("run_id"))}
    envelope = {
        "v": _FORMAT,
        "ts": snapshot.created_at,
        "channel_values": {},
        "channel_versions": snapshot.digests,
        "versions_seen": seen,
    }
    tasks = [ReportedTask(task.id, task.name, n if n < sends else None) for n, task in enumerate(due.tasks)]
    return CheckpointRow(
        thread_id,
        ns,
        snapshot.id,
        snapshot.parent_id,
        "json",
        _encode(envelope),
        _encode(snapshot.metadata),
        writes_of(due.tasks, standing),
        channels,
        reported=Reported(tasks, due.complete, {key for task in ran for key in entries_of(task.result)}),
    )


def _sends(tasks: list[TaskRecord]) -> int:
    """They come first. Aegra gives no paths, but only a Send runs a node twice in one step."""
    names = [task.name for task in tasks]
    sent = (
        position
        for position, task in enumerate(tasks, 1)
        if (task.path[0] == PUSH if task.path else task.name and names.count(task.name) > 1)
    )
    return max(sent, default=0)


def writes_of(tasks: list[TaskRecord], standing: str | None) -> list[WriteRow]:
    """A task keeps its old error and its old question. Where the thread stands tells which of them came last."""
    is_only_cause = standing is not None and all(task.is_finished for task in tasks)
    rows = []
    for position, task in enumerate(tasks):
        error = [(ERROR, _encode(task.error))] if task.error else []
        asked = [(INTERRUPT, _encode(task.interrupts))] if task.interrupts else []
        trouble = error + asked if standing == "interrupted" else asked + error
        output = list(_output(task))
        in_order = asked + output + error if output and is_only_cause else trouble + output
        for index, (channel, data) in enumerate(in_order):
            is_unordered = channel == ERROR and standing not in ("error", "interrupted")
            rows.append(WriteRow(str(task.id), f"{position:010}", index, channel, "json", data, is_unordered))
    return rows


def _output(task: TaskRecord) -> Iterator[tuple[str, bytes]]:
    entries = entries_of(task.result)
    if task.is_finished and not entries:
        yield NO_WRITES, b"null"
    for channel, value in entries.items():
        several = entries_of(value).get(_SEVERAL) if _SEVERAL.encode() in bytes(memoryview(value)[:16]) else None
        for write in msgspec.json.decode(several, type=list[msgspec.Raw]) if several else [value]:
            yield channel, bytes(write)
