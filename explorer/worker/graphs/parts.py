"""A graph's nodes, routers, tools, middleware and subgraphs, which closures hold as often as attributes."""

import dis
import functools
import gc
import types
from collections.abc import Iterator
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from .. import compat

_HOLDERS = (Runnable, compat.node_class(), types.CellType, types.MethodType, functools.partial, list, tuple, dict)
_LARGE = 2000  # a container of this size holds data, not code


def parts_of(graph: Pregel[Any, Any, Any, Any], *, loosely: bool = False) -> Iterator[Any]:
    """`loosely` adds what the user's functions name and what middleware holds, which they may never call."""
    seen: dict[int, Any] = {}
    left: list[Any] = [graph]
    while left:
        part = left.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        kind = type(part)
        if issubclass(kind, Pregel):
            left += part.nodes.values()
        elif kind is types.FunctionType:
            left += part.__closure__ or ()
            if loosely and is_users(part):
                left += [part.__globals__.get(name) for name in globals_of(part.__code__)]
        elif issubclass(kind, _HOLDERS) or (loosely and _is_middleware(kind)):
            held = gc.get_referents(part)
            left += held if len(held) < _LARGE else ()


def is_users(part: Any) -> bool:
    return type(part) is types.FunctionType and "site-packages" not in part.__code__.co_filename


def _is_middleware(kind: type) -> bool:
    return any(base.__name__ == "AgentMiddleware" for base in kind.__mro__)


@functools.cache
def globals_of(code: types.CodeType) -> frozenset[str]:
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    return frozenset(own).union(*(globals_of(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))
