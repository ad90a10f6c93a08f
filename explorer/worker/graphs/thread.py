"""A stored thread together with the graph that runs it, its saver, and the run's config and context."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.runtime import Runtime

from ..compat import CHECKPOINTER, RUNTIME, graph_with
from ..conventions import PUSH, SENDS, namespace_levels, node_names
from ..protocol import Drift
from ..saving.address import address
from ..saving.heads import StoredHeads
from ..saving.serializers import CheckedSerializer
from ..saving.staging import StagedSaver
from .asynchrony import NeedsLoop, WithoutFalseErrors, may_run_in_a_loop, wants_async
from .loading import Graph
from .subgraphs import owner_of
from .tool_agents import agent_behind, agents_of, tools_called

if TYPE_CHECKING:
    from ..deploys.renamed_thread import RenamedView


@dataclass
class LoadedThread:
    spec: str
    graph: Graph
    thread_id: str
    saver: StagedSaver
    serde: CheckedSerializer
    heads: StoredHeads
    configurable: dict[str, Any]
    metadata: dict[str, Any]
    context: Any
    loop: asyncio.AbstractEventLoop | None
    """Given if the graph must run asynchronously."""
    store_name: str | None = field(default=None, kw_only=True)
    """The Store that the run will use and where it lives, as one line for the user."""
    notes: list[str] = field(default_factory=list, kw_only=True)
    """Warnings from loading the graph, for the rehearsal."""
    is_context_unknown: bool = field(default=False, kw_only=True)
    """The user was not asked for a context, since the graph was not seen to read one."""
    recursion_limit: int | None = field(default=None, kw_only=True)
    """Given if it takes the place of LangGraph's default."""
    drifts: list[Drift] = field(default_factory=list, kw_only=True)
    """How it differs from the graph, where the action starts."""
    view: "RenamedView | None" = field(default=None, kw_only=True)
    """Given if its savers show it with a fork's renames made."""
    agents: dict[str, Graph | None] = field(default_factory=dict, kw_only=True)
    """The agents that tools have called, by namespace, as far as they were looked for."""

    @property
    def may_have_run_in_a_loop(self) -> bool:
        return self.loop is not None or may_run_in_a_loop(self.graph)

    def scratch(self) -> "LoadedThread":
        """A copy that sees what this one has staged, and whose own writes are thrown away."""
        return replace(self, saver=StagedSaver(self.saver))

    def at(self, ns: str = "", checkpoint_id: str | None = None) -> RunnableConfig:
        return address(self.thread_id, ns, checkpoint_id)

    def config(self, ns: str = "", checkpoint_id: str | None = None) -> RunnableConfig:
        """For reading or editing a checkpoint. It hands routers and subgraphs what a run would."""
        runtime = Runtime(context=self.context, store=self.graph.store)
        given = {CHECKPOINTER: self.saver, RUNTIME: runtime}
        return {"configurable": {**self.configurable, **self.at(ns, checkpoint_id)["configurable"], **given}}

    def call(self, graph: Graph, method: str, *arguments: Any, **options: Any) -> Any:
        if self.loop:
            return self.loop.run_until_complete(getattr(graph, f"a{method}")(*arguments, **options))
        if method != "invoke":
            return getattr(graph, method)(*arguments, **options)
        saver: Any = graph.checkpointer
        try:
            return graph_with(graph, checkpointer=WithoutFalseErrors(saver)).invoke(*arguments, **options)
        except Exception as error:
            if wants_async(error):
                raise NeedsLoop(error) from None
            raise

    def graph_at(self, ns: str) -> Graph | None:
        return owner_of(self.graph, ns, self._stored_channels, self.agent_at)

    def agent_at(self, caller: Graph, ns: str) -> Graph | None:
        node = caller.nodes.get(node_names(ns)[-1])
        if ns not in self.agents and node and agents_of(node):
            saved = self.saver.get_tuple(self.at(ns)) if ns in self.saver.by_ns else self.heads.head(ns)
            if saved:
                with self.serde.glancing():
                    self.agents[ns] = agent_behind(node, saved, self._tools_called(caller, ns, saved))
        return self.agents.get(ns)

    def _tools_called(self, caller: Graph, ns: str, inner: CheckpointTuple) -> tuple[str, ...]:
        """Those that the task around the namespace ran. Empty if that is not known."""
        *outer, level = namespace_levels(ns)
        outer_ns = "|".join(outer)
        checkpoint_id = inner.metadata.get("parents", {}).get(outer_ns)
        if not checkpoint_id or not (saved := self.saver.get_tuple(self.at(outer_ns, checkpoint_id))):
            return ()
        with suppress(ValueError):  # a state that its schema rejects
            state, stored = caller.get_state(self.config(outer_ns, checkpoint_id)), saved.checkpoint["channel_values"]
            for task in (task for task in state.tasks if task.id in level):
                return tools_called(stored[SENDS][task.path[1]].arg if task.path[0] == PUSH else None, state.values)
        return ()

    def _stored_channels(self, ns: str) -> list[str]:
        saved = self.saver.get_tuple(self.at(ns))
        return list(saved.checkpoint["channel_versions"]) if saved else []
