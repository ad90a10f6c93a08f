"""Holds the routes that a task has stored against those that today's edges and routers give."""

from collections import Counter
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any, Literal

from ..conventions import EDGE_TO, END, JOIN, SENDS, START, join_ends
from ..graphs.parts import is_users, parts_of

Row = tuple[str, Any]
Route = tuple[str, str]
"""The channel, and the node that it leads to."""


def is_route(channel: str) -> bool:
    return channel == SENDS or channel.startswith((EDGE_TO, JOIN))


def routes_in(rows: Iterable[Row]) -> Counter[Route]:
    """Each Send is a task of its own, while two edges to one node start it once."""
    found: Counter[Route] = Counter()
    for channel, value in rows:
        if channel == SENDS:
            found[channel, value.node] += 1
        elif is_route(channel) and channel != EDGE_TO + END:  # some releases store that one
            found[channel, join_ends(channel)[-1] if channel.startswith(JOIN) else channel.removeprefix(EDGE_TO)] = 1
    return found


def worded(routes: Counter[Route]) -> str:
    def one(channel: str, node: str) -> str:
        if channel.startswith(JOIN):
            return f"{node!r} (a join of {', '.join(join_ends(channel)[:-1])})"
        return f"{node!r} ×{routes[channel, node]}" if channel == SENDS else repr(node)

    return ", ".join(one(*route) for route in sorted(routes)) or END


def chooser_of(graph: Any, name: str, route: Route) -> Literal["node", "edge", "either"]:
    """Who made a stored route that today's edges do not give. No row tells a node's own `goto` from an edge."""
    channel, target = route
    if channel.startswith(JOIN) or target not in graph.nodes:
        return "edge"
    spec = graph.builder.nodes.get(name)
    if spec and target in (spec.ends or ()):
        return "node"
    if name == START or not _may_jump(graph.nodes[name].bound):
        return "edge"
    routers = graph.builder.branches.get(name, {}).values()
    return "either" if any(not each.ends or target in each.ends.values() for each in routers) else "node"


def _may_jump(runnable: Any) -> bool:
    """Whether the node's code, or that of its tools and subgraphs, makes a `Command(goto=…)` or a `Send`."""
    functions = (part for part in parts_of(runnable, loosely=True) if type(part) is FunctionType)
    # The hand-off tools of langgraph-swarm and langgraph-supervisor are not the user's own.
    own = (each for each in functions if is_users(each) or (each.__module__ or "").startswith("langgraph_"))
    return any({"goto", "Send"} & set(words_in(function.__code__)) for function in own)


def mentions(runnable: Any, keys: set[str]) -> set[str]:
    """Those of the keys that the user's code in it names."""
    functions = filter(is_users, parts_of(runnable, loosely=True))
    return keys & {word for function in functions for word in words_in(function.__code__)}


def words_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from words_in(constant)
        else:
            yield from (each for each in (constant if type(constant) is tuple else (constant,)) if type(each) is str)
