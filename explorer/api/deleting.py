"""Erasing threads, and its JSON document."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from explorer.api.durations import Duration, as_duration
from explorer.errors import ThreadBusy
from explorer.history import times
from explorer.history.choosing import ThreadFilter
from explorer.history.threads import ThreadSummary
from explorer.housekeeping.delete.plan import Deleted, DeletePlan, make_delete_plan
from explorer.housekeeping.prune.prunable import is_older
from explorer.progress import ProgressCallback, no_progress
from explorer.runner.activity import signs_of_activity
from explorer.runner.locking import claim
from explorer.runner.settings import IDLE
from explorer.runner.writers import has_other_writer
from explorer.storage.packed import packed
from explorer.storage.store import Store

__all__ = ["DeletePlan", "Deleted", "delete_document", "plan_delete"]


def plan_delete(
    store: Store, chosen: ThreadFilter, idle: Duration | None, vacuum: bool | None, progress: ProgressCallback | None
) -> DeletePlan:
    activity = _Activity(store, IDLE if idle is None else as_duration(idle))
    return make_delete_plan(store, chosen, activity, vacuum, progress or no_progress)


def delete_document(plan: DeletePlan, deleted: Deleted | None = None) -> dict[str, object]:
    """`deleted` is None if the plan was not run."""
    described = (
        {
            "thread_id": thread.rows.thread_id,
            "status": thread.summary and thread.summary.status,
            "checkpoints": thread.rows.checkpoints,
            "bytes": thread.rows.size,
        }
        for thread in plan.threads
    )
    threads = packed(described, dict)
    planned = {name: getattr(plan, name) for name in ("checkpoints", "bytes", "running", "missing", "matched_earlier")}
    return {"plan": {"threads": threads, **planned, "vacuum": plan.wiping.vacuum}, "deleted": deleted}


class _Activity:
    """Stricter than an action's check: what that only remarks on could bring a deleted thread back."""

    def __init__(self, store: Store, idle: timedelta) -> None:
        self._store, self._idle = store, idle

    def may_be_running(self, threads: Sequence[ThreadSummary]) -> set[str]:
        unfinished = {thread.thread_id: thread for thread in threads if thread.status != "done"}
        running = set(filter(self._is_claimed, unfinished))
        if unfinished and self._idle and self._may_have_writer:
            signs = signs_of_activity(self._store, list(unfinished), self._idle)
            for thread_id, thread in unfinished.items():
                # One that has only a subgraph's checkpoints is judged by its age.
                if signs.get(thread_id, not is_older(thread.updated_at, self._idle)):
                    running.add(thread_id)
        return running

    def _is_claimed(self, thread_id: str) -> bool:
        try:
            with claim(self._store, thread_id):
                return False
        except ThreadBusy:
            return True

    def is_in_use(self) -> bool:
        """An application that opens the file for each request shows only by its recent checkpoints."""
        latest = max((key.latest_id for key in self._store.thread_keys()), default="")
        return self._may_have_writer or not is_older(times.time_of_id(latest), IDLE)

    @cached_property
    def _may_have_writer(self) -> bool:
        return self._store.kind != "sqlite" or has_other_writer(str(self._store.location))
