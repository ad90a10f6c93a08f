"""Repairs of what the findings name."""

from explorer.api.findings import Finding
from explorer.api.history import History
from explorer.history.threads import describe_threads
from explorer.history.timeline import find_thread
from explorer.runner.actions import Fork
from explorer.runner.mending import checked_repair, mended_together

__all__ = ["mended_together", "repair_of"]


def repair_of(history: History, findings: list[Finding], *, run: bool = False) -> Fork:
    """The one fork that repairs them. Raises `NotFound` if none of them has a repair."""
    store = history.store
    [thread] = describe_threads(store, [find_thread(store, history.thread_id)])
    return checked_repair(store, findings, thread, run=run)
