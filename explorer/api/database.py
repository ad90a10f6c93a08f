"""A checkpoint database: the library's entry.

Whatever a method needs is imported when it is called, so that listing threads starts quickly.
"""

import os
from collections.abc import Iterable
from datetime import timedelta
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self, Unpack
from weakref import WeakSet

from explorer.api.parallel import PROCESSES, Readers
from explorer.errors import BadInput
from explorer.history.step import STATUSES, Status
from explorer.history.threads import Cause, ThreadSummary, by_cause, describe_threads
from explorer.storage import open_store
from explorer.storage.locations import without_passwords
from explorer.storage.store import Span, Store

if TYPE_CHECKING:
    from explorer.api.actions import Action, RunOptions, Settings
    from explorer.api.history import History
    from explorer.api.housekeeping import ProgressCallback, PrunePlan, SizeReport
    from explorer.api.plan import BatchPlan, Plan
    from explorer.api.search import Search
    from explorer.api.thread import Thread
    from explorer.history.feed import ThreadFeed

__all__ = ["STATUSES", "Cause", "Database", "Status", "ThreadSummary", "by_cause", "open", "without_passwords"]


def open(location: str | os.PathLike[str] | object) -> "Database":
    """Opens a SQLite file, a postgresql:// URL or a live checkpointer. Reading never changes it."""
    return Database(open_store(location))


class Database:
    """Safe to share between threads. Close it, or use it in a `with` block, to end the workers of its plans."""

    def __init__(self, store: Store, *, may_fork: bool = False) -> None:
        """`may_fork` is for a program that owns its process. It saves starting interpreters to read a fleet."""
        self.store = store
        self.readers = Readers(store, may_fork=may_fork)
        self._plans: WeakSet[Plan | BatchPlan] = WeakSet()

    @property
    def name(self) -> str:
        """Safe to show: it holds no password."""
        return self.store.name

    def threads(self, status: Status | Iterable[Status] = ()) -> "list[Thread]":
        """Most recent first."""
        from explorer.api.thread import Thread

        return [Thread(self, summary.thread_id, summary) for summary in self.summaries(status)]

    def summaries(self, status: Status | Iterable[Status] = ()) -> list[ThreadSummary]:
        """The same threads as plain records, which is what `threads --json` prints."""
        wanted = {status} if isinstance(status, str) else set(status)
        if unknown := wanted.difference(STATUSES):
            raise BadInput(f"There is no status {unknown.pop()!r}. It is one of {', '.join(STATUSES)}.")
        dated = self.readers.read(self.store.spans(PROCESSES), _dated_threads, tuple[str, ThreadSummary])
        listed = (thread for _, thread in sorted(dated, key=itemgetter(0), reverse=True))
        return [thread for thread in listed if not wanted or thread.status in wanted]

    def thread(self, thread_id: object) -> "Thread":
        """Raises `NotFound`. An id that is not text is read as LangGraph stores it, with `str`."""
        from explorer.api.thread import Thread
        from explorer.history.timeline import find_thread

        return Thread(self, find_thread(self.store, str(thread_id)).thread_id)

    def history(self, thread_id: str, ns: str = "") -> "History":
        from explorer.api.history import History

        return History(self.store, thread_id, ns)

    def history_or_outermost(self, thread_id: str, ns: str = "") -> "History":
        """Like `history`, but a thread without root checkpoints gives its newest outermost subgraph's."""
        from explorer.api.history import History

        return History.or_outermost(self.store, thread_id, ns)

    def search(self, text: str, thread_id: str | None = None) -> "Search":
        """Finds text in values, errors and questions, ignoring case."""
        from explorer.api.search import Search

        return Search(self.readers, text, thread_id)

    def watch(self) -> "ThreadFeed":
        """The thread list page by page, and then again whenever another process writes."""
        from explorer.history.feed import ThreadFeed

        return ThreadFeed(self.store)

    def prepare(self, action: "Action", settings: "Settings") -> "Plan":
        """A plan that is not yet rehearsed, for a caller that may have to cancel the rehearsal or repeat it."""
        from explorer.api.plan import Plan

        plan = Plan(self.store, action, settings)
        self._plans.add(plan)
        return plan

    def prepare_resume_all(self, settings: "Settings", *, failed: bool = False, jobs: int | None = None) -> "BatchPlan":
        from explorer.api.plan import BatchPlan

        plan = BatchPlan(self.store, settings, failed=failed, jobs=jobs)
        self._plans.add(plan)
        return plan

    def resume_all(
        self, *, failed: bool = False, jobs: int | None = None, **options: "Unpack[RunOptions]"
    ) -> "BatchPlan":
        """Rehearses a resume of every pending thread. With `failed`, also of those that failed."""
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed

        return rehearsed(self.prepare_resume_all(settings_from(options), failed=failed, jobs=jobs))

    def size(self, progress: "ProgressCallback | None" = None) -> "SizeReport":
        """Where the bytes are, and what a prune would free."""
        from explorer.api import housekeeping

        return housekeeping.size(self.store, progress)

    def prune(
        self, older_than: timedelta | str, *, vacuum: bool = False, progress: "ProgressCallback | None" = None
    ) -> "PrunePlan":
        """Plans to reduce old, finished threads to their final checkpoint. Nothing is deleted before its `run`."""
        from explorer.api import housekeeping
        from explorer.api.durations import as_duration

        return housekeeping.plan_prune(self.store, as_duration(older_than), vacuum=vacuum, progress=progress)

    def close(self) -> None:
        for plan in list(self._plans):
            plan.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Database {self.name}>"


def open_alone(location: str) -> Database:
    """For the commands, whose process has no other threads or connections."""
    return Database(open_store(location), may_fork=True)


def _dated_threads(store: Store, span: Span) -> Iterable[tuple[str, ThreadSummary]]:
    keys = store.thread_keys(span)
    return zip((key.latest_id for key in keys), describe_threads(store, keys), strict=True)
