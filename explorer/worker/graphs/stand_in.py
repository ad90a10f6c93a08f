"""Stands in for a subgraph that cannot be found, such as an agent that a tool builds each time it is called.

It is made from one checkpoint's channels. So it tells which tasks are due there, and knows no reducer and no edge.
"""

from typing import Annotated, Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph import StateGraph
from typing_extensions import TypedDict

from .. import compat
from ..conventions import EDGE_TO, END, JOIN, SENDS, START, join_ends, node_names
from ..errors import Refused
from .channels import unstored_deltas
from .loading import Graph

_FIRST_FORMAT = 4
"""Earlier checkpoints name other triggers, and keep their Sends elsewhere."""


class _Builder(StateGraph):  # type: ignore[type-arg]
    """Marks the graph that it compiles."""


def is_stand_in(graph: Graph) -> bool:
    return isinstance(getattr(graph, "builder", None), _Builder)


def require_real_graph(graph: Graph, ns: str, to: str) -> None:
    if is_stand_in(graph):
        raise Refused(
            f"Cannot {to} inside {'/'.join(node_names(ns))}: that needs its graph's reducers and edges, and the "
            "graph cannot be found without running the code that calls it. Build it once, outside that code, and "
            "give each agent a name. The checkpoint can be replayed as it is.",
            kind="Unsupported",
        )


def stand_in(saved: CheckpointTuple) -> Graph | None:
    """None unless a StateGraph stored the checkpoint."""
    checkpoint, rows = saved.checkpoint, [row[1:] for row in saved.pending_writes or []]
    values = checkpoint["channel_values"]
    channels = {*checkpoint["channel_versions"], *(channel for channel, _ in rows)}
    if checkpoint["v"] < _FIRST_FORMAT or END in channels:  # the functional API keeps its result there
        return None
    keys: dict[str, Any] = {
        name: Annotated[Any, _newer] for name in channels if ":" not in name and not _is_reserved(name)
    }
    if delta := compat.delta_channel_class():
        keys |= {name: Annotated[list, delta(_older)] for name in unstored_deltas(saved)}
    builder = _Builder(TypedDict("Stored", keys))  # type: ignore[operator]
    joins = [join_ends(name) for name in channels if name.startswith(JOIN)]
    sends = [*values.get(SENDS, ()), *(value for channel, value in rows if channel == SENDS)]
    nodes = {name.removeprefix(EDGE_TO) for name in channels if name.startswith(EDGE_TO)}
    nodes |= {*checkpoint["versions_seen"], *(send.node for send in sends)}
    nodes |= {node for ends in joins for node in ends}
    # A deferred node's triggers hold a pair: the value, and whether all other nodes have finished.
    deferred = {name.rpartition(":")[2] for name in values if ":" in name and isinstance(values[name], list | tuple)}
    for node in sorted(node for node in nodes if not _is_reserved(node)):
        builder.add_node(node, _never_runs, defer=node in deferred)
    for *starts, end in joins:
        builder.add_edge(starts, end)
    return builder.add_edge(START, END).compile()


def _is_reserved(name: str) -> bool:
    return name.startswith("__") and name != "__root__"


def _newer(_: Any, new: Any) -> Any:
    return new


def _older(old: Any, _: Any) -> Any:
    return old


def _never_runs(state: Any) -> None:
    raise NotImplementedError("The run reaches the real graph through the tool that calls it.")
