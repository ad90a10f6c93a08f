"""Forgets the channels and nodes that the graph no longer has. With them, LangGraph never gets past a breakpoint."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from ..graphs.fit import stale_channels
from ..graphs.loading import Graph
from ..graphs.snapshot import Snapshot
from ..saving.address import namespace_in
from ..saving.database import Saver
from ..saving.forwarding import ForwardingSaver
from .transplanting import CURRENT_FORMAT


def forget_stale(graph: Graph, checkpoint: Any) -> None:
    if checkpoint["v"] < CURRENT_FORMAT:  # LangGraph has yet to give its channels today's names
        return
    for name in stale_channels(graph, checkpoint):
        for holder in (
            checkpoint["channel_versions"],
            checkpoint["channel_values"],
            *checkpoint["versions_seen"].values(),
        ):
            holder.pop(name, None)
    for node in [node for node in checkpoint["versions_seen"] if node not in graph.nodes and not node.startswith("__")]:
        del checkpoint["versions_seen"][node]


class WithoutStale(ForwardingSaver):
    """For a run from `start`. Only there is it known which graph each namespace belongs to."""

    def __init__(self, base: Saver, start: Snapshot) -> None:
        super().__init__(base)
        calls = (call for task in start.all_tasks() if not task.output for call in task.calls)
        self._graphs = {each.ns: each.graph for each in (start, *calls)} if start.thread.drifts else {}

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved = super().get_tuple(config)
        if saved and (graph := self._graphs.get(namespace_in(config))):
            forget_stale(graph, saved.checkpoint)
        return saved
