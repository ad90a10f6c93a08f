"""Stops a run just after a checkpoint is stored, at any depth, with no task begun and no error recorded."""

import threading
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple
from langgraph.errors import GraphBubbleUp

from ..conventions import INTERRUPT, NULL_TASK, RESUME
from ..protocol import CheckpointStored, PauseReason
from ..saving.address import namespace_in
from ..saving.database import Saver
from ..saving.forwarding import ForwardingSaver
from ..saving.handlers import with_handlers_results
from ..wire import Wire


class Paused(GraphBubbleUp):
    """LangGraph neither retries nor stores this kind of exception, and lets running siblings finish."""


class PausingSaver(ForwardingSaver):
    """It needs `durability="sync"`, under which the run waits for each checkpoint."""

    def __init__(self, base: Saver, wire: Wire, *, max_steps: int, single_step: bool) -> None:
        super().__init__(base)
        self.reason: PauseReason | None = None
        self.steps = 0
        self.passes_breakpoint = False
        """Set for a run that LangGraph does not take for a resume, and would stop at the breakpoint it starts from."""
        self.applies_input = False
        """Set for new input. The step that only applies it runs no node, and is not counted."""
        self._wire, self._max_steps, self._single_step = wire, max_steps, single_step
        self._counting = threading.Lock()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved = super().get_tuple(config)
        if saved is None:
            return None
        saved = with_handlers_results(saved)
        if self.passes_breakpoint and not namespace_in(config):
            self.passes_breakpoint = False
            saved.checkpoint["versions_seen"][INTERRUPT] = dict(saved.checkpoint["channel_versions"])
        # An answer that was given without an id stays on record, and would answer the node's next question too.
        return saved._replace(
            pending_writes=[row for row in saved.pending_writes or [] if row[:2] != (NULL_TASK, RESUME)]
        )

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Any:
        marked: Any = {**metadata, "explorer_run": True}  # so that a head left here is not taken for a live one
        if metadata.get("source") == "input" and not namespace_in(config):
            marked["explorer_action"] = "send"  # so that an undo finds it
        stored, ns = super().put(config, checkpoint, marked, new_versions), namespace_in(config)
        self._wire.send(CheckpointStored(ns, checkpoint["id"], metadata.get("step")))
        if metadata.get("source") != "loop":
            return stored
        with self._counting:
            self.steps += not self.applies_input
            self.applies_input = False
            if self._wire.cancelled.is_set():
                self.reason = "cancelled"
            elif self._single_step and self.steps and not ns:
                self.reason = "step"
            elif self.steps >= self._max_steps:
                self.reason = "max_steps"
        if self.reason:
            raise Paused(self.reason)
        return stored
