"""Judges one thread after another, and reports a few times a second."""

import time

from ..errors import Refused, describe, place_of, sentence
from ..graphs.loading import Loader
from ..protocol import Check, Checked, CheckReport, VerdictReport
from ..remedies import Advice, Remedy
from ..saving.database import Database
from ..wire import Wire
from .history import History
from .owners import Candidate, NoOwner, Owners
from .shapes import Glance, Shapes
from .verdicts import Judgment, unknown

_REPORT_EVERY = 0.1  # seconds


class Fleet:
    def __init__(self, loader: Loader, database: Database, request: Check, wire: Wire) -> None:
        self._loader, self._database, self._request, self._wire = loader, database, request, wire
        self._owners, self._shapes = Owners(loader, database, request.target), Shapes(database)
        self._verdicts: list[VerdictReport] = []
        self._left: dict[str, list[str]] = {}
        self._steps, self._reported_at = 0, time.monotonic()

    def check(self) -> CheckReport:
        for thread_id in self._request.thread_ids:
            if verdict := self._verdict(thread_id):
                self._verdicts.append(verdict)
            self._steps = 0
            self._report()
        self._wire.send(Checked(self._verdicts, 0))
        return CheckReport(self._owners.has_graph, self._owners.failures, self._left)

    def _report(self) -> None:
        if time.monotonic() - self._reported_at > _REPORT_EVERY:
            self._wire.send(Checked(self._verdicts, self._steps))
            self._verdicts, self._reported_at = [], time.monotonic()

    def _on_step(self) -> None:
        self._steps += 1
        self._report()

    def _verdict(self, thread_id: str) -> VerdictReport | None:
        graph = None
        try:
            glance = self._shapes.glance(thread_id)
            if (agent := glance.stored.get("agent")) in self._request.other_agents:
                self._left.setdefault(str(agent), []).append(thread_id)
                return None
            graph, judgment = self._judge(thread_id, glance)
        except NoOwner as error:
            judgment = unknown(str(error))
        except Exception as error:  # one damaged thread must not hide the verdicts of the others
            cause = str(error) if isinstance(error, Refused) else describe(error) + place_of(error)
            judgment = unknown(sentence(f"It cannot be judged: {cause}"))
        return VerdictReport(thread_id, graph, judgment.verdict, [*judgment.advice], *judgment[2:])

    def _judge(self, thread_id: str, glance: Glance) -> tuple[str | None, Judgment]:
        owners = self._owners.of(thread_id, *glance)
        judged = {each.name: self._with_history(each, thread_id, judgment) for each, judgment in owners}
        if len(set(judged.values())) == 1:
            return next(iter(judged.items()))
        text = f"It may belong to {' or '.join(judged)}, and their verdicts differ."
        return None, Judgment("unknown", (Advice(text, Remedy.CHOOSE_GRAPH),))

    def _with_history(self, candidate: Candidate, thread_id: str, head: Judgment) -> Judgment:
        if not self._request.history or head.verdict != "fits":
            return head
        thread = candidate.thread(thread_id)
        return History(thread, self._database, self._request.target, self._loader.loop, self._on_step).judge()
