"""Makes one fork at the head of every chosen thread, and never the same one twice."""

from collections.abc import Sequence
from dataclasses import replace

from xxhash import xxh3_64_hexdigest

from explorer.errors import BadInput, Rejected, Remedy
from explorer.history.choosing import ThreadFilter, choose_threads
from explorer.history.threads import ThreadSummary
from explorer.history.timeline import Timeline
from explorer.runner.actions import Action, Fork, for_worker
from explorer.runner.batch import Batch
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.sessions import JOBS
from explorer.runner.settings import Settings
from explorer.runner.stored_config import metadata_of
from explorer.storage.store import Store
from explorer.worker.conventions import BATCH


class ForkAll(Batch):
    def __init__(
        self, location: str, settings: Settings, fork: Fork, chosen: ThreadFilter, *, name: str = "", jobs: int = JOBS
    ) -> None:
        """`fork` is the pattern, whose thread does not count. With another `name`, the same edit is a new one."""
        action = for_worker(fork)
        if not (fork.edits or fork.renames or fork.as_node):
            raise BadInput("Say what to change in each thread.")
        # A fork that runs nothing takes milliseconds, and more workers would only wait for each other's writes.
        super().__init__(location, settings, jobs=jobs if action.run else 1)
        edits = [(edit.operation, edit.path, edit.span, edit.text) for edit in action.edits]
        renames = sorted(map(tuple, action.renames))
        self._mark = xxh3_64_hexdigest(ascii((edits, renames, fork.as_node, name)).encode())
        self._fork, self._chosen = replace(fork, batch=self._mark), chosen

    def threads(self, store: Store) -> Sequence[ThreadSummary]:
        return choose_threads(store, self._chosen)

    def action_for(self, store: Store, thread: ThreadSummary) -> Action:
        if self._is_marked(store, thread.thread_id):
            raise Rejected("It has had this edit already.", Remedy.NAME_BATCH)
        return replace(self._fork, thread_id=thread.thread_id, head_id=thread.checkpoint_id)

    def _is_marked(self, store: Store, thread_id: str) -> bool:
        """The mark is stored with the fork, in one transaction. It does not count on a branch that was undone."""
        mark = self._mark.encode()
        if not any(mark in metadata for _, metadata in store.run_metadata([thread_id], thorough=True)):
            return False
        timeline = Timeline(store, thread_id)
        forks = (step for step in timeline.ancestors(timeline.head) if step.source in ("update", "fork"))
        return any(metadata_of(timeline, step).get(BATCH) == self._mark for step in forks)

    def vet(self, rehearsal: Rehearsal) -> None:
        if rehearsal.runs and rehearsal.breakpoints:
            raise Rejected(f"It waits at the breakpoint {rehearsal.breakpoints[0]}, which a run would pass.")
