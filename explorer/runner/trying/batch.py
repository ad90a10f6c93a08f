"""Tries a node on its most recent recorded calls, in any thread and at any depth, a few at a time."""

import heapq
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from explorer.errors import Cancelled, NotFound, Refusal
from explorer.history.choosing import ThreadFilter, choose_keys
from explorer.history.timeline import Timeline
from explorer.progress import ProgressCallback, no_progress
from explorer.runner.batch import Skipped
from explorer.runner.candidates import GraphNeeded
from explorer.runner.choices import ChoicesNeeded
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.sessions import JOBS, Sessions
from explorer.runner.settings import Settings
from explorer.runner.trying.request import Try, check_counts
from explorer.runner.trying.results import TryOutcome
from explorer.runner.trying.session import TrySession
from explorer.storage import open_store
from explorer.storage.store import Store, ThreadKey
from explorer.worker.conventions import node_names

CALLS = 20


class RecordedCall(NamedTuple):
    checkpoint_id: str
    """First, since it sorts by time."""
    thread_id: str
    ns: str
    task_id: str


class TriedCall(NamedTuple):
    call: RecordedCall
    outcome: TryOutcome


@dataclass(frozen=True)
class NodeRehearsal:
    node: str
    calls: list[RecordedCall]
    """Newest first."""
    has_more: bool
    skipped: list[Skipped]
    """The calls that were looked at, and cannot be tried."""
    sample: Rehearsal
    """That of the first call."""


class TryAll(Sessions):
    """Used like a `Batch`. `template` gives all but the place, and the choice's `limit` counts calls."""

    def __init__(
        self, location: str, node: str, template: Try, chosen: ThreadFilter, settings: Settings, jobs: int = JOBS
    ) -> None:
        super().__init__(jobs)
        self.location, self.node, self.template, self.settings = location, node, template, settings
        self._limit = CALLS if chosen.limit is None else chosen.limit
        check_counts(jobs=jobs, limit=self._limit)
        self._chosen = structs.replace(chosen, limit=None)

    def plan(self, progress: ProgressCallback = no_progress) -> NodeRehearsal:
        with closing(open_store(self.location)) as store:
            found = self._newest_calls(store, progress)
        rehearsed, refusals = list[tuple[RecordedCall, Rehearsal]](), list[tuple[RecordedCall, Refusal]]()
        for call in found[: self._limit]:
            try:
                with self._session(call) as session:
                    rehearsed.append((call, session.rehearse()))
            except Refusal as refusal:
                refusals.append((call, refusal))
            self._check_cancelled()
            progress(len(rehearsed) + len(refusals), min(len(found), self._limit))
        if not rehearsed:
            errors = [refusal for _, refusal in refusals]
            raise next(
                (each for kind in (ChoicesNeeded, GraphNeeded) for each in errors if isinstance(each, kind)), errors[0]
            )
        skipped = [Skipped.refused(call.thread_id, refusal) for call, refusal in refusals]
        calls = [call for call, _ in rehearsed]
        return NodeRehearsal(self.node, calls, len(found) > self._limit, skipped, rehearsed[0][1])

    def _newest_calls(self, store: Store, progress: ProgressCallback) -> list[RecordedCall]:
        """One more than the limit, which tells that there are more. Threads older than all of those are not read."""
        found, names = list[RecordedCall](), set[str]()
        keys = choose_keys(store, self._chosen)
        for done, key in enumerate(keys):
            if len(found) > self._limit and key.latest_id < found[-1].checkpoint_id:
                break
            self._check_cancelled()
            progress(done, len(keys))
            found = heapq.nlargest(self._limit + 1, [*found, *self._calls_in(store, key, names)])
        if not found:
            known = f" These have: {', '.join(sorted(names)[:20])}." if names else ""
            raise NotFound(f"No node {self.node!r} has a recorded call in these threads.{known}")
        return found

    def _calls_in(self, store: Store, key: ThreadKey, names: set[str]) -> Iterator[RecordedCall]:
        for ns in store.namespaces(key.thread_id):
            timeline, count = Timeline(store, key.thread_id, ns), 0
            for step in filter(None, map(timeline.get, timeline.ids)):
                for task in step.tasks:
                    if task.id and task.name and task.status != "pending":
                        label = "/".join((*node_names(ns), task.name))
                        names.update(() if task.name.startswith("__") else [task.name])
                        if self.node in (task.name, label):
                            count += 1
                            yield RecordedCall(step.checkpoint_id, key.thread_id, ns, task.id)
                if count > self._limit:
                    break

    def _session(self, call: RecordedCall) -> AbstractContextManager[TrySession]:
        place = {"thread_id": call.thread_id, "checkpoint": call.checkpoint_id, "ns": call.ns, "task": call.task_id}
        session = TrySession(self.location, replace(self.template, **place), self.settings, self._workers)  # type: ignore[arg-type]
        return self._tracked(session)

    def run(self, plan: NodeRehearsal) -> Iterator[TriedCall | Skipped]:
        """A result for each call, as it ends."""
        return self._each(self._try, plan.calls)

    def _try(self, call: RecordedCall) -> TriedCall | Skipped:
        try:
            with self._session(call) as session:
                self._check_cancelled()
                session.rehearse()
                return TriedCall(call, next(each for each in session.attempts() if isinstance(each, TryOutcome)))
        except Cancelled:
            return TriedCall(call, TryOutcome((), cancelled=True))
        except Refusal as refusal:
            return Skipped.refused(call.thread_id, refusal)
