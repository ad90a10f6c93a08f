"""The `configurable` values of the original run, which LangGraph copies into each checkpoint's metadata."""

from typing import Any

from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.decode import decode
from explorer.values.paths import lookup

_NOT_CONFIG = {"source", "step", "run_id", "thread_id", "thread_ts", "checkpoint_id", "checkpoint_ns"}
_NOT_CONFIG |= {"langgraph_step", "langgraph_node", "langgraph_checkpoint_ns", "ls_integration"}


def stored_config(root: Timeline, timeline: Timeline, step: Step) -> dict[str, Any]:
    """For a subgraph's step it is the root's config too: the subgraph adds its own values when it runs."""
    around = lookup(metadata_of(timeline, step), ["parents", ""]) if timeline.ns else step.checkpoint_id
    found: dict[str, Any] = {}
    for ancestor in root.ancestors(root.get(str(around)) or root.head):
        found = {**metadata_of(root, ancestor), **found}
        if ancestor.source not in ("update", "fork"):  # an edit that was made with a bare config has none of them
            break
    return {
        key: value
        for key, value in found.items()
        if isinstance(value, str | int | float) and key not in _NOT_CONFIG and not key.startswith(("__", "explorer_"))
    }


def metadata_of(timeline: Timeline, step: Step) -> dict[str, Any]:
    rows = timeline.store.checkpoints(timeline.thread_id, timeline.ns, [step.checkpoint_id])
    return next((found for row in rows if isinstance(found := decode("json", row.metadata), dict)), {})
