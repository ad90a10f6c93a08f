"""Choosing threads by status, metadata and age."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice

import msgspec

from explorer.errors import BadInput
from explorer.history import times
from explorer.history.checkpoint import Checkpoint
from explorer.history.metadata import equal_scalars, has_values, read_metadata
from explorer.history.step import STATUSES, Status
from explorer.history.threads import ThreadSummary, describe_threads, recent_first
from explorer.storage.batches import ahead
from explorer.storage.packed import packed
from explorer.storage.store import Narrowing, Store, ThreadKey
from explorer.worker.conventions import ERROR, INTERRUPT

_SMALLEST_PAGE, _LARGEST_PAGE = 20, 1000
_WRITE_OF = {"failed": ERROR, "interrupted": INTERRUPT}
"""A task has these statuses only by such a write, and a thread only by a task of its head."""
_LONGEST_NARROWED = timedelta(days=36_500)


class ThreadFilter(msgspec.Struct, frozen=True):
    """A thread is chosen if it meets every condition. The empty filter is false, and chooses all."""

    status: Collection[Status] = ()
    where: Mapping[str, object] = {}
    """Values in the head's metadata. A tuple or a set gives alternatives."""
    since: timedelta | None = None
    older_than: timedelta | None = None
    limit: int | None = None
    """Only so many of those that meet the rest, the most recent."""
    ids: Collection[str] | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.status).difference(STATUSES):
            raise BadInput(f"There is no status {unknown.pop()!r}. It is one of {', '.join(STATUSES)}.")
        if self.limit is not None and self.limit < 1:
            raise BadInput("The limit must be 1 or more.")
        if self.since is not None and self.older_than is not None and self.since <= self.older_than:
            younger, older = (times.duration(each.total_seconds()) for each in (self.since, self.older_than))
            raise BadInput(f"No thread can be both younger than {younger} and older than {older}.")

    def __bool__(self) -> bool:
        return self.needs_heads or self.limit is not None or self.ids is not None

    @property
    def needs_heads(self) -> bool:
        return bool(self.status or self.where) or self.since is not None or self.older_than is not None


EVERY_THREAD = ThreadFilter()


def choose_threads(store: Store, chosen: ThreadFilter) -> list[ThreadSummary]:
    """Most recent first."""
    return list(stream_threads(store, chosen))


def stream_threads(store: Store, chosen: ThreadFilter) -> Iterator[ThreadSummary]:
    """The same, as they are read."""
    return (thread for _, thread in choose_among(store, candidates(store, chosen), chosen))


def choose_keys(store: Store, chosen: ThreadFilter) -> Sequence[ThreadKey]:
    """Most recent first. Heads are read only if the choice depends on them."""
    keys = candidates(store, chosen)
    if chosen.needs_heads:
        return packed((key for key, _ in choose_among(store, keys, chosen)), ThreadKey)
    return keys[: chosen.limit]


def candidates(store: Store, chosen: ThreadFilter) -> Sequence[ThreadKey]:
    """Most recent first: every thread that could be chosen, and as few others as the store can manage."""
    if chosen.ids is not None:
        return recent_first(store.thread_keys(chosen.ids))
    if chosen.limit and not chosen.needs_heads and len(first := store.first_keys(chosen.limit)) == chosen.limit:
        return first
    return store.recent_keys(narrowing_of(chosen))


def narrowing_of(chosen: ThreadFilter) -> Narrowing:
    by_writes = _WRITE_OF.keys() >= set(chosen.status)
    values = {key: equal_scalars(wanted) for key, wanted in chosen.where.items()}
    since = chosen.since if chosen.since is not None and abs(chosen.since) < _LONGEST_NARROWED else None
    return Narrowing(
        head_writes=tuple(_WRITE_OF[status] for status in chosen.status) if by_writes else (),
        unfinished=not by_writes and "done" not in chosen.status,
        metadata={key: found for key, found in values.items() if found is not None and isinstance(key, str)},
        since_id=None if since is None else times.id_before(times.now() - since),
    )


def choose_among(
    store: Store, keys: Iterable[ThreadKey], chosen: ThreadFilter
) -> Iterator[tuple[ThreadKey, ThreadSummary]]:
    """In the order of `keys`. No head is read that is too old by its id, and few past the limit."""
    now = times.now()
    if (since := chosen.since) is not None:
        keys = (key for key in keys if (_age(times.time_of_id(key.latest_id), now) or timedelta()) <= since)
    read = partial(_described, store, where=chosen.where)
    at_once = 1 if chosen.limit else store.queries_at_once
    described = chain.from_iterable(ahead(read, _growing_pages(keys, chosen.limit or _LARGEST_PAGE), at_once))
    most = chosen.limit and min(chosen.limit, sys.maxsize)
    if chosen.needs_heads:
        return islice((pair for pair in described if _fits(pair[1], chosen, now)), most)
    return islice(described, most)


def _growing_pages(keys: Iterable[ThreadKey], size: int) -> Iterator[list[ThreadKey]]:
    rest, size = iter(keys), max(size, _SMALLEST_PAGE)
    while page := list(islice(rest, min(size, _LARGEST_PAGE))):
        yield page
        size = len(page) * 4


def _described(
    store: Store, keys: Sequence[ThreadKey], where: Mapping[str, object]
) -> Iterator[tuple[ThreadKey, ThreadSummary]]:
    if not where:
        return zip(keys, describe_threads(store, keys), strict=True)
    matching: set[str] = set()

    def heads() -> Iterator[Checkpoint]:
        for row in store.brief_heads(keys):
            if has_values(read_metadata(row.metadata), where):
                matching.add(row.thread_id)
                yield Checkpoint(row)

    threads = describe_threads(store, keys, heads())
    return (pair for pair in zip(keys, threads, strict=True) if pair[0].thread_id in matching)


def _fits(thread: ThreadSummary, chosen: ThreadFilter, now: datetime) -> bool:
    if chosen.status and thread.status not in chosen.status:
        return False
    if chosen.since is None and chosen.older_than is None:
        return True
    age = _age(thread.updated_at, now)
    return (
        age is not None
        and (chosen.since is None or age <= chosen.since)
        and (chosen.older_than is None or age >= chosen.older_than)
    )


def _age(time: str | None, now: datetime) -> timedelta | None:
    moment = times.parse_time(time)
    return now - moment if moment else None
