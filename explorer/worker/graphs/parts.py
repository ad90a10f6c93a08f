"""A graph's nodes, routers, tools, middleware and subgraphs, which closures hold as often as attributes."""

import dis
import functools
import gc
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from .. import compat

T = TypeVar("T")

_HOLDERS = (Runnable, compat.node_class(), types.CellType, types.MethodType, functools.partial, list, tuple, dict)
_LARGE = 2000  # a container of this size holds data, not code


def once_for_a_graph(look: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remembers the answer for the last graph and its copies, which a batch asks about for each thread."""
    last: list[Any] = [None, None]

    @functools.wraps(look)
    def remembering(graph: Any) -> Any:
        if last[0] is not graph.nodes:
            last[:] = graph.nodes, look(graph)
        return last[1]

    return remembering


def parts_of(graph: Pregel[Any, Any, Any, Any], *, loosely: bool = False) -> Iterator[Any]:
    """`loosely` adds what the user's functions name and what middleware holds, which they may never call."""
    return _walk(graph, lambda part: part.nodes.values() if _is_graph(part) else _held_by(part, loosely))


def graphs_in(holder: Any) -> list[Pregel[Any, Any, Any, Any]]:
    """Those that a tool or a node may call, also through the user's objects and modules. Not their own subgraphs."""
    parts = _walk(holder, lambda part: () if _is_graph(part) else [*_held_by(part, True), *_users_own(part)])
    return list(filter(_is_graph, parts))


def _walk(start: Any, inside: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    seen: dict[int, Any] = {}
    left = [start]
    while left:
        part = left.pop()
        if id(part) not in seen:
            seen[id(part)] = part
            yield part
            left += inside(part)


def _is_graph(part: Any) -> bool:
    return issubclass(type(part), Pregel)


def _held_by(part: Any, loosely: bool) -> list[Any]:
    kind = type(part)
    if kind is types.FunctionType:
        named = globals_of(part.__code__) if loosely and is_users(part) else ()
        return [*(part.__closure__ or ()), *map(part.__globals__.get, named)]
    is_holder = issubclass(kind, _HOLDERS) or (loosely and _is_middleware(kind))
    return held if is_holder and len(held := gc.get_referents(part)) < _LARGE else []


def _users_own(part: Any) -> list[Any]:
    """An object's attributes, and what a function takes from a module, as in `agents.researcher`."""
    if is_users(part):
        modules = (part.__globals__.get(name) for name in globals_of(part.__code__))
        names = part.__code__.co_names
        return [vars(each).get(name) for each in modules if _is_users_module(each) for name in names]
    return gc.get_referents(part) if _is_users_module(sys.modules.get(type(part).__module__)) else []


def _is_users_module(module: Any) -> bool:
    if type(module) is not types.ModuleType or module.__name__.partition(".")[0] in sys.stdlib_module_names:
        return False
    return "site-packages" not in (vars(module).get("__file__") or "site-packages")


def is_users(part: Any) -> bool:
    return type(part) is types.FunctionType and "site-packages" not in part.__code__.co_filename


def _is_middleware(kind: type) -> bool:
    return any(base.__name__ == "AgentMiddleware" for base in kind.__mro__)


@functools.cache
def globals_of(code: types.CodeType) -> frozenset[str]:
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    return frozenset(own).union(*(globals_of(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))
