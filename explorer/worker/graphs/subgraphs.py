"""Which graph owns a namespace. A task's first subgraph runs in `node:id`, and its next ones in `node:id|1` and on."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from langgraph.pregel import Pregel

from .. import compat
from ..conventions import namespace_levels
from .loading import Graph


def owner_of(
    root: Graph,
    ns: str,
    stored_channels: Callable[[str], Iterable[str]],
    agent_at: Callable[[Graph, str], Graph | None],
) -> Graph | None:
    """`agent_at(caller, ns)` looks for one that LangGraph does not know of. None if that fails too."""
    graph = root
    levels = namespace_levels(ns)
    for depth, level in enumerate(levels, 1):
        node, is_later_call = level.partition(":")[0], "|" in level
        candidates = _called_by(graph.nodes[node]) if node in graph.nodes else []
        if len(candidates) > 1 or is_later_call:
            channels = set(stored_channels("|".join(levels[:depth])))
            fitting = [candidate for candidate in candidates if channels <= candidate.channels.keys()]
            # If the first call fits none, its graph has changed, and the check of that one says how.
            candidates = fitting if fitting or is_later_call else candidates
        found = candidates[0] if candidates else agent_at(graph, "|".join(levels[:depth]))
        if found is None:
            return None
        graph = found
    return graph


@functools.cache
def _called_by(node: Any) -> list[Graph]:
    """LangGraph itself records only the first subgraph that a node's function refers to."""
    found = list(node.subgraphs)
    if found and (function := getattr(node.bound, "func", None) or getattr(node.bound, "afunc", None)):
        found += [getattr(value, "__self__", value) for value in compat.function_nonlocals(function)]
    return list(
        {id(each): each for each in found if isinstance(each, Pregel) and each.checkpointer is not False}.values()
    )
