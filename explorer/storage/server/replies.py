"""The parts of the server's replies that are read. Values stay undecoded."""

from typing import Any

import msgspec

NULL = msgspec.Raw(b"null")


class ThreadRecord(msgspec.Struct):
    thread_id: str
    status: str
    updated_at: str
    metadata: dict[str, Any] | None = None
    interrupts: dict[str, list[Any]] | None = None
    """By task id. Aegra has neither this nor `error`."""
    error: Any = None


class Place(msgspec.Struct):
    checkpoint_id: str | None = None
    checkpoint_ns: str | None = None


class TaskRecord(msgspec.Struct):
    id: str | None
    name: str | None
    path: list[Any] | None = None
    error: Any = None
    interrupts: list[Any] | None = None
    checkpoint: Place | None = None
    """Set where the node is known to hold a subgraph."""
    result: msgspec.Raw = NULL

    @property
    def is_finished(self) -> bool:
        return self.result != NULL


class StateRecord(msgspec.Struct):
    checkpoint: Place
    values: msgspec.Raw = NULL
    tasks: list[TaskRecord] = []
    metadata: dict[str, Any] | None = None
    created_at: str | None = None
    parent_checkpoint: Place | None = None


class RunArguments(msgspec.Struct):
    config: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    interrupt_before: list[str] | str | None = None
    interrupt_after: list[str] | str | None = None


class RunRecord(RunArguments, kw_only=True):
    """Aegra has the arguments at the top, and the Agent Server under `kwargs`."""

    run_id: str
    assistant_id: str
    status: str
    kwargs: RunArguments | None = None
    error_message: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def arguments(self) -> RunArguments:
        return self.kwargs or self


class _Count(msgspec.Struct):
    count: int


class _Channels(msgspec.Struct):
    by_channel: dict[str, msgspec.Raw] = {}


class StorageRecord(msgspec.Struct):
    """Of all a thread's namespaces."""

    checkpoints: _Count
    channel_values: _Channels
