"""Choosing threads by status, metadata and age."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec

from explorer.errors import BadInput
from explorer.history import times
from explorer.history.metadata import has_values, read_metadata
from explorer.history.step import STATUSES, Status
from explorer.history.threads import ThreadSummary, describe_threads, recent_first
from explorer.storage.store import CheckpointRow, Store, ThreadKey

_SMALLEST_PAGE, _LARGEST_PAGE = 20, 3000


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
    return [thread for _, thread in choose_among(store, recent_first(store.thread_keys(chosen.ids)), chosen)]


def choose_among(
    store: Store, keys: Sequence[ThreadKey], chosen: ThreadFilter
) -> Iterator[tuple[ThreadKey, ThreadSummary]]:
    """In the order of `keys`. No head is read that is too old by its id, and few past the limit."""
    if not chosen:
        yield from _described(store, keys, {})
        return
    now = times.now()
    if chosen.since is not None:
        keys = [key for key in keys if (_age(times.time_of_id(key.latest_id), now) or timedelta()) <= chosen.since]
    left = chosen.limit or len(keys)
    start, size = 0, max(left, _SMALLEST_PAGE)
    while start < len(keys):
        page = keys[start : start + size]
        for key, thread in _described(store, page, chosen.where):
            if _fits(thread, chosen, now):
                yield key, thread
                if not (left := left - 1):
                    return
        start, size = start + size, min(size * 4, _LARGEST_PAGE)


def _described(
    store: Store, keys: Sequence[ThreadKey], where: Mapping[str, object]
) -> Iterator[tuple[ThreadKey, ThreadSummary]]:
    if not where:
        return zip(keys, describe_threads(store, keys), strict=True)
    matching: set[str] = set()

    def heads() -> Iterator[CheckpointRow]:
        for row in store.heads(keys):
            if has_values(read_metadata(row.metadata), where):
                matching.add(row.thread_id)
                yield row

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
