"""What the installed LangGraph does, found by trying it on a toy graph in memory."""

import functools
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.types import interrupt
from langsmith import tracing_context
from typing_extensions import TypedDict

from ..conventions import START
from ..saving.address import address


class _Nothing(TypedDict, total=False):
    unused: int


@functools.cache
def reuses_results_in_subgraphs() -> bool:
    """Early 1.x releases run a subgraph's finished tasks again when it resumes."""
    runs: list[None] = []
    inner: Any = StateGraph(_Nothing)
    inner.add_node("finishes", lambda _: runs.append(None)).add_edge(START, "finishes")
    inner.add_node("waits", lambda _: interrupt(None)).add_edge(START, "waits")
    graph = StateGraph(_Nothing).add_node("inner", inner.compile()).add_edge(START, "inner").compile(InMemorySaver())
    with tracing_context(enabled=False):
        graph.invoke({"unused": 0}, address("toy"))
        graph.invoke(None, address("toy"))
    return len(runs) == 1
