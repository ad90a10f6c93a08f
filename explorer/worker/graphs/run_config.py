"""The config of a run: what the thread has stored, what today's code sets, and what the user gives."""

import dataclasses
import os
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from inspect import isfunction
from pathlib import PurePath
from typing import Any
from uuid import UUID

from langgraph.pregel import Pregel
from pydantic import BaseModel

from .. import compat
from ..protocol import Config, Conflict, RunValue, Source
from .loading import Graph
from .parts import parts_of
from .thread import LoadedThread

RUN_OPTIONS = ("recursion_limit", "max_concurrency", "tags", "run_name")
"""The keys that `invoke` takes beside `configurable` and `metadata`."""
_LANGCHAINS_OWN = ("ls_", "lc_")
_NO_REAL_LIMIT = 10_007  # LangGraph's default since release 1.1
_DEPTH = 6


def settle_config(thread: LoadedThread, config: Config) -> tuple[list[RunValue], RunValue, list[Conflict]]:
    """Sets the thread's `configurable` and `metadata`. Returns the values, the recursion limit and the conflicts."""
    own: Any = thread.graph.config or {}
    # Early releases let the config of a call replace the graph's whole `configurable`.
    merged = compat.merged_config({"configurable": dict(own.get("configurable") or {})}, thread.at())["configurable"]
    configurable = {key: value for key, value in merged.items() if key not in thread.at()["configurable"]}
    metadata = dict(own.get("metadata") or {})
    in_code = {**configurable, **metadata}  # in this order, LangGraph copies them into a checkpoint
    given = {key: value for key, value in config.given.items() if key not in RUN_OPTIONS}
    restored, conflicts = {}, []
    for key, stored in config.stored.items():
        choice = config.choices.get(key)
        if key in given or (key in in_code and (key.startswith(_LANGCHAINS_OWN) or _equal(in_code[key], stored))):
            continue
        if key in in_code and choice is None:
            conflicts.append(Conflict(key, stored, plain(in_code[key])))
        elif key not in in_code or choice == "thread":
            restored[key] = stored
    ours = {**restored, **given}
    thread.configurable = {**configurable, **ours}
    thread.metadata = {**metadata, **{key: value for key, value in ours.items() if key in config.metadata}}
    layers: dict[Source, Any] = {"code": configurable, "thread": restored, "given": given}
    values = {
        key: RunValue(key, plain(value), source) for source, layer in layers.items() for key, value in layer.items()
    }
    for conflict in conflicts:
        values.pop(conflict.key, None)
    shown = [value for key, value in values.items() if not key.startswith(("__", *_LANGCHAINS_OWN))]
    return shown, _recursion_limit(thread, own, config.given), conflicts


def _equal(in_code: Any, stored: Any) -> bool:
    return isinstance(in_code, str | int | float | dict | list) and bool(in_code == stored)


def _recursion_limit(thread: LoadedThread, own: Any, given: Any) -> RunValue:
    if limit := given.get("recursion_limit"):
        return RunValue("recursion_limit", limit, "given")
    if limit := own.get("recursion_limit"):
        return RunValue("recursion_limit", limit, "code")
    limit = compat.default_recursion_limit()
    if limit < _NO_REAL_LIMIT and "LANGGRAPH_DEFAULT_RECURSION_LIMIT" not in os.environ and _may_lift(thread):
        limit = thread.recursion_limit = _NO_REAL_LIMIT
    return RunValue("recursion_limit", limit, "default")


def _may_lift(thread: LoadedThread) -> bool:
    """The application may pass a higher limit than 1.0's 25, near which an agent gives up and a subgraph fails.

    The limit on steps guards the run instead, but not inside a subgraph that stores no checkpoints.
    """
    graphs = _graphs_in(thread.graph)
    return counts_steps(thread.graph) or all(graph.checkpointer is not False for graph in graphs)


def counts_steps(graph: Graph) -> bool:
    """Whether a state in it has `remaining_steps` or the like."""
    return any(isinstance(channel, type) for each in _graphs_in(graph) for channel in each.channels.values())


def _graphs_in(graph: Graph) -> list[Graph]:
    return [part for part in parts_of(graph, loosely=True) if issubclass(type(part), Pregel)]


def plain(value: Any, depth: int = _DEPTH) -> Any:
    """As JSON, for showing. An object that is more than data is only named: it may be a client that holds a key."""
    if isinstance(value, Enum):
        return plain(value.value, depth)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, PurePath | UUID | Decimal | date | time | timedelta):
        return str(value)
    if depth and (fields := value if isinstance(value, dict) else _data_of(value)) is not None:
        return {str(plain(key) if isinstance(key, Enum) else key): plain(fields[key], depth - 1) for key in fields}
    if depth and isinstance(value, list | tuple | set | frozenset):
        return [plain(item, depth - 1) for item in value]
    return f"‹{type(value).__name__}›"


def _data_of(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass or a model that has no public method, less those that its `repr` hides."""
    kind = type(value)
    if isinstance(value, BaseModel):
        names = [name for name, field in type(value).model_fields.items() if field.repr]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.repr]
    else:
        return None
    own = (member for base in kind.__mro__ if base is not BaseModel for member in vars(base).items())
    if any(isfunction(member) and not name.startswith(("_", "model_")) for name, member in own):
        return None
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}
