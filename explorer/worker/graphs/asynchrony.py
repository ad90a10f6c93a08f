"""Tells whether a graph can only run asynchronously. A sync run of such a graph would store a false error."""

import functools
import gc
import types
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel
from langgraph.pregel._read import PregelNode

from .loading import Graph

_HOLDERS = (Runnable, PregelNode, types.CellType, types.MethodType, functools.partial, list, tuple, dict)
_MIDDLEWARE_HOOKS = ("wrap_model_call", "wrap_tool_call")
_LARGE = 2000  # a container of this size holds data, not code


def needs_async(graph: Graph) -> bool:
    """Looks through nodes, routers, tools, middleware and subgraphs, which closures hold as often as attributes."""
    seen: set[int] = set()
    left: list[Any] = [graph]
    while left:
        part = left.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if _is_async_only(part):
            return True
        if isinstance(part, Pregel):
            left += part.nodes.values()
        elif isinstance(part, types.FunctionType):
            left += part.__closure__ or ()
        elif issubclass(type(part), _HOLDERS) and len(held := gc.get_referents(part)) < _LARGE:
            left += held
    return False


def _is_async_only(part: Any) -> bool:
    kind = type(part)
    if issubclass(kind, PregelNode):
        return getattr(part, "timeout", None) is not None
    if issubclass(kind, Runnable):
        fields = getattr(part, "__dict__", {})
        if any(fields.get(name) for name in ("afunc", "coroutine")) and not fields.get("func"):
            return True
        run = getattr(getattr(kind, "_run", None), "__code__", None)
        return "func" not in fields and run is not None and "NotImplementedError" in run.co_names
    return any(_overrides(kind, f"a{hook}") and not _overrides(kind, hook) for hook in _MIDDLEWARE_HOOKS)


def _overrides(kind: type, method: str) -> bool:
    return any(method in vars(base) and base.__name__ != "AgentMiddleware" for base in kind.__mro__)
