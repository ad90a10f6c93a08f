"""Turns a `CheckpointTuple` back into the row that the SQLite saver would have stored."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from explorer.storage.store import MAX_ROW_BYTES, CheckpointRow, Key, WriteRow
from explorer.worker import conventions
from explorer.worker.saving.transcripts import with_transcripts

_RESERVED_INDEXES = {"__error__": -1, "__scheduled__": -2, "__interrupt__": -3, "__resume__": -4}


def is_in_memory(saver: Any) -> bool:
    """Whether it reads as `InMemorySaver` does, whose `storage` and `writes` tell more than the API."""
    return bool(type(saver).get_tuple.__module__ == "langgraph.checkpoint.memory")


def key_of(saved: Any) -> Key:
    address = saved.config["configurable"]
    return str(address["thread_id"]), address.get("checkpoint_ns", ""), address["checkpoint_id"]


def row_of(saver: Any, saved: Any) -> CheckpointRow:
    """With the saver's own serializer, so what it encrypts stays encrypted."""
    parent_id = saved.parent_config["configurable"].get("checkpoint_id") if saved.parent_config else None
    wire, data = _dumped(saver, with_transcripts(saver, saved))
    return CheckpointRow(*key_of(saved), parent_id, wire, data, as_json(saved.metadata), writes_of(saver, saved))


def as_json(metadata: Mapping[str, object]) -> bytes:
    return json.dumps(metadata, default=str, skipkeys=True).encode()


def writes_of(saver: Any, saved: Any) -> list[WriteRow]:
    """The API gives neither the tasks' paths nor the order of writing, which `InMemorySaver.writes` has."""
    if is_in_memory(saver):
        stored = saver.writes.get(key_of(saved), {}).copy()
        return [  # an error takes the place of the task's last one, so its position tells nothing
            WriteRow(task, path, idx, channel, wire, data, channel == "__error__")
            for (_, idx), (task, channel, (wire, data), path) in stored.items()
        ]
    return pending_rows(saved.pending_writes or (), lambda value: _dumped(saver, value))


def pending_rows(
    pending: Sequence[tuple[str, str, Any]], dump: Callable[[Any], tuple[str, bytes | None]]
) -> list[WriteRow]:
    tasks = list(dict.fromkeys(task_id for task_id, _, _ in pending))
    # A DeltaChannel applies writes in the order of their paths, so stand-in paths keep the saver's order.
    paths = {} if tasks == sorted(tasks) else {task_id: f"{position:010d}" for position, task_id in enumerate(tasks)}
    rows, outputs = [], Counter[str]()
    for task_id, channel, value in pending:
        idx = _RESERVED_INDEXES.get(channel, outputs[task_id])
        outputs[task_id] += idx >= 0
        rows.append(WriteRow(task_id, paths.get(task_id, ""), idx, channel, *dump(value), channel == "__error__"))
    return rows


def may_be_router_failure(writes: Sequence[WriteRow]) -> bool:
    return conventions.may_be_router_failure((write.task_id, write.channel) for write in writes)


def _dumped(saver: Any, value: object) -> tuple[str, bytes | None]:
    wire, data = saver.serde.dumps_typed(value)
    return wire, bytes(data) if len(data) <= MAX_ROW_BYTES else None
