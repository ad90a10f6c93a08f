"""The `configurable` values of the original run, which LangGraph copies into each checkpoint's metadata."""

from typing import Any

from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.decode import decode

_NOT_CONFIG = {"source", "step", "run_id", "thread_id", "thread_ts", "checkpoint_id", "checkpoint_ns"}
_NOT_CONFIG |= {"langgraph_step", "langgraph_node", "langgraph_checkpoint_ns", "ls_integration"}


def stored_config(timeline: Timeline, step: Step) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for ancestor in timeline.ancestors(step):
        for row in timeline.store.checkpoints(timeline.thread_id, timeline.ns, [ancestor.checkpoint_id]):
            if isinstance(metadata := decode("json", row.metadata), dict):
                found = {**metadata, **found}
        if ancestor.source not in ("update", "fork"):  # an edit that was made with a bare config has none of them
            break
    return {
        key: value
        for key, value in found.items()
        if isinstance(value, str | int | float) and key not in _NOT_CONFIG and not key.startswith(("__", "explorer_"))
    }
