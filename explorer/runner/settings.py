"""How the user's graph is found and run. It is the same for every action."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MAX_STEPS = 50


@dataclass(frozen=True)
class Settings:
    graph: str | None = None
    """`module:attr`, `file.py:attr`, or a name from langgraph.json."""
    python: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    """Values for `configurable`, over those restored from the checkpoint's metadata."""
    context: Any = None
    max_steps: int = MAX_STEPS
