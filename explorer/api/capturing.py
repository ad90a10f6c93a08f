"""Keeps a recorded step as a pytest test."""

import os

from explorer.api.documents import Document
from explorer.api.plan import ClosingPlan, location_to_try
from explorer.runner.capturing.files import paths_for
from explorer.runner.capturing.session import Captured, CaptureSession
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.settings import Settings
from explorer.runner.trying.request import Try
from explorer.storage.store import Store

__all__ = ["CapturePlan", "Captured", "capture_document", "paths_for"]


class CapturePlan(ClosingPlan):
    """Of the request, only the step, the task and the tools count. No node runs."""

    def __init__(self, store: Store, request: Try, settings: Settings) -> None:
        step = Try(request.thread_id, request.checkpoint, ns=request.ns, task=request.task, tools=request.tools)
        self._session = CaptureSession(location_to_try(store, "A capture"), step, settings)
        super().__init__(self._session)

    def rehearse(self, settings: Settings | None = None) -> Rehearsal:
        """After `GraphNeeded` or `ChoicesNeeded`, call it again with other settings."""
        self._session.settings = settings or self.settings
        return self._session.rehearse()

    def write(self, to: str | os.PathLike[str]) -> Captured:
        """Writes the test and, beside it, its data. A `Refusal` leaves nothing behind."""
        return self._session.write(to)


def capture(store: Store, request: Try, settings: Settings, to: str | os.PathLike[str]) -> Captured:
    paths_for(to)  # before the graph is imported, which takes seconds
    with CapturePlan(store, request, settings) as plan:
        plan.rehearse()
        return plan.write(to)


def capture_document(captured: Captured) -> Document:
    tasks = [{"name": name, "outcome": outcome} for name, outcome in captured.tasks]
    return {**vars(captured), "test": str(captured.test), "data": str(captured.data), "tasks": tasks}
