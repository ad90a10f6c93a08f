"""Tells whether a graph must run asynchronously. A sync run of such a graph would store a false error."""

import os
import re
import types
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.store.base.batch import AsyncBatchedBaseStore

from .. import compat
from ..conventions import ERROR
from ..saving.forwarding import ForwardingSaver, Writes
from .loading import Graph
from .parts import once_for_a_graph, parts_of

_MIDDLEWARE_HOOKS = ("wrap_model_call", "wrap_tool_call")
_VARIABLE = "FORGE_EXPLORER_ASYNC"
_WANTS_ASYNC = re.compile(
    "No synchronous function provided|does not support sync invocation|Synchronous implementation of"
    "|agent invoked synchronously|Cannot invoke a coroutine function synchronously"
)
"""How LangGraph and LangChain say that something was called the wrong way."""


def needs_async(graph: Graph, *, has_loop: bool = False) -> bool:
    """`has_loop` says that the application is known to run an event loop."""
    if os.environ.get(_VARIABLE) == "1" or isinstance(graph.store, AsyncBatchedBaseStore):
        return True
    must, may_have_to, cannot = _ways_to_run(graph)
    return must or ((has_loop or may_have_to) and not cannot)


def may_run_in_a_loop(graph: Graph) -> bool:
    """False only if the application cannot use `ainvoke`, since its saver or a middleware is sync only."""
    reads = getattr(getattr(type(graph.checkpointer), "aget_tuple", None), "__code__", None)
    has_sync_saver = reads is not None and "NotImplementedError" in reads.co_names
    return not has_sync_saver and not _ways_to_run(graph)[2]


@once_for_a_graph
def _ways_to_run(graph: Graph) -> tuple[bool, bool, bool]:
    """Whether a part is async only, whether one that it may call is, and whether one is sync only."""
    parts = list(parts_of(graph, loosely=True))
    return any(map(_is_async_only, parts_of(graph))), any(map(_is_async_only, parts)), any(map(_is_sync_only, parts))


def _is_async_only(part: Any) -> bool:
    kind = type(part)
    if issubclass(kind, compat.node_class()):
        return getattr(part, "timeout", None) is not None
    if issubclass(kind, AsyncBatchedBaseStore):
        return True
    if kind is types.FunctionType:
        return compat.picks_model_asynchronously(part)
    if issubclass(kind, Runnable):
        fields = getattr(part, "__dict__", {})
        if any(fields.get(name) for name in ("afunc", "coroutine")) and not fields.get("func"):
            return True
        codes = (getattr(method, "__code__", None) for method in compat.sync_methods(kind))
        return "func" not in fields and any(code and "NotImplementedError" in code.co_names for code in codes)
    return any(_overrides(kind, f"a{hook}") and not _overrides(kind, hook) for hook in _MIDDLEWARE_HOOKS)


def _is_sync_only(part: Any) -> bool:
    return any(_overrides(type(part), hook) and not _overrides(type(part), f"a{hook}") for hook in _MIDDLEWARE_HOOKS)


def _overrides(kind: type, method: str) -> bool:
    return any(method in vars(base) and base.__name__ != "AgentMiddleware" for base in kind.__mro__)


class NeedsLoop(Exception):
    def __init__(self, error: BaseException) -> None:
        advice = f"That is not stored as the task's error. If your application uses ainvoke, set {_VARIABLE}=1."
        super().__init__(f"{str(error).splitlines()[0].removesuffix('.')}. {advice}")


def wants_async(error: Any) -> bool:
    return isinstance(error, TypeError | RuntimeError) and bool(_WANTS_ASYNC.search(str(error)))


class WithoutFalseErrors(ForwardingSaver):
    """For a sync run. What a node makes or looks up as it runs cannot be seen beforehand."""

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        if not any(channel == ERROR and wants_async(value) for channel, value in writes):
            super().put_writes(config, writes, task_id, task_path)
