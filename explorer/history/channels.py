"""Tells the channels that hold state from LangGraph's own."""

from functools import lru_cache

from explorer.worker.conventions import CONTROL, END, NO_WRITES, SENDS, START, TRIGGER_PREFIXES

_NOT_STATE = frozenset((START, SENDS, NO_WRITES, *CONTROL))


@lru_cache(maxsize=4096)  # asked for each channel of each row
def triggered_node(channel: str) -> str | None:
    """The node that a channel wakes. A node's name cannot hold a colon."""
    if channel.startswith(TRIGGER_PREFIXES) and not channel.endswith("::then"):
        node = channel.rpartition(":")[2]
        return None if node == END else node
    return None


@lru_cache(maxsize=4096)
def is_state(channel: str) -> bool:
    return channel not in _NOT_STATE and not channel.startswith(TRIGGER_PREFIXES)
