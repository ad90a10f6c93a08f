"""The `configurable` values of the original run, which LangGraph copies into each checkpoint's metadata."""

from collections.abc import Iterator
from typing import Any

from explorer.history.runs import run_of
from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.decode import decode
from explorer.values.paths import lookup
from explorer.worker.conventions import REPLACED_SECRETS, config_in


def _recent_metadata(root: Timeline, timeline: Timeline, step: Step) -> Iterator[dict[str, Any]]:
    """Newest first, back to the last step that ran. A subgraph adds its own values, so only the root's count."""
    around = lookup(metadata_of(timeline, step), ["parents", ""]) if timeline.ns else step.checkpoint_id
    for ancestor in root.ancestors(root.get(str(around)) or root.head):
        yield metadata_of(root, ancestor)
        if ancestor.source not in ("update", "fork"):  # an edit that was made with a bare config has none of them
            break


def _listed(metadata: dict[str, Any], mark: str) -> list[str]:
    return [key for key in str(metadata.get(mark, "")).split(",") if key]


def absent_keys(root: Timeline, timeline: Timeline, step: Step, mark: str) -> list[str]:
    """The keys that the metadata lists under `mark`, and that have had no stored value since."""
    absent: set[str] = set()
    for metadata in reversed(list(_recent_metadata(root, timeline, step))):
        absent = absent.union(_listed(metadata, mark)) - metadata.keys()
    return sorted(absent)


def stored_config(root: Timeline, timeline: Timeline, step: Step) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for metadata in _recent_metadata(root, timeline, step):
        # A secret that was replaced must not come back from an older checkpoint.
        found = {**metadata, **dict.fromkeys(_listed(metadata, REPLACED_SECRETS)), **found}
    if run := run_of(timeline.store, (timeline.thread_id, timeline.ns, step.checkpoint_id), reveal=True):
        context = run.context if isinstance(run.context, dict) else {}
        found |= {"graph_id": found.get("graph_id") or run.graph_id or "", **context}
    return config_in(found)


def is_context_recorded(timeline: Timeline, step: Step) -> bool:
    """Whether `stored_config` has the run's whole context, and not only what was copied into the metadata."""
    run = run_of(timeline.store, (timeline.thread_id, timeline.ns, step.checkpoint_id), reveal=True)
    if run is None or not isinstance(run.context, dict):
        return False
    return run.context.keys() <= config_in({"graph_id": "", **run.context}).keys()


def metadata_of(timeline: Timeline, step: Step) -> dict[str, Any]:
    rows = timeline.store.checkpoints(timeline.thread_id, timeline.ns, [step.checkpoint_id])
    return next((found for row in rows if isinstance(found := decode("json", row.metadata), dict)), {})
