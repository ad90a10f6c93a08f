"""How a thread's graph is found and run. The screen starts with this, so it imports none of the runner's actions."""

import json
import os
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from explorer.api.durations import Duration, as_duration
from explorer.errors import BadInput
from explorer.runner.settings import IDLE, MAX_STEPS, Settings

__all__ = ["IDLE", "MAX_STEPS", "RunOptions", "Settings", "as_json", "settings_from"]


class RunOptions(TypedDict, total=False):
    """The keyword arguments that every action takes. Each is like the option of that name."""

    graph: str
    python: str | os.PathLike[str]
    config: Mapping[str, Any]
    context: Mapping[str, Any] | Literal["none"]
    recursion_limit: int
    max_steps: int
    idle: Duration
    by_position: bool


def settings_from(options: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    if not isinstance(given.get("graph", ""), str):
        raise BadInput('Name the graph as text, such as "app:graph". It runs in a process of its own.')
    for name in ("config", "context"):
        if not isinstance(value := given.get(name, {}), Mapping) and (name, value) != ("context", "none"):
            raise BadInput(f"{name} must be a dict, not a {type(value).__name__}.")
    config = dict(given.pop("config", {}))
    if isinstance(config.get("configurable"), Mapping):  # a whole config, as the application writes it
        config = {**config.pop("configurable"), **config}
    if taken := config.keys() & {"thread_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"}:
        raise BadInput(f"The config cannot set {taken.pop()}: the action itself says where to act.")
    config |= {"recursion_limit": given.pop("recursion_limit")} if "recursion_limit" in given else {}
    limits = {**config, "max_steps": given.get("max_steps", MAX_STEPS)}
    for key in limits.keys() & {"recursion_limit", "max_concurrency", "max_steps"}:
        if not isinstance(limits[key], int) or limits[key] < 1:
            raise BadInput(f"{key} must be a whole number, 1 or more.")
    as_json([config, given.get("context")], "The config and the context")
    given |= {"python": str(given["python"])} if "python" in given else {}
    return Settings(config=config, idle=as_duration(given.pop("idle", IDLE)), **given)


def as_json(value: Any, what: str) -> str:
    """The worker is another process, perhaps in another environment, so only plain data reaches it."""
    try:
        return json.dumps(value)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{what} must be plain JSON data: {error}.") from None
