"""One action for each of many threads: all are rehearsed and shown, and then carried out a few at a time."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from explorer.errors import Advice, BadInput, Refusal, Remedy, ThreadMoved, Wording
from explorer.history import times
from explorer.history.threads import ThreadSummary, describe_threads
from explorer.progress import ProgressCallback, no_progress
from explorer.runner.actions import Action
from explorer.runner.activity import StillActive
from explorer.runner.candidates import GraphNeeded
from explorer.runner.choices import ChoicesNeeded
from explorer.runner.events import Outcome
from explorer.runner.process import Workers
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.session import Session
from explorer.runner.sessions import JOBS, Sessions, session_for
from explorer.runner.settings import Settings
from explorer.storage import open_store
from explorer.storage.store import Store

_NOT_BEGUN = "Cancelled before it began."


class Planned(NamedTuple):
    thread: ThreadSummary
    rehearsal: Rehearsal


class Skipped(NamedTuple):
    thread_id: str
    reason: Advice
    more: tuple[Advice, ...] = ()
    """Further reasons, as when several choices are open."""

    @classmethod
    def refused(cls, thread_id: str, refusal: Refusal) -> Self:
        return cls(thread_id, refusal.advice[0], refusal.advice[1:])

    def worded(self, wording: Wording) -> str:
        return "\n".join(each.worded(wording) for each in (self.reason, *self.more))


@dataclass
class BatchRehearsal:
    """Threads that need nothing are in neither list."""

    to_run: list[Planned] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


class Batch(Sessions):
    """Used like a `Session`: `plan`, then `run`, with `cancel` and `close` from any thread.

    A subclass says which threads there are, and what to do with each.
    """

    def __init__(self, location: str, settings: Settings, *, jobs: int = JOBS, workers: Workers | None = None) -> None:
        super().__init__(jobs, workers)
        self.location, self.settings = location, settings

    def threads(self, store: Store) -> Sequence[ThreadSummary]:
        raise NotImplementedError

    def action_for(self, store: Store, thread: ThreadSummary) -> Action:
        """A `Refusal` skips the thread."""
        raise NotImplementedError

    def vet(self, rehearsal: Rehearsal) -> None:
        """Likewise."""

    def plan(self, progress: ProgressCallback = no_progress) -> BatchRehearsal:
        """Rehearses each thread that might run, and writes nothing.

        Raises `GraphNeeded`, `ChoicesNeeded` or `BadInput` if that holds for all of them.
        """
        plan = BatchRehearsal()
        misfits: list[Refusal] = []
        tried = 0
        with closing(open_store(self.location)) as store:
            threads = self.threads(store)
            for done, thread in enumerate(threads, 1):
                try:
                    action = self.action_for(store, thread)
                    tried += 1
                    with self._session(action) as session:
                        plan.to_run.append(Planned(thread, self._rehearse(session)))
                except StillActive:
                    idle = times.duration(self.settings.idle.total_seconds())
                    reason = f"It was active in the last {idle}, so another process may still own it."
                    plan.skipped.append(Skipped(thread.thread_id, Advice(reason, Remedy.INCLUDE_ACTIVE)))
                    tried -= 1
                except Refusal as refusal:
                    plan.skipped.append(Skipped.refused(thread.thread_id, refusal))
                    misfits += [refusal] if isinstance(refusal, GraphNeeded | ChoicesNeeded | BadInput) else []
                self._check_cancelled()
                progress(done, len(threads))
        if misfits and len(misfits) == tried:
            raise next((misfit for misfit in misfits if isinstance(misfit, ChoicesNeeded)), misfits[0])
        return plan

    def _session(self, action: Action) -> AbstractContextManager[Session]:
        return self._tracked(session_for(self.location, action, self.settings, self._workers))

    def _rehearse(self, session: Session) -> Rehearsal:
        rehearsal = session.rehearse()
        self.vet(rehearsal)
        return rehearsal

    def run(self, plan: BatchRehearsal) -> Iterator[Outcome | Skipped]:
        """A result for each planned thread, as it ends."""
        return self._each(self._carry_out, plan.to_run)

    def _carry_out(self, planned: Planned) -> Outcome | Skipped:
        thread, action = planned.thread, planned.rehearsal.action
        try:
            self._check_cancelled(_NOT_BEGUN)
            with closing(open_store(self.location)) as store:
                if describe_threads(store, store.thread_keys([thread.thread_id])) != [thread]:
                    raise ThreadMoved("It has moved since the plan was made.")
            with self._session(action) as session:
                self._check_cancelled(_NOT_BEGUN)
                self._rehearse(session)
                return next(event for event in session.run() if isinstance(event, Outcome))
        except Refusal as refusal:
            return Skipped.refused(thread.thread_id, refusal)
