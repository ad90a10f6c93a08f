"""How the user's graph is found and run. It is the same for every action."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

MAX_STEPS = 50
IDLE = timedelta(minutes=10)


@dataclass(frozen=True)
class Settings:
    graph: str | None = None
    """`module:attr`, `file.py:attr`, or a name from langgraph.json."""
    python: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    """Values for `configurable`, over those restored from the checkpoint's metadata, and `recursion_limit`."""
    context: Mapping[str, Any] | Literal["none"] | None = None
    """Fields of the run's context, or "none" to run without one. None if the user has not said."""
    max_steps: int = MAX_STEPS
    idle: timedelta = IDLE
    """How long a pending thread must have been quiet, where another process could be running it."""
    config_choices: Mapping[str, Literal["thread", "code"]] = field(default_factory=dict)
    """Whose value counts, for each key on which the thread and today's code differ."""
    by_position: bool = False
    """Gives an answer even if the node now words its question differently."""
