"""A checkpoint database: the library's entry.

Whatever a method needs is imported when it is called, so that listing threads starts quickly.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self, Unpack
from weakref import WeakSet

from explorer.api.choosing import Choice, Chosen, ThreadFilter, split_choice, thread_filter, thread_id_of
from explorer.api.parallel import PROCESSES, Readers
from explorer.errors import BadInput
from explorer.history.choosing import choose_among, choose_keys, stream_threads
from explorer.history.step import STATUSES, Status
from explorer.history.threads import Cause, ThreadSummary, by_cause, recent_first
from explorer.storage import open_store
from explorer.storage.batches import ahead, batches
from explorer.storage.locations import without_passwords
from explorer.storage.store import Capability, Span, Store, ThreadKey, require

if TYPE_CHECKING:
    from explorer.api.actions import Action, Fork, Renames, RunOptions, Settings
    from explorer.api.check import Verdict
    from explorer.api.deleting import DeletePlan
    from explorer.api.findings import Finding
    from explorer.api.history import History
    from explorer.api.housekeeping import MovePlan, ProgressCallback, PrunePlan, SizeReport
    from explorer.api.items import LongTermStore
    from explorer.api.plan import BatchPlan, ClosingPlan, Plan
    from explorer.api.search import Search
    from explorer.api.stats import Stats
    from explorer.api.thread import Thread
    from explorer.api.trying import ModelMode, ToolMode, Try, TryAllPlan, TryPlan
    from explorer.history.feed import ThreadFeed

    class BatchOptions(Choice, RunOptions, total=False):
        pass


__all__ = ["STATUSES", "Cause", "Database", "Status", "ThreadSummary", "by_cause", "open", "without_passwords"]

_TITLES_PER_PROCESS = 2000
_TITLES_PER_QUERY = 256


def open(location: str | os.PathLike[str] | object) -> "Database":
    """Opens a SQLite file, a `langgraph dev` project, a URL or a live checkpointer. Reading never changes it."""
    return Database(open_store(location))


class Database:
    """Safe to share between threads. Close it, or use it in a `with` block, to end the workers of its plans."""

    def __init__(self, store: Store, *, may_fork: bool = False) -> None:
        """`may_fork` is for a program that owns its process. It saves starting interpreters to read a fleet."""
        self.store = store
        self.readers = Readers(store, may_fork=may_fork)
        self._plans: WeakSet[ClosingPlan] = WeakSet()
        self._stop_preloading: Callable[[], None] | None = None

    @property
    def name(self) -> str:
        """Safe to show: it holds no password."""
        return self.store.name

    @property
    def notice(self) -> str | None:
        """What to know before trusting the threads, such as that a dev server has yet to save their latest steps."""
        return self.store.notice()

    @property
    def can_run(self) -> bool:
        return Capability.RUN in self.store.capabilities

    @property
    def can_try(self) -> bool:
        return Capability.TRY in self.store.capabilities

    @property
    def can_measure(self) -> bool:
        """Whether `size` works."""
        return Capability.SIZE in self.store.capabilities

    def check_can_run(self) -> None:
        """Raises the `Unsupported` that any action which writes would."""
        require(self.store, Capability.RUN)

    @property
    def key_problem(self) -> str | None:
        """Why rows that were read so far could not be decrypted."""
        return self.store.key_problem

    def threads(self, chosen: Chosen = None, **choice: Unpack[Choice]) -> "list[Thread]":
        """Most recent first."""
        from explorer.api.thread import Thread

        return [Thread(self, summary.thread_id, summary) for summary in self.summaries(chosen, **choice)]

    def summaries(self, chosen: Chosen = None, **choice: Unpack[Choice]) -> list[ThreadSummary]:
        """The same threads as plain records, which is what `threads --json` prints."""
        return list(self.iter_summaries(chosen, **choice))

    def iter_summaries(self, chosen: Chosen = None, **choice: Unpack[Choice]) -> Iterator[ThreadSummary]:
        """The same records as they are read, for a database whose threads would not fit in a list."""
        wanted = thread_filter(chosen, choice)
        spans = self.store.spans(PROCESSES) if wanted.limit is None and wanted.ids is None else ()
        if len(spans) < 2:
            return stream_threads(self.store, wanted)
        dated = self.readers.read(spans, partial(_dated_threads, wanted), tuple[str, ThreadSummary])
        return map(itemgetter(1), sorted(dated, key=itemgetter(0), reverse=True))

    def thread_keys(self, chosen: Chosen = None, **choice: Unpack[Choice]) -> Sequence[ThreadKey]:
        """The same threads for a reader of whole histories. Heads are read only if the choice depends on them."""
        wanted = thread_filter(chosen, choice)
        keys = None if wanted else self.readers.all_keys()
        return choose_keys(self.store, wanted) if keys is None else recent_first(keys)

    def titles(self, threads: "Iterable[Thread | ThreadSummary]") -> dict[str, str | None]:
        """By thread id. For many threads this is much faster than each one's `title`."""
        heads = [(thread.thread_id, thread.checkpoint_id) for thread in threads]
        if (at_once := self.store.queries_at_once) > 1:
            found = ahead(partial(_titles, self.store), batches(heads, _TITLES_PER_QUERY), at_once)
            return {thread_id: title for part in found for thread_id, title in part}
        parts = max(min(PROCESSES, len(heads) // _TITLES_PER_PROCESS), 1)
        return dict(self.readers.read([heads[n::parts] for n in range(parts)], _titles, tuple[str, str | None]))

    def thread(self, thread_id: object) -> "Thread":
        """Raises `NotFound`. An id that is not text is read as LangGraph stores it, with `str`."""
        from explorer.api.thread import Thread
        from explorer.history.timeline import find_thread

        return Thread(self, find_thread(self.store, thread_id_of(thread_id)).thread_id)

    def complete_id(self, start: str) -> str | None:
        """The id of the one thread whose UUID begins with `start`, if any. Raises `BadInput` if several do."""
        from explorer.history.short_ids import complete_id

        return complete_id(self.store, start)

    def start_thread(
        self,
        thread_id: object,
        text: str | None = None,
        *,
        input: Any = None,
        step: bool = False,
        until: str | Iterable[str] = (),
        **options: "Unpack[RunOptions]",
    ) -> "Plan":
        """Like `Thread.send`, for a thread that does not exist yet."""
        from explorer.api.thread import Thread

        return Thread(self, str(thread_id))._send(text, input, step, until, options, create=True)

    def history(self, thread_id: str, ns: str = "") -> "History":
        from explorer.api.history import History

        return History(self.store, thread_id, ns, self.readers)

    def history_or_outermost(self, thread_id: str, ns: str = "") -> "History":
        """Like `history`, but a thread without root checkpoints gives its newest outermost subgraph's."""
        from explorer.api.history import History

        return History.or_outermost(self.store, thread_id, ns)

    def search(
        self,
        text: str,
        thread_id: str | None = None,
        chosen: Chosen = None,
        *,
        metadata: bool = False,
        **choice: Unpack[Choice],
    ) -> "Search":
        """Finds text in values, errors and questions, ignoring case. With `metadata`, it looks there instead."""
        from explorer.api.search import Search

        if thread_id is not None:
            choice["ids"] = [self.thread(thread_id).thread_id]
        return Search(self.readers, text, self.thread_keys(chosen, **choice), metadata=metadata)

    def findings(
        self, chosen: Chosen = None, *, progress: "ProgressCallback | None" = None, **choice: Unpack[Choice]
    ) -> "list[Finding]":
        """What is wrong with the chosen threads, the most recent thread first. `progress` may raise to cancel."""
        from explorer.api.findings import read_findings

        return list(read_findings(self.readers, self.thread_keys(chosen, **choice), progress))

    def stats(
        self, chosen: Chosen = None, *, progress: "ProgressCallback | None" = None, **choice: Unpack[Choice]
    ) -> "Stats":
        """Runs and times by node, calls and errors by tool, and tokens by model. `progress` may raise to cancel."""
        from explorer.api.stats import read_stats

        return read_stats(self.readers, self.thread_keys(chosen, **choice), progress)

    def check(
        self,
        chosen: Chosen = None,
        *,
        history: bool = False,
        progress: "ProgressCallback | None" = None,
        **options: "Unpack[BatchOptions]",
    ) -> "Sequence[Verdict]":
        """What today's code would make of each thread. No node runs. `progress` may raise to cancel."""
        from explorer.api.actions import settings_from

        wanted, rest = split_choice(chosen, options)
        return self.check_with(settings_from(rest), wanted, history=history, progress=progress)

    def check_with(
        self, settings: "Settings", chosen: Chosen, *, history: bool, progress: "ProgressCallback | None"
    ) -> "Sequence[Verdict]":
        from explorer.api.check import check_threads

        return check_threads(self.store, self.thread_keys(chosen), settings, progress, history=history)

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

    def prepare_resume_all(
        self, settings: "Settings", chosen: Chosen = None, *, failed: bool = False, jobs: int | None = None
    ) -> "BatchPlan":
        from explorer.api.plan import JOBS, BatchPlan, location_to_run
        from explorer.runner.resume_all import ResumeAll

        location = location_to_run(self.store, "Resume")
        if jobs is not None and jobs < 1:
            raise BadInput("jobs must be a whole number, 1 or more.")
        plan = BatchPlan(ResumeAll(location, settings, thread_filter(chosen), failed=failed, jobs=jobs or JOBS))
        self._plans.add(plan)
        return plan

    def prepare_mend_all(
        self, settings: "Settings", findings: "Iterable[Finding]", *, run: bool = False
    ) -> "BatchPlan":
        from explorer.api.plan import BatchPlan, location_to_run
        from explorer.runner.mending import MendAll

        plan = BatchPlan(MendAll(location_to_run(self.store, "A repair"), settings, findings, run=run))
        self._plans.add(plan)
        return plan

    def mend_all(self, chosen: Chosen = None, *, run: bool = False, **options: "Unpack[BatchOptions]") -> "BatchPlan":
        """Rehearses the repair of every chosen thread that has findings."""
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed

        wanted, rest = split_choice(chosen, options)
        return rehearsed(self.prepare_mend_all(settings_from(rest), self.findings(wanted), run=run))

    def prepare_fork_all(
        self, settings: "Settings", fork: "Fork", chosen: Chosen = None, *, batch: str = "", jobs: int | None = None
    ) -> "BatchPlan":
        """`fork` is made at the head of each thread, whichever one it names."""
        from explorer.api.plan import JOBS, BatchPlan, location_to_run
        from explorer.runner.fork_all import ForkAll

        location = location_to_run(self.store, "Fork")
        plan = BatchPlan(ForkAll(location, settings, fork, thread_filter(chosen), name=batch, jobs=jobs or JOBS))
        self._plans.add(plan)
        return plan

    def fork_all(
        self,
        chosen: Chosen = None,
        *,
        set: Mapping[str, Any] | None = None,
        append: Mapping[str, Any] | None = None,
        insert: Mapping[str, Any] | None = None,
        remove: str | Iterable[str] = (),
        rename_node: "Renames" = (),
        rename_key: "Renames" = (),
        rename_class: "Renames" = (),
        as_node: str | None = None,
        keep_schedule: bool = False,
        rerun: bool = False,
        run: bool = False,
        batch: str = "",
        jobs: int | None = None,
        **options: "Unpack[BatchOptions]",
    ) -> "BatchPlan":
        """Rehearses `Thread.fork` at every chosen thread's head. No thread gets the same edit twice in one `batch`."""
        from explorer.api.actions import Fork, edits_from, renames_from, settings_from
        from explorer.api.plan import rehearsed

        wanted, rest = split_choice(chosen, options)
        edits, renames = edits_from(set, append, insert, remove), renames_from(rename_node, rename_key, rename_class)
        fork = Fork(
            "", edits=edits, renames=renames, as_node=as_node, keep_schedule=keep_schedule, rerun=rerun, run=run
        )
        return rehearsed(self.prepare_fork_all(settings_from(rest), fork, wanted, batch=batch, jobs=jobs))

    def resume_all(
        self, chosen: Chosen = None, *, failed: bool = False, jobs: int | None = None, **options: "Unpack[BatchOptions]"
    ) -> "BatchPlan":
        """Rehearses a resume of every chosen thread that is pending. With `failed`, also of those that failed."""
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed

        wanted, rest = split_choice(chosen, options)
        return rehearsed(self.prepare_resume_all(settings_from(rest), wanted, failed=failed, jobs=jobs))

    def prepare_try(self, request: "Try", settings: "Settings") -> "TryPlan":
        from explorer.api.trying import TryPlan

        plan = TryPlan(self.store, request, settings)
        self._plans.add(plan)
        return plan

    def prepare_try_all(
        self, node: str, template: "Try", settings: "Settings", chosen: Chosen = None, *, jobs: int | None = None
    ) -> "TryAllPlan":
        """`template` says how each call is tried. Its thread and checkpoint do not count."""
        from explorer.api.trying import TryAllPlan

        plan = TryAllPlan(self.store, node, template, thread_filter(chosen), settings, jobs)
        self._plans.add(plan)
        return plan

    def try_all(
        self,
        node: str,
        chosen: Chosen = None,
        *,
        model: "ModelMode" = "live",
        tools: "ToolMode" = "live",
        steps: int = 1,
        repeat: int = 1,
        jobs: int | None = None,
        **options: "Unpack[BatchOptions]",
    ) -> "TryAllPlan":
        """Rehearses a try of the node on its most recent recorded calls: 20, or as many as `limit` says."""
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed
        from explorer.api.trying import Try

        wanted, rest = split_choice(chosen, options)
        template = Try("", model=model, tools=tools, steps=steps, repeat=repeat)
        return rehearsed(self.prepare_try_all(node, template, settings_from(rest), wanted, jobs=jobs))

    @property
    def has_long_term_store(self) -> bool:
        return self.store.item_table() is not None

    def long_term_store(self) -> "LongTermStore":
        """The items that LangGraph's Store keeps in this database. Raises `NotFound` if it has none."""
        from explorer.api.items import LongTermStore

        return LongTermStore(self.store)

    def size(self, progress: "ProgressCallback | None" = None) -> "SizeReport":
        """Where the bytes are, and what a prune would free."""
        from explorer.api import housekeeping

        return housekeeping.size(self.readers, progress)

    def prune(
        self,
        older_than: timedelta | str | None = None,
        *,
        keep: int | None = None,
        vacuum: bool = False,
        ids: Iterable[object] | None = None,
        progress: "ProgressCallback | None" = None,
    ) -> "PrunePlan":
        """Plans to reduce old, finished threads to their last checkpoint, or any to `keep`. Only its `run` deletes."""
        from explorer.api import housekeeping

        among = thread_filter(None, {"ids": ids}).ids
        return housekeeping.plan_prune(self.store, older_than, vacuum, progress, among, keep)

    def export(
        self,
        out: str | os.PathLike[str],
        chosen: Chosen = None,
        *,
        keep_secrets: bool = False,
        **choice: Unpack[Choice],
    ) -> "MovePlan":
        """Plans to copy the chosen threads into a new SQLite file, or to a postgresql:// URL."""
        from explorer.api.housekeeping import make_move_plan

        return make_move_plan(self.store, self.thread_keys(chosen, **choice), os.fspath(out), keep_secrets)

    def delete(
        self,
        chosen: Chosen = None,
        *,
        idle: timedelta | str | None = None,
        vacuum: bool | None = None,
        progress: "ProgressCallback | None" = None,
        **choice: Unpack[Choice],
    ) -> "DeletePlan":
        """Plans to erase the chosen threads. An empty choice is refused, and nothing is deleted before its `run`."""
        from explorer.api.deleting import plan_delete

        return plan_delete(self.store, thread_filter(chosen, choice), idle, vacuum, progress)

    def keep_libraries_loaded(self) -> None:
        """From now until `close`, every action after the first imports only the application's own modules."""
        from explorer.runner.preloading import preloading

        if self._stop_preloading is None:
            self._stop_preloading = preloading.use()

    def close(self) -> None:
        for plan in list(self._plans):
            plan.close()
        if stop := self._stop_preloading:
            self._stop_preloading = None
            stop()
        self.readers.close()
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


def _dated_threads(chosen: ThreadFilter, store: Store, span: Span) -> Iterable[tuple[str, ThreadSummary]]:
    return ((key.latest_id, thread) for key, thread in choose_among(store, store.thread_keys(span), chosen))


def _titles(store: Store, heads: Sequence[tuple[str, str | None]]) -> Iterable[tuple[str, str | None]]:
    from explorer.history.titles import read_titles

    return read_titles(store, dict(heads)).items()
