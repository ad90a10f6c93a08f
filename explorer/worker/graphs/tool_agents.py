"""Finds the graph of an agent that a tool calls, without running the tool. LangGraph keeps no record of it."""

import functools
from collections.abc import Iterator
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.pregel import Pregel

from ..conventions import SENDS
from .channels import is_delta, unstored_deltas
from .loading import Graph
from .parts import graphs_in

AGENT_NAME = "lc_agent_name"
"""In the metadata of a named agent's checkpoints. An agent without a name inherits its caller's."""


def agent_behind(node: Any, saved: CheckpointTuple, called: tuple[str, ...]) -> Graph | None:
    """The graph within the node's reach that stored `saved`. None unless exactly one can have."""
    has_memory = ":" not in saved.config["configurable"]["checkpoint_ns"]
    reached = [graph for graph in agents_of(node, called) if (graph.checkpointer is True) == has_memory]
    name = saved.metadata.get(AGENT_NAME)
    namesakes = [graph for graph in reached if name and _name(graph) == name]
    unnamed = [graph for graph in reached if not (name and _name(graph))]
    fitting = [graph for graph in namesakes or unnamed if _fits(graph, saved)]
    # A namesake, or the called tool's only graph, that does not fit has changed. The check of its checkpoints says how.
    changed = namesakes or [graph for graph in unnamed if called and len(reached) == 1 and _resembles(graph, saved)]
    found = {id(getattr(graph, "builder", graph)): graph for graph in fitting or changed}
    return found.popitem()[1] if len(found) == 1 else None


@functools.cache
def agents_of(node: Any, called: tuple[str, ...] = ()) -> list[Graph]:
    """The graphs that those of the node's tools could call or, if they are not known, any part of the node."""
    tools = getattr(node.bound, "tools_by_name", {})
    are_known = called and tools.keys() >= set(called)
    holders = [tools[name] for name in called] if are_known else [node.bound]
    return [graph for holder in holders for graph in graphs_in(holder) if graph.checkpointer is not False]


def all_subgraphs(graph: Graph, around: tuple[Graph, ...] = ()) -> Iterator[tuple[str, Graph]]:
    """Like `get_subgraphs(recurse=True)`, with the agents that tools call."""
    for name, node in graph.nodes.items():
        for inner in {id(each): each for each in (*node.subgraphs, *agents_of(node))}.values():
            if isinstance(inner, Pregel) and inner not in (*around, graph):
                yield name, inner
                yield from ((f"{name}|{below}", each) for below, each in all_subgraphs(inner, (*around, graph)))


def tools_called(sent: Any, values: Any) -> tuple[str, ...]:
    """The names of the tools that a task runs: those in its Send's input, or else those of the last message."""
    messages = values.get("messages") if sent is None and isinstance(values, dict) else None
    calls = getattr(messages[-1], "tool_calls", ()) if isinstance(messages, list) and messages else sent_calls(sent)
    return tuple(call["name"] for call in calls)


def sent_calls(argument: Any) -> list[dict[str, Any]]:
    """The tool calls in a Send's input."""
    match argument:
        case {"tool_call": {"id": _, "name": _} as call} | ({"type": "tool_call"} as call):
            return [dict(call)]
        case [{"type": "tool_call"}, *_] as calls:
            return list(calls)
    return []


def _name(graph: Graph) -> str | None:
    return (graph.config or {}).get("metadata", {}).get(AGENT_NAME)


def _resembles(graph: Graph, saved: CheckpointTuple) -> bool:
    return any(name in graph.channels for name in saved.checkpoint["channel_versions"] if not name.startswith("__"))


def _fits(graph: Graph, saved: CheckpointTuple) -> bool:
    stored = saved.checkpoint["channel_versions"].keys() - {SENDS}
    return stored <= graph.channels.keys() and all(is_delta(graph.channels[key]) for key in unstored_deltas(saved))
