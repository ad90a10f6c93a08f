"""Whether the application may be running a thread right now. A running node and a killed one leave the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from explorer.errors import NotFound, Remedy, ThreadBusy
from explorer.history import times
from explorer.history.checkpoint import Checkpoint
from explorer.history.step import Step, read_step
from explorer.history.timeline import Timeline, find_thread, needs_older_steps
from explorer.runner.stored_config import metadata_of
from explorer.runner.writers import has_other_writer
from explorer.storage.store import CheckpointRow, Store, WriteRow
from explorer.worker.conventions import ERROR_HANDLED, NULL_TASK, RESUME

_OUR_MARKS = {"explorer_action", "explorer_run"}


class StillActive(ThreadBusy):
    """The application may be running the thread. Ask the user, and try again with `Settings.idle` of zero."""

    def __init__(self, thread_id: str, seconds: float | None) -> None:
        """Without `seconds`, the sign is an answer, whose row has no time."""
        if seconds is None:
            sign = f"The application has given an answer in {thread_id} and stored no result since, so it"
        else:
            sign = f"The thread {thread_id} was active {times.duration(max(seconds, 0))} ago, so the application"
        super().__init__(f"{sign} may still be running it, and its nodes would run twice.", Remedy.WAIT_OR_OVERRIDE)


class Activity(NamedTuple):
    latest_id: str
    """The newest checkpoint, also inside a subgraph."""
    seconds: float | None
    """Its age."""
    note: str | None


class _Head(NamedTuple):
    step: Step
    writes: Sequence[WriteRow]


class _Signs(NamedTuple):
    seconds: float | None
    is_answered: bool
    is_working: bool
    may_work: bool


def check_activity(root: Timeline, idle: timedelta) -> Activity:
    """Raises `StillActive` unless the thread is safe to act on."""
    latest_id = find_thread(root.store, root.thread_id).latest_id
    newest = root if latest_id in root else _holder_of(root, latest_id)
    head = _head_of(root)
    seconds, is_answered, is_working, may_work = _signs(head, head if newest is root else _head_of(newest), idle)
    note = None
    if (is_answered or may_work) and (root.store.kind != "sqlite" or has_other_writer(str(root.store.location))):
        if is_answered and idle:
            raise StillActive(root.thread_id, None)
        if is_answered:
            note = "The application has given an answer here. It may be running the thread now."
        elif not is_working:
            note = (
                "The failure is recent, so the application may be retrying it. A retry leaves no trace until it ends."
            )
        elif _OUR_MARKS & metadata_of(newest, newest.head).keys():
            note = "The explorer left the thread here, but the application could have taken it up since."
        else:
            raise StillActive(root.thread_id, seconds or 0)
    return Activity(latest_id, seconds, note)


def signs_of_activity(store: Store, thread_ids: Sequence[str], idle: timedelta) -> dict[str, bool]:
    """Whether `check_activity` would refuse or remark, given a writer. The threads share their queries.

    A thread that has no root checkpoint is left out.
    """
    keys = store.thread_keys(thread_ids)
    nested = [key for key in keys if key.head_id and key.latest_id != key.head_id]
    inner = dict(_heads(store, store.latest_rows(nested)))
    found = {}
    for thread_id, head in _heads(store, store.heads(keys)):
        signs = _signs(head, inner.get(thread_id, head), idle)
        found[thread_id] = signs.is_answered or signs.may_work
    return found


def _heads(store: Store, rows: Iterable[CheckpointRow]) -> Iterator[tuple[str, _Head]]:
    for row in rows:
        step = read_step(Checkpoint(row))
        step.created_at = step.created_at or times.time_of_id(row.checkpoint_id)
        if needs_older_steps(step):
            with suppress(NotFound):  # it has just been deleted
                step = Timeline(store, row.thread_id, row.ns).find(row.checkpoint_id)
        yield row.thread_id, _Head(step, row.writes)


def _head_of(timeline: Timeline) -> _Head:
    head = timeline.head
    return _Head(head, next(timeline.store.checkpoints(timeline.thread_id, timeline.ns, [head.checkpoint_id])).writes)


def _signs(root: _Head, newest: _Head, idle: timedelta) -> _Signs:
    active = times.parse_time(newest.step.created_at)
    seconds = (times.now() - active).total_seconds() if active else None
    is_recent = bool(idle) and (seconds or 0) < idle.total_seconds()
    # A subgraph that has gone on past the answer has a time again.
    is_answered = _has_answer_under_way(root) and (newest is root or newest.step.status != "pending")
    is_working = root.step.status != "done" and (_has_work_under_way(root) or _has_work_under_way(newest))
    return _Signs(seconds, is_answered, is_working, is_recent and (is_working or root.step.status == "failed"))


def _holder_of(root: Timeline, checkpoint_id: str) -> Timeline:
    """The subgraph that stored it. Those of the head's tasks are the likeliest, and are tried first."""
    store, due = root.store, [task.id for task in root.head.all_tasks if task.id]
    namespaces = sorted(store.namespaces(root.thread_id), key=lambda ns: not any(task_id in ns for task_id in due))
    holders = (ns for ns in namespaces if checkpoint_id in store.checkpoint_ids(root.thread_id, ns))
    return Timeline(store, root.thread_id, next(holders, ""))


def _has_work_under_way(at: _Head) -> bool:
    """A question stops only its own task, and an error starts its handler. A plain error ends the run."""
    head, rows = at
    if head.status == "failed":
        return not head.unmatched_tasks and any(row.channel == ERROR_HANDLED for row in rows)
    is_open = head.status in ("pending", "unknown") and not head.culprit
    return is_open or any(task.status == "pending" for task in head.tasks)


def _has_answer_under_way(root: _Head) -> bool:
    """Whether an answer is newer than a stuck task's rows. The explorer itself never stores one in this way.

    The application stores it at the root before the task starts, also for a subgraph's question. The task's next
    question, error or result is written after it. Writes have an order but no time, so the head's age says nothing.
    """
    stuck = [task.id for task in root.step.tasks if task.interrupts and not task.writes]
    if not stuck:
        return False
    rows = root.writes
    answers = (at for at, row in enumerate(rows) if (row.task_id, row.channel) == (NULL_TASK, RESUME))
    answered = next(answers, None)
    return answered is not None and not {row.task_id for row in rows[answered:]}.issuperset(stuck)
