"""One try, from its rehearsal to its outcome, and on to keeping a result."""

import signal
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import timedelta

from explorer import system
from explorer.errors import BadInput, Cancelled, Rejected
from explorer.history.timeline import Timeline
from explorer.runner.events import Outcome, RunEvent
from explorer.runner.process import Worker, Workers
from explorer.runner.project import Project
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.session import CANCELLED, Session, refusal_of
from explorer.runner.settings import Settings
from explorer.runner.trying.default_step import default_checkpoint
from explorer.runner.trying.record import read_record
from explorer.runner.trying.request import Try
from explorer.runner.trying.results import TaskResult, TryOutcome, read_result
from explorer.storage import open_store
from explorer.storage.store import Capability, require
from explorer.worker import protocol

TryEvent = RunEvent | TaskResult | TryOutcome


class TrySession(Session):
    _needs = Capability.TRY

    def __init__(self, location: str, request: Try, settings: Settings, workers: Workers | None = None) -> None:
        super().__init__(location, request.branch(), settings, workers)
        self.request = request
        self.outcome: TryOutcome | None = None
        self._place = ("", "", "")
        self._failed: set[str | None] = set()
        self._is_staged = False

    def rehearse(self) -> Rehearsal:
        """A try writes nothing, so the application may be running the thread."""
        if self.request.pdb:
            system.terminal_descriptor()
        if (request := self.request).checkpoint is None:
            with closing(open_store(self.location)) as store:
                require(store, self._needs)
                checkpoint = default_checkpoint(Timeline(store, request.thread_id, request.ns), request.task)
            self.action = replace(request, checkpoint=checkpoint).branch()
        settings, self._is_staged, self.outcome = self.settings, False, None
        self.settings = replace(settings, idle=timedelta(0))
        try:
            rehearsal = super().rehearse()
        finally:
            self.settings = settings
        self._is_staged, self._rehearsed = True, False
        return replace(rehearsal, tasks=tuple(task._replace(mark=None) for task in rehearsal.tasks))

    @property
    def checkpoint_id(self) -> str:
        return self._place[2]

    def _ask_fitting_graph(
        self, project: Project, target: protocol.Target, request: Callable[[protocol.Target], protocol.Request]
    ) -> protocol.Message:
        self._place = target.thread_id, target.ns, target.checkpoint_id
        with closing(open_store(self.location)) as store:
            record = read_record(store, *self._place, self.request.steps)
            start = Timeline(store, target.thread_id, target.ns).find(target.checkpoint_id)
            self._failed = {task.id for task in start.tasks if task.status == "failed"}
        branch = request(target)
        assert isinstance(branch, protocol.Rehearse)
        options = self.request.options()
        return super()._ask_fitting_graph(
            project,
            target._replace(head_id=None),
            lambda each: protocol.RehearseTry(each, branch.action, options, record),
        )

    def attempts(self) -> Iterator[TryEvent]:
        """Runs what was rehearsed. Each attempt's results come as it ends, and a `TryOutcome` comes last."""
        worker, is_staged, self._is_staged = self._worker, self._is_staged, False
        if self._cancelled:
            raise Cancelled(CANCELLED)
        if worker is None or not is_staged:
            raise BadInput("A try must be rehearsed before it runs.")
        outcome = TryOutcome(())
        for number in range(1, self.request.repeat + 1):
            with system.lent_terminal() if self.request.pdb else nullcontext() as terminal:
                last = yield from self._attempt(worker, terminal)
            if not isinstance(last, protocol.TryReport):
                outcome = self._cut_short(outcome, last)
                break
            results = [read_result(each, self._secrets, self._place, number, self._failed) for each in last.tasks]
            yield from results
            writes = max(outcome.store_writes, last.store_writes)
            outcome = TryOutcome((*outcome.results, *results), False, last.error, last.traceback, writes)
            if last.error:
                break
        self.outcome = outcome
        yield outcome

    def _attempt(self, worker: Worker, terminal: str | None) -> Generator[RunEvent, None, protocol.Message]:
        self._busy = worker.has_run = True
        worker.send(protocol.RunTry(dict(self.settings.config), terminal, self.request.debugpy))
        try:
            while isinstance(last := worker.receive(self._mask), RunEvent):
                yield last
            self._busy = False
        finally:
            if self._busy:  # the caller stopped listening
                worker.kill()
        if not isinstance(last, protocol.Exited):
            yield from worker.late_output(self._mask)
        return last

    def _cut_short(self, outcome: TryOutcome, last: protocol.Message) -> TryOutcome:
        if isinstance(last, protocol.RefusalReport):
            raise refusal_of(last)
        if isinstance(last, protocol.CrashReport):
            return replace(outcome, error=last.error, traceback=last.traceback)
        assert isinstance(last, protocol.Exited)
        if self._cancelled:
            return replace(outcome, cancelled=True)
        how = f"ended with status {last.status}"
        if last.status and last.status < 0:
            how = f"was killed by signal {-last.status} ({signal.strsignal(-last.status)})"
        return replace(outcome, error=f"The process that ran the node {how}.")

    def check_keepable(self, attempt: int) -> None:
        with closing(open_store(self.location)) as store:
            require(store, Capability.RUN)
        outcome = self.outcome
        results = [each for each in outcome.results if each.attempt == attempt] if outcome else []
        if outcome is None or not results:
            raise BadInput(f"There is no result of an attempt {attempt} to keep.")
        if outcome.error or self._worker is None or not self._worker.is_alive:
            raise Rejected("The try was cut short or has been closed, so its result is gone. Try again.")
        if unfinished := [each for each in results if each.verdict in ("failed", "stopped")]:
            what = "failed" if unfinished[0].verdict == "failed" else "was stopped"
            raise Rejected(f"{unfinished[0].name} {what}, so there is no result to keep.")

    def keep(self, attempt: int = 1) -> Outcome:
        """Stores one attempt as the thread's new head. No node runs. The guards of any other write apply."""
        self.check_keepable(attempt)
        assert self._worker
        self._worker.send(protocol.KeepTry(attempt - 1))
        while isinstance(reply := self._worker.receive(self._mask), RunEvent):
            pass
        if isinstance(reply, protocol.RefusalReport):
            raise refusal_of(reply)
        if not isinstance(reply, protocol.TryReport):
            raise Rejected("The process that held the result has failed. Try again.")
        self._rehearsed = True
        outcome = [event for event in self.run() if isinstance(event, Outcome)][-1]
        self.outcome = None
        return outcome

    def cancel(self) -> None:
        """Nothing is being written, so the worker is killed at once."""
        if self._running:
            return super().cancel()
        self._cancelled = True
        if self._worker:
            self._worker.kill()
        return None
