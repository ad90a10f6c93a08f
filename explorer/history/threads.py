"""The list of threads, from each thread's head alone."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from explorer.history.checkpoint import Checkpoint
from explorer.history.step import STATUSES, Status, read_step
from explorer.history.times import time_of_id
from explorer.storage.store import Store, ThreadKey

_ERROR_LENGTH = 300
# Any word with a digit in it, except an HTTP status: 429 and 500 are different causes.
_VARYING = re.compile(r"(?<![\w.-])(?![45]\d\d\b(?![.-]\w))(?=[\w.-]*\d)[\w.-]*\w")


class Thread(msgspec.Struct, gc=False):
    thread_id: str
    status: Status
    step: int | None
    next: list[str] | None
    """The unfinished tasks, or None if unknown."""
    checkpoints: int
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


def recent_first(store: Store, thread_ids: Collection[str] | None = None) -> list[ThreadKey]:
    keys = store.thread_keys(thread_ids)
    keys.sort(key=lambda key: key.latest_id, reverse=True)
    return keys


def list_threads(store: Store) -> list[Thread]:
    return describe_threads(store, recent_first(store))


def describe_threads(store: Store, keys: Sequence[ThreadKey]) -> list[Thread]:
    threads = {key.thread_id: _unknown(key) for key in keys}
    newer_inside = {key.thread_id for key in keys if key.latest_id != key.head_id}
    for row in store.heads(keys):
        head, thread = read_step(Checkpoint(row)), threads[row.thread_id]
        thread.status, thread.step, thread.source = head.status, head.step, head.source
        if row.thread_id not in newer_inside:
            thread.updated_at = head.created_at or time_of_id(row.checkpoint_id)
        if thread.status == "done":
            thread.next = []
            continue
        thread.next = head.unfinished
        if culprit := head.culprit:
            thread.node = culprit.name
            thread.error = culprit.error[:_ERROR_LENGTH] if culprit.error and thread.status == "failed" else None
        elif head.problem:
            thread.error = str(head.problem)
    return list(threads.values())


def _unknown(key: ThreadKey) -> Thread:
    updated_at = None if key.latest_id == key.head_id else time_of_id(key.latest_id)
    return Thread(key.thread_id, "unknown", None, None, key.checkpoints, updated_at, key.head_id)


def stands_at(thread: Thread) -> str:
    return thread.node or name_counts(thread.next or ())


def name_counts(names: Iterable[str]) -> str:
    """`editor ×3, apply`."""
    counts: dict[str, int] = {}
    for name in names:
        counts[name] = counts.get(name, 0) + 1
    return ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in counts.items())


def by_cause(threads: Iterable[Thread]) -> Iterator[tuple[Cause, list[Thread]]]:
    """Threads grouped by status, node and error, worst and commonest first. Ids and numbers in an error are ignored."""
    groups: dict[Cause, list[Thread]] = {}
    for thread in threads:
        node = thread.node or ", ".join(dict.fromkeys(thread.next or ()))
        groups.setdefault(Cause(thread.status, node, _VARYING.sub("#", thread.error or "")), []).append(thread)
    for cause, members in sorted(groups.items(), key=lambda group: (STATUSES.index(group[0].status), -len(group[1]))):
        agree = all(member.error == members[0].error for member in members)
        yield (cause._replace(error=members[0].error or "") if agree else cause), members
