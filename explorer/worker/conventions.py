"""What browsing and the worker must agree on: LangGraph's stored names, and how values and failures are spelled.

Every command imports this as it starts, and the worker does in the user's environment. Keep it tiny.
"""

from collections.abc import Iterable, Mapping
from typing import Any

START = "__start__"
END = "__end__"
INPUT = "__input__"
SENDS = "__pregel_tasks"
ERROR = "__error__"
ERROR_HANDLED = "__error_source_node__"
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
RETURN = "__return__"
NO_WRITES = "__no_writes__"

CONTROL = frozenset((ERROR, ERROR_HANDLED, INTERRUPT, RESUME, "__scheduled__"))
"""Writes that say what happened to a task. Every other write is output, and a task with no output is unfinished."""

EDGE_TO = "branch:to:"
JOIN = "join:"
TRIGGER_PREFIXES = ("branch:", JOIN, "start:", "__start__:")

NULL_TASK = "00000000-0000-0000-0000-000000000000"
"""Holds the writes that came with a `Command`, and belong to no task."""

PULL, PUSH, HANDLER = "__pregel_pull", "__pregel_push", "node_error_handler"
"""In a task's path and id: an edge started it, a Send did, or it handles another task's error."""

GOTO = "$goto"
"""The key under which a task's output, as users see and give it, names its routes."""
BATCH = "explorer_batch"
"""In a fork's metadata: which edit of many threads made it."""

MASK = "‹masked›"
TYPE = "$type"
"""The key under which JSON names an object's class."""
BYTES = "builtins.bytes"
UNFOLDED = "langgraph.channels.DeltaChannel"
"""The type of a DeltaChannel that is shown as its writes."""

KEY_ORDER = "explorer_order"
"""In a checkpoint that was moved to Postgres, whose JSONB sorts keys: the order of its channels and of its nodes."""
REPLACED_SECRETS, WITHHELD = "explorer_given", "explorer_withheld"
"""Metadata that lists keys, with commas: secrets that a run was given in place of the stored ones, and what an
export left out."""

LOCKED = "another connection has locked it. Try again once its transaction has ended, or stop it"
DISK_FULL = "its disk is full, or the one for temporary files. Make room, and try again"

_NOT_CONFIG = {"source", "step", "run_id", "thread_id", "thread_ts", "checkpoint_id", "checkpoint_ns"}
_NOT_CONFIG |= {"langgraph_step", "langgraph_node", "langgraph_checkpoint_ns", "ls_integration"}
_NOT_CONFIG |= {"parents", "writes", "checkpoint_map", "counters_since_delta_snapshot"}


def config_in(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The `configurable` values that LangGraph has copied into a checkpoint's metadata."""
    is_served = "graph_id" in metadata  # a server copies lists and dicts too, and the run's context is among them
    return {
        key: value
        for key, value in metadata.items()
        if key not in _NOT_CONFIG and not key.startswith(("__", "explorer_"))
        if isinstance(value, str | int | float)
        or (is_served and isinstance(value, dict | list) and not key.startswith(("langgraph_", "ls_", "lc_")))
    }


def handler_names(node: str) -> tuple[str, str]:
    """The nodes that may handle this node's error: its own handler, and the graph's default one."""
    return f"__error_handler__{node}", "__default_error_handler__"


def join_ends(channel: str) -> list[str]:
    """`join:a+b:c` gives a, b and c."""
    sources, _, target = channel.removeprefix(JOIN).rpartition(":")
    return [*sources.split("+"), target]


def namespace_levels(ns: str) -> list[str]:
    """`a:1|2|b:3` has the levels `a:1|2` and `b:3`. A number after `node:task_id` counts that task's subgraphs."""
    levels: list[str] = []
    for part in filter(None, ns.split("|")):
        if part.isdigit() and levels and ":" in levels[-1]:
            levels[-1] += f"|{part}"
        else:
            levels.append(part)
    return levels


def node_names(ns: str) -> list[str]:
    """The nodes around a namespace, outermost first."""
    return [level.partition(":")[0] for level in namespace_levels(ns)]


def in_set_order(items: Iterable[Any]) -> list[Any]:
    """A set is stored in no fixed order. It is shown, compared and indexed in this one."""
    return sorted(items, key=repr)


def key_names(keys: Iterable[Any], kept: tuple[type, ...]) -> list[Any]:
    """The keys, with those that are not of a `kept` type as text. Keys that would read alike are numbered."""
    keys = list(keys)
    taken = {key for key in keys if type(key) in kept}
    # Whole numbers come last, so that a key has the same name in a path as in JSON.
    for position in sorted(range(len(keys)), key=lambda n: type(keys[n]) is int):
        if type(key := keys[position]) not in kept:
            name, number = str(key), 1
            while name in taken:
                name = f"{key} ({(number := number + 1)})"
            taken.add(name)
            keys[position] = name
    return keys


AES, AES_KEY = "+aes", "LANGGRAPH_AES_KEY"
"""What LangGraph adds to the type of a blob that it encrypts, and the variable that holds the key."""
WRONG_KEY = f"{AES_KEY} is the wrong key"


def key_fault(key: str | None) -> str | None:
    if not key:
        return f"{AES_KEY} is not set"
    size = len(key.encode(errors="replace"))
    return None if size in (16, 24, 32) else f"{AES_KEY} has {size} bytes, where a key has 16, 24 or 32"


def in_order(entries: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """The named ones come first."""
    return {name: entries[name] for name in names if name in entries} | entries


def may_be_router_failure(writes: Iterable[tuple[str, str]]) -> bool:
    """Whether a task has an error although every task has its output. `writes` are task ids with channels.

    Either a router failed after its node, or the node succeeded on a later run and a newer checkpoint followed.
    """
    pairs = list(writes)
    failed, asking = ({task for task, channel in pairs if channel == kind} for kind in (ERROR, INTERRUPT))
    return bool(failed) and failed | asking <= {task for task, channel in pairs if channel not in CONTROL}
