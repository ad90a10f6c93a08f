"""Resumes every thread that a deploy or a crash has left pending."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from msgspec.structs import replace

from explorer.errors import Advice, Cancelled, Refusal, Rejected, Remedy, ThreadMoved, Wording
from explorer.history import times
from explorer.history.choosing import EVERY_THREAD, ThreadFilter, choose_threads
from explorer.history.threads import ThreadSummary, describe_threads
from explorer.runner.actions import Resume
from explorer.runner.activity import StillActive
from explorer.runner.candidates import GraphNeeded
from explorer.runner.choices import ChoicesNeeded
from explorer.runner.events import Outcome
from explorer.runner.process import Workers
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.session import CANCELLED, Session
from explorer.runner.settings import Settings
from explorer.storage import open_store

JOBS = 4


class Planned(NamedTuple):
    thread: ThreadSummary
    rehearsal: Rehearsal


class Skipped(NamedTuple):
    thread_id: str
    reason: Advice
    more: tuple[Advice, ...] = ()
    """Further reasons, as when several choices are open."""

    def worded(self, wording: Wording) -> str:
        return "\n".join(each.worded(wording) for each in (self.reason, *self.more))


def _skipped(thread: ThreadSummary, refusal: Refusal) -> Skipped:
    return Skipped(thread.thread_id, refusal.advice[0], refusal.advice[1:])


@dataclass
class BatchRehearsal:
    """Threads that are done are in neither list."""

    to_run: list[Planned] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


class ResumeAll:
    """Used like a `Session`: `plan`, then `run`, with `cancel` and `close` from any thread."""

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
        self.location, self.settings = location, settings
        self._chosen, self._failed, self._jobs = chosen, failed or "failed" in chosen.status, jobs
        self._workers, self._owns_workers = workers or Workers(), workers is None
        self._sessions: set[Session] = set()
        self._cancelled = False

    def plan(self, progress: Callable[[int, int], object] = lambda done, total: None) -> BatchRehearsal:
        """Rehearses each thread that might run, and writes nothing.

        Raises `GraphNeeded` or `ChoicesNeeded` if that holds for all of them.
        """
        with closing(open_store(self.location)) as store:
            threads = choose_threads(store, self._candidates())
        threads = [thread for thread in threads if thread.status != "done"]
        plan = BatchRehearsal()
        misfits: list[Refusal] = []
        tried = 0
        for done, thread in enumerate(threads, 1):
            try:
                self._check(thread)
                tried += 1
                with self._session(thread) as session:
                    plan.to_run.append(Planned(thread, _rehearse(session)))
            except StillActive:
                idle = times.duration(self.settings.idle.total_seconds())
                reason = f"It was active in the last {idle}, so another process may still own it."
                plan.skipped.append(Skipped(thread.thread_id, Advice(reason, Remedy.INCLUDE_ACTIVE)))
                tried -= 1
            except Refusal as refusal:
                plan.skipped.append(_skipped(thread, refusal))
                misfits += [refusal] if isinstance(refusal, GraphNeeded | ChoicesNeeded) else []
            if self._cancelled:
                raise Cancelled(CANCELLED)
            progress(done, len(threads))
        if misfits and len(misfits) == tried:
            raise next((misfit for misfit in misfits if isinstance(misfit, ChoicesNeeded)), misfits[0])
        return plan

    def _candidates(self) -> ThreadFilter:
        """A limit counts only the threads whose status lets them run."""
        if self._chosen.limit is None or self._chosen.status:
            return self._chosen
        return replace(self._chosen, status=("pending", "failed") if self._failed else ("pending",))

    def _check(self, thread: ThreadSummary) -> None:
        if thread.status == "interrupted":
            raise Rejected("It waits for a person's answer.")
        if thread.status == "failed" and not self._failed:
            raise Rejected("It failed.", Remedy.INCLUDE_FAILED)
        if thread.status == "pending" and thread.source in ("update", "fork"):
            raise Rejected("It is a fork that was never run.")
        if thread.status == "unknown":
            raise Rejected("Its status is unknown.")

    def _session(self, thread: ThreadSummary) -> Session:
        session = Session(
            self.location, Resume(thread.thread_id, head_id=thread.checkpoint_id), self.settings, self._workers
        )
        self._sessions.add(session)
        return session

    def run(self, plan: BatchRehearsal) -> Iterator[Outcome | Skipped]:
        """A result for each planned thread, as it ends."""
        with ThreadPoolExecutor(self._jobs) as pool:
            futures = [pool.submit(self._resume, planned.thread) for planned in plan.to_run]
            try:
                yield from (future.result() for future in as_completed(futures))
            finally:
                if not all(future.done() for future in futures):
                    self.close()

    def _resume(self, thread: ThreadSummary) -> Outcome | Skipped:
        try:
            with closing(open_store(self.location)) as store:
                if describe_threads(store, store.thread_keys([thread.thread_id])) != [thread]:
                    raise ThreadMoved("It has moved since the plan was made.")
            with self._session(thread) as session:
                if self._cancelled:
                    raise Cancelled("Cancelled before it began.")
                _rehearse(session)
                return next(event for event in session.run() if isinstance(event, Outcome))
        except Refusal as refusal:
            return _skipped(thread, refusal)

    def cancel(self) -> None:
        """Starts no more threads, and stops the others at their next checkpoints. A second call kills them."""
        self._cancelled = True
        for session in list(self._sessions):
            session.cancel()

    def close(self) -> None:
        self._cancelled = True
        for session in list(self._sessions):
            session.close()
        if self._owns_workers:
            self._workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _rehearse(session: Session) -> Rehearsal:
    rehearsal = session.rehearse()
    if rehearsal.breakpoints:
        raise Rejected(f"It waits at the breakpoint {rehearsal.breakpoints[0]}.")
    return rehearsal
