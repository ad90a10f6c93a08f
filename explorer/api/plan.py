"""Actions that have been rehearsed, and wait to be run."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeVar

from explorer import system
from explorer.errors import BadInput, Refusal
from explorer.progress import ProgressCallback, no_progress
from explorer.runner.actions import Action
from explorer.runner.activity import StillActive
from explorer.runner.batch import Batch, BatchRehearsal, Skipped
from explorer.runner.candidates import GraphNeeded
from explorer.runner.choices import ChoicesNeeded, ContextRejected, typed_value
from explorer.runner.drift import GraphChanged, Mend, mends_in
from explorer.runner.events import Event, Outcome
from explorer.runner.rehearsal import PlannedTask, Rehearsal
from explorer.runner.sessions import JOBS, session_for
from explorer.runner.settings import Settings
from explorer.storage.store import Capability, Store, require

__all__ = [
    "JOBS",
    "BatchPlan",
    "BatchRehearsal",
    "ChoicesNeeded",
    "ContextRejected",
    "Event",
    "GraphChanged",
    "GraphNeeded",
    "Mend",
    "Outcome",
    "Plan",
    "PlannedTask",
    "Rehearsal",
    "Skipped",
    "StillActive",
    "mends_in",
    "typed_value",
]

P = TypeVar("P", bound="ClosingPlan")


class _Runner(Protocol):
    settings: Settings

    def cancel(self) -> None: ...

    def close(self) -> None: ...


class ClosingPlan:
    """A plan holds a worker process, which ends when the plan has run, is closed, or is forgotten."""

    def __init__(self, runner: _Runner) -> None:
        self._runner = runner
        self._close = weakref.finalize(self, runner.close)
        self._has_run = False

    def _start(self) -> None:
        if self._has_run:
            raise BadInput("A plan runs only once. Make a new one to go on from where this one ended.")
        self._has_run = True

    @property
    def settings(self) -> Settings:
        return self._runner.settings

    def rehearse(self, settings: Settings | None = None) -> object:
        raise NotImplementedError

    def cancel(self) -> None:
        """Stops a run at its next checkpoint. A second call kills it. Any thread may call this."""
        self._runner.cancel()

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


class Plan(ClosingPlan):
    """One action. `rehearsal` says what it will do, and `run` does exactly that, once."""

    rehearsal: Rehearsal

    def __init__(self, store: Store, action: Action, settings: Settings) -> None:
        self.action = action
        self.after_run: Callable[[], object] = lambda: None
        self._session = session_for(location_to_run(store, type(action).__name__), action, settings)
        super().__init__(self._session)

    def __repr__(self) -> str:
        return f"<Plan {type(self.action).__name__} of {self.action.thread_id!r}>"

    def rehearse(self, settings: Settings | None = None) -> Rehearsal:
        """Writes nothing. After `GraphNeeded`, `ChoicesNeeded` or `StillActive`, try again with other settings."""
        self._session.settings, self._has_run = settings or self.settings, False
        self.rehearsal = self._session.rehearse()
        return self.rehearsal

    def stream(self, stop_before: Sequence[str] = ()) -> Iterator[Event]:
        """Runs, and yields what happens, the `Outcome` last. Leaving the loop stops it at the next checkpoint."""
        self._start()
        try:
            yield from self._session.run(stop_before)
        finally:
            self.after_run()

    def run(self, stop_before: Sequence[str] = ()) -> Outcome:
        """A node's failure is an `Outcome` whose `ok` is false. A `Refusal` means that nothing was written."""
        with self:
            return next(event for event in self.stream(stop_before) if isinstance(event, Outcome))


class BatchPlan(ClosingPlan):
    """An action on many threads. `rehearsal` has those that will run, and those that are skipped."""

    rehearsal: BatchRehearsal

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        super().__init__(batch)

    def __repr__(self) -> str:
        found = getattr(self, "rehearsal", BatchRehearsal())
        return f"<BatchPlan {len(found.to_run)} to run, {len(found.skipped)} skipped>"

    def rehearse(self, settings: Settings | None = None, progress: ProgressCallback = no_progress) -> BatchRehearsal:
        self._batch.settings, self._has_run = settings or self.settings, False
        self.rehearsal = self._batch.plan(progress)
        return self.rehearsal

    def stream(self) -> Iterator[Outcome | Skipped]:
        """A result for each thread, as it ends."""
        self._start()
        yield from self._batch.run(self.rehearsal)

    def run(self) -> list[Outcome | Skipped]:
        with self:
            return list(self.stream())


def rehearsed(plan: P) -> P:
    try:
        plan.rehearse()
    except (Refusal, KeyboardInterrupt):
        plan.close()
        raise
    return plan


def location_to_run(store: Store, name: str) -> str:
    if not store.runs_graphs:
        system.require_posix(name)
    require(store, Capability.RUN)
    assert store.location
    return store.location


def location_to_try(store: Store, name: str) -> str:
    """For work that runs the user's code, and writes nothing."""
    system.require_posix(name)
    require(store, Capability.TRY)
    assert store.location
    return store.location
