"""Lets LangGraph's `get_state` work on a checkpoint that has been loaded already."""

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, copy_checkpoint

from ..conventions import NULL_TASK, RESUME
from .address import checkpoint_in, namespace_in
from .database import Saver
from .forwarding import ForwardingSaver


class LoadedSaver(ForwardingSaver):
    """Shows the checkpoint without its tasks' rows, all of which LangGraph would search once for each task."""

    def __init__(self, base: Saver, saved: CheckpointTuple) -> None:
        super().__init__(base)
        self._place = namespace_in(saved.config), saved.checkpoint["id"]
        self._saved = saved._replace(checkpoint=copy_checkpoint(saved.checkpoint), pending_writes=[])
        self._has_edits = any(row[0] == NULL_TASK and row[1] != RESUME for row in saved.pending_writes or [])

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        # Edits go through reducers, which may change the values in place. So they get values of their own.
        if self._has_edits or (namespace_in(config), checkpoint_in(config)) != self._place:
            return self.base.get_tuple(config)
        return self._saved._replace(checkpoint=copy_checkpoint(self._saved.checkpoint))
