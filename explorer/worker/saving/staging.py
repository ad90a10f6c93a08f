"""A saver that reads through to the database and keeps what is written in memory, to be stored later as it is."""

from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)

from ..conventions import NULL_TASK
from .address import address, checkpoint_in, namespace_in
from .database import Saver
from .forwarding import ForwardingSaver, Writes
from .handlers import with_handlers_results

Blob = tuple[str, bytes]


@dataclass
class StagedCheckpoint:
    ns: str
    id: str
    parent_id: str | None
    blob: Blob
    metadata: CheckpointMetadata


@dataclass
class StagedWrites:
    ns: str
    checkpoint_id: str | None
    task_id: str
    task_path: str
    blobs: list[tuple[str, Blob]]


class StagedSaver(ForwardingSaver):
    """Values are kept serialized, so that a rehearsal sees them as the run will."""

    def __init__(self, base: Saver) -> None:
        super().__init__(base)
        self.checkpoints: list[StagedCheckpoint] = []
        self.writes: list[StagedWrites] = []
        self.by_ns: dict[str, list[StagedCheckpoint]] = {}
        self._writes_at: dict[tuple[str, str | None], list[StagedWrites]] = {}
        self._hidden: set[tuple[str, str]] = set()

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        ns, blob = namespace_in(config), self.serde.dumps_typed(checkpoint)
        metadata = get_checkpoint_metadata(config, metadata)
        self.checkpoints.append(StagedCheckpoint(ns, checkpoint["id"], checkpoint_in(config), blob, metadata))
        self.by_ns.setdefault(ns, []).append(self.checkpoints[-1])
        return address(config["configurable"]["thread_id"], ns, checkpoint["id"])

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        blobs = [(channel, self.serde.dumps_typed(value)) for channel, value in writes]
        place = namespace_in(config), checkpoint_in(config)
        self.writes.append(StagedWrites(*place, task_id, task_path, blobs))
        self._writes_at.setdefault(place, []).append(self.writes[-1])

    def loaded(self, staged: StagedWrites) -> list[tuple[str, Any]]:
        return [(channel, self.serde.loads_typed(blob)) for channel, blob in staged.blobs]

    def _find(self, config: RunnableConfig) -> StagedCheckpoint | None:
        ns, wanted = namespace_in(config), checkpoint_in(config)
        return next((row for row in reversed(self.by_ns.get(ns, ())) if wanted in (None, row.id)), None)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread_id, ns = config["configurable"]["thread_id"], namespace_in(config)
        if row := self._find(config):
            parent = address(thread_id, ns, row.parent_id) if row.parent_id else None
            checkpoint = self.serde.loads_typed(row.blob)
            saved = CheckpointTuple(address(thread_id, ns, row.id), checkpoint, row.metadata.copy(), parent, [])
        elif stored := self.base.get_tuple(address(thread_id, ns, checkpoint_in(config))):
            saved = stored
        else:
            return None
        batches = [saved.pending_writes or []]
        for staged in self._writes_at.get((ns, saved.checkpoint["id"]), ()):
            batches.append([(staged.task_id, channel, value) for channel, value in self.loaded(staged)])
        # A task's error, question or answers replace its earlier ones.
        last = {row[:2]: n for n, batch in enumerate(batches) for row in batch if row[1] in WRITES_IDX_MAP}
        rows = [row for n, batch in enumerate(batches) for row in batch if last.get(row[:2], n) == n]
        if (ns, saved.checkpoint["id"]) in self._hidden:
            rows = [row for row in rows if row[0] == NULL_TASK]
        return with_handlers_results(saved._replace(pending_writes=rows))

    def hide_results(self, ns: str, checkpoint_id: str) -> None:
        """Shows the checkpoint as it was before any of its tasks ran."""
        self._hidden.add((ns, checkpoint_id))

    def get_delta_channel_history(self, **options: Any) -> Any:
        if self._find(options["config"]):
            return BaseCheckpointSaver.get_delta_channel_history(self, **options)
        return super().get_delta_channel_history(**options)

    def store(self, target: Saver, thread_id: str) -> None:
        for row in self.checkpoints:
            checkpoint = target.serde.loads_typed(row.blob)
            target.put(
                address(thread_id, row.ns, row.parent_id), checkpoint, row.metadata, checkpoint["channel_versions"]
            )
        for staged in self.writes:
            writes = [(channel, target.serde.loads_typed(blob)) for channel, blob in staged.blobs]
            target.put_writes(
                address(thread_id, staged.ns, staged.checkpoint_id), writes, staged.task_id, staged.task_path
            )
