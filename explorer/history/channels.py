"""The names that LangGraph gives to its own channels."""

from explorer.storage import store

START = "__start__"
END = "__end__"
SENDS = store.SENDS_CHANNEL
ERROR = "__error__"
ERROR_HANDLED = "__error_source_node__"
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
RETURN = "__return__"

NULL_TASK = "00000000-0000-0000-0000-000000000000"
"""Holds the writes that came with a `Command`, and belong to no task."""

CONTROL = frozenset((ERROR, ERROR_HANDLED, INTERRUPT, RESUME, "__scheduled__"))
"""Writes that say what happened to a task. Every other write is its output."""

TRIGGER_PREFIXES = store.TRIGGER_PREFIXES
_NOT_STATE = frozenset((START, SENDS, "__no_writes__", *CONTROL))


def triggered_node(channel: str) -> str | None:
    """The node that a channel wakes. A node's name cannot hold a colon."""
    if channel.startswith(TRIGGER_PREFIXES) and not channel.endswith("::then"):
        node = channel.rpartition(":")[2]
        return None if node == END else node
    return None


def is_state(channel: str) -> bool:
    return channel not in _NOT_STATE and not channel.startswith(TRIGGER_PREFIXES)
