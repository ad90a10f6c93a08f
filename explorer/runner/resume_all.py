"""Resumes every thread that a deploy or a crash has left pending."""

from collections.abc import Sequence

from msgspec.structs import replace

from explorer.errors import Rejected, Remedy
from explorer.history.choosing import EVERY_THREAD, ThreadFilter, stream_threads
from explorer.history.threads import ThreadSummary
from explorer.history.timeline import Timeline
from explorer.runner.actions import Action, Resume
from explorer.runner.batch import Batch
from explorer.runner.blockers import blocker, reason_to_skip
from explorer.runner.process import Workers
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.sessions import JOBS
from explorer.runner.settings import Settings
from explorer.storage.store import Store


class ResumeAll(Batch):
    def __init__(
        self,
        location: str,
        settings: Settings,
        chosen: ThreadFilter = EVERY_THREAD,
        *,
        failed: bool = False,
        jobs: int = JOBS,
        workers: Workers | None = None,
    ) -> None:
        super().__init__(location, settings, jobs=jobs, workers=workers)
        self._chosen, self._failed = chosen, failed or "failed" in chosen.status

    def threads(self, store: Store) -> Sequence[ThreadSummary]:
        chosen = self._chosen
        if chosen.limit is not None and not chosen.status:  # a limit counts only those whose status lets them run
            chosen = replace(chosen, status=("pending", "failed") if self._failed else ("pending",))
        return [thread for thread in stream_threads(store, chosen) if thread.status != "done"]

    def action_for(self, store: Store, thread: ThreadSummary) -> Action:
        if thread.status == "interrupted":
            raise Rejected("It waits for a person's answer.")
        if thread.status == "pending" and thread.source in ("update", "fork"):
            raise Rejected("It is a fork that was never run.")
        if thread.status == "unknown":
            raise Rejected("Its status is unknown.")
        if thread.status == "failed" and not self._failed:
            raise Rejected("It failed.", Remedy.INCLUDE_FAILED)
        if found := blocker(Timeline(store, thread.thread_id)):
            raise Rejected(*reason_to_skip(found))
        return Resume(thread.thread_id, head_id=thread.checkpoint_id)

    def vet(self, rehearsal: Rehearsal) -> None:
        if rehearsal.breakpoints:
            raise Rejected(f"It waits at the breakpoint {rehearsal.breakpoints[0]}.")
