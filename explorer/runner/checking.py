"""Has a worker judge many threads against today's code, which it loads once."""

import queue
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from explorer.errors import SetupProblem, Unsupported
from explorer.progress import ProgressCallback
from explorer.runner.candidates import Candidates, GraphNeeded, candidates_for
from explorer.runner.process import Workers
from explorer.runner.project import read_project
from explorer.runner.registered import registered_graphs
from explorer.runner.secrets import secrets_in, shell_variables, without
from explorer.runner.session import refusal_of
from explorer.runner.settings import Settings
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey
from explorer.worker import protocol
from explorer.worker.protocol import VerdictReport

_HEARTBEAT = 0.1  # seconds between calls of `progress`, which may cancel, while the worker is silent
_THREADS_AT_ONCE = 20_000  # bounds the memory of both processes


class FleetCheck:
    def __init__(
        self, store: Store, keys: Sequence[ThreadKey], settings: Settings, progress: ProgressCallback, *, history: bool
    ) -> None:
        self._store, self._settings, self._history = store, settings, history
        self._project = read_project(settings.graph, store.location)
        given = (settings.config, settings.context, self._project.variables, shell_variables())
        self._mask: Callable[[str], Any] = partial(without, secrets_in(str(store.location), given))
        self._keys, self._progress, self._done = keys, progress, 0
        self._total = sum(key.checkpoints for key in keys) if history else len(keys)
        self._weights: dict[str, int] = {}
        self._verdicts: dict[str, VerdictReport] = {}
        self._distinct: dict[str, VerdictReport] = {}
        self._steps = 0

    def run(self) -> Iterator[tuple[Sequence[ThreadKey], dict[str, VerdictReport]]]:
        """Some keys at a time, with their verdicts by thread id. Raises `GraphNeeded` if no graph can be loaded."""
        reports: list[protocol.CheckReport] = []
        with closing(Workers()) as workers:
            for keys in batches(self._keys, _THREADS_AT_ONCE):
                self._weights = {key.thread_id: key.checkpoints if self._history else 1 for key in keys}
                self._verdicts, self._distinct = {}, {}
                reports += self._judge(workers)
                yield keys, self._verdicts
        failures = {name: why for report in reports for name, why in report.failures.items()}
        if not any(report.has_graph for report in reports) and (failures or not self._settings.graph):
            raise GraphNeeded((), failures)

    def _judge(self, workers: Workers) -> Iterator[protocol.CheckReport]:
        # An installed agent's graph is tried only on its own threads, which the first pass sets aside.
        agents = [each.agent for each in registered_graphs()]
        [usual] = candidates_for(self._project, self._settings, agent=None)
        first = self._ask(workers, usual, sorted(self._weights), agents)
        yield first._replace(left={})
        for agent, thread_ids in first.left.items():
            for group in candidates_for(self._project, self._settings, agent=agent):
                if left := [each for each in thread_ids if not self._has_graph(each)]:
                    yield self._ask(workers, group, left, [])

    def _shared(self, verdict: VerdictReport) -> VerdictReport:
        """Equal verdicts are kept once, without the thread's id, which saves a fleet's worth of memory."""
        unnamed = verdict._replace(thread_id="")
        return self._distinct.setdefault(repr(unnamed), unnamed)

    def _has_graph(self, thread_id: str) -> bool:
        return thread_id in self._verdicts and self._verdicts[thread_id].graph is not None

    def _ask(
        self, workers: Workers, group: Candidates, thread_ids: list[str], others: list[str]
    ) -> protocol.CheckReport:
        printed = ""
        for message in self._messages(
            workers, group, protocol.Check(self._target(group), thread_ids, others, self._history)
        ):
            match message:
                case protocol.Checked():
                    for verdict in message.verdicts:
                        self._done += 0 if verdict.thread_id in self._verdicts else self._weights[verdict.thread_id]
                        self._verdicts[verdict.thread_id] = self._shared(verdict)
                    self._report(message.steps)
                case protocol.Printed():
                    printed = message.text.strip() or printed
                case protocol.CheckReport():
                    reply = message
                case protocol.RefusalReport():
                    raise refusal_of(message)
                case protocol.CrashReport():
                    raise Unsupported(f"The check failed: {message.error}")
                case protocol.Exited():
                    ended = f"{group.python} ended during the check, with status {message.status}. {printed[-500:]}"
                    raise SetupProblem(ended.strip())
        return reply

    def _messages(self, workers: Workers, group: Candidates, request: protocol.Check) -> Iterator[protocol.Message]:
        worker, message = workers.take(group.python, self._project.variables), None
        worker.send(request)
        while not isinstance(message, protocol.CheckReport):
            try:
                message = worker.receive(self._mask, _HEARTBEAT)
            except queue.Empty:
                self._report(self._steps)
            else:
                yield message
        workers.give_back(worker)

    def _report(self, steps: int) -> None:
        """`steps` is how far the thread that is under way has come."""
        self._steps = steps
        self._progress(min(self._done + steps, self._total), self._total)

    def _target(self, group: Candidates) -> protocol.Target:
        settings = self._settings
        return protocol.Target(
            backend=self._store.kind,
            location=str(self._store.location),
            thread_id="",
            ns="",
            checkpoint_id="",
            head_id="",
            project=self._project.for_worker(),
            config=protocol.Config({}, dict(settings.config), dict(settings.config_choices), {}),
            context=settings.context if isinstance(settings.context, str | None) else dict(settings.context),
            candidates=group.graphs,
            excluded=group.excluded,
        )
