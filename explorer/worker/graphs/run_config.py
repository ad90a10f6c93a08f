"""The config of a run: what the thread has stored, what today's code sets, and what the user gives."""

from typing import Any

from .. import compat
from ..protocol import Config, Conflict, RunValue, Source
from .thread import LoadedThread

RUN_OPTIONS = ("recursion_limit", "max_concurrency", "tags", "run_name")
"""The keys that `invoke` takes beside `configurable` and `metadata`."""
_LANGCHAINS_OWN = ("ls_", "lc_")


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
    return shown, _recursion_limit(own, config.given), conflicts


def _equal(in_code: Any, stored: Any) -> bool:
    return isinstance(in_code, str | int | float) and bool(in_code == stored)


def _recursion_limit(own: Any, given: Any) -> RunValue:
    if limit := given.get("recursion_limit"):
        return RunValue("recursion_limit", limit, "given")
    if limit := own.get("recursion_limit"):
        return RunValue("recursion_limit", limit, "code")
    return RunValue("recursion_limit", compat.default_recursion_limit(), "default")


def plain(value: Any) -> Any:
    """As JSON, for showing. An object is only named, since it may be a client that holds a key."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain, value))
    return value if isinstance(value, str | int | float | None) else f"‹{type(value).__name__}›"
