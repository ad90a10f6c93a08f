"""The list of threads, from each thread's head alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import msgspec

from explorer.history.checkpoint import Checkpoint
from explorer.history.runs import last_errors
from explorer.history.schedule import has_ended
from explorer.history.secrets import secrets_by_thread, secrets_of_row
from explorer.history.step import STATUSES, Status, Step, read_step
from explorer.history.times import time_of_id
from explorer.storage.packed import grouped
from explorer.storage.store import CheckpointRow, Store, ThreadKey
from explorer.values.masking import without

_NO_ROOT = "It has checkpoints only in other namespaces."
_ERROR_LENGTH = 300
# Any word with a digit in it, except an HTTP status: 429 and 500 are different causes.
_VARYING = re.compile(r"(?<![\w.-])(?![45]\d\d\b(?![.-]\w))(?=[\w.-]*\d)[\w.-]*\w")


class ThreadSummary(msgspec.Struct, gc=False):
    thread_id: str
    status: Status
    step: int | None
    next: list[str] | None
    """The unfinished tasks, or None if unknown."""
    checkpoints: int | None
    """None where the store cannot count them."""
    updated_at: str | None
    """The time of the newest checkpoint, also inside a subgraph."""
    checkpoint_id: str | None
    source: str | None = None
    node: str | None = None
    """The node that failed or asks."""
    error: str | None = None


class Cause(NamedTuple):
    status: Status
    node: str
    error: str
    finding: str = ""
    """The code of the finding that the threads share. It stands in for their errors."""


def recent_first(keys: Iterable[ThreadKey]) -> list[ThreadKey]:
    return sorted(keys, key=attrgetter("latest_id"), reverse=True)


def describe_threads(
    store: Store, keys: Sequence[ThreadKey], heads: Iterable[Checkpoint] | None = None
) -> list[ThreadSummary]:
    """In the order of `keys`. `heads` is for a caller that reads their rows anyway."""
    has_counts = not store.runs_graphs
    threads = {
        thread_id: ThreadSummary(
            thread_id,
            "unknown",
            None,
            None,
            count if has_counts else None,
            None if latest == head else time_of_id(latest),
            head,
        )
        for thread_id, head, latest, count in keys
    }
    failed: dict[str, bytes | None] = {}
    too_brief: set[str] = set()

    def in_full() -> Iterator[CheckpointRow]:
        yield from store.heads([key for key in keys if key.thread_id in too_brief]) if too_brief else ()

    for head in chain(map(Checkpoint, store.brief_heads(keys)) if heads is None else heads, map(Checkpoint, in_full())):
        row = head.row
        thread = threads[row.thread_id]
        thread.step, thread.source = head.step, head.source
        thread.updated_at = thread.updated_at or head.ts or time_of_id(row.checkpoint_id)
        if has_ended(head):
            thread.status, thread.next = "done", []
        elif row.is_brief:
            too_brief.add(row.thread_id)
        else:
            _describe_head(thread, read_step(head))
            if thread.status == "failed":
                failed[row.thread_id] = row.metadata
    secrets = secrets_by_thread(store, list(failed))
    for thread_id, metadata in failed.items():
        # Masked before it is cut, or the start of a secret could be left.
        error = without([*secrets[thread_id], *secrets_of_row(metadata)], threads[thread_id].error)
        threads[thread_id].error = error and error[:_ERROR_LENGTH]
    silent = [name for name, thread in threads.items() if thread.status in ("pending", "unknown") and not thread.error]
    for thread_id, error in last_errors(store, silent).items():
        threads[thread_id].error = error[:_ERROR_LENGTH]
    for key in keys:
        if key.head_id is None:
            threads[key.thread_id].error = _NO_ROOT
    return [threads[key.thread_id] for key in keys]


def _describe_head(thread: ThreadSummary, head: Step) -> None:
    thread.status, thread.next = head.status, head.unfinished
    if culprit := head.culprit:
        thread.node = culprit.name
        thread.error = culprit.error if culprit.error and thread.status == "failed" else None
    elif head.problem:
        thread.error = str(head.problem)


def stands_at(thread: ThreadSummary) -> str:
    return thread.node or name_counts(thread.next or ())


def name_counts(names: Iterable[str]) -> str:
    """`editor ×3, apply`."""
    return ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in Counter(names).items())


def by_cause(
    threads: Iterable[ThreadSummary], findings: Mapping[str, str] | None = None
) -> Iterator[tuple[Cause, Sequence[ThreadSummary]]]:
    """Threads grouped by status, node and error, worst and commonest first. Ids and numbers in an error are ignored.

    `findings` has a finding's code by thread id.
    """

    def cause_of(thread: ThreadSummary) -> Cause:
        node = thread.node or ", ".join(dict.fromkeys(thread.next or ()))
        finding = findings.get(thread.thread_id, "") if findings else ""
        error = _VARYING.sub("#", thread.error) if thread.error and not finding else ""
        return Cause(thread.status, node, error, finding)

    groups = grouped(threads, cause_of)
    for cause, members in sorted(groups.items(), key=lambda group: (STATUSES.index(group[0].status), -len(group[1]))):
        first = members[0].error
        agree = not (cause.error or cause.finding) or all(member.error == first for member in members)
        yield (cause._replace(error=first or "") if agree else cause), members
