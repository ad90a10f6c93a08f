"""The thread list as it loads, and as other processes go on writing."""

import threading
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from explorer.history.listed import ListedThreads, ThreadShelf
from explorer.history.step import Status
from explorer.history.threads import ThreadSummary, describe_threads, recent_first
from explorer.storage.batches import ahead, batches, pages
from explorer.storage.packed import Packed
from explorer.storage.store import STATUS_CHANNELS, Changes, Narrowing, Store, ThreadKey

_FIRST_PAGE, _PAGE = 100, 1000
_SPARE_SLOTS = 1000


class Listing(NamedTuple):
    threads: ListedThreads
    """Most recent first. While they load, those that failed or ask may be there before their neighbours."""
    total: int | None
    """More than `len(threads)` while the list is still loading, and None until the threads have been counted."""
    changed: Collection[str] | None = ()
    """The threads that were written to; None if any may have been."""
    notice: str | None = None
    counts: Mapping[Status, int] = {}


class _Page(NamedTuple):
    """A part of a new list, set against the old one."""

    keys: Sequence[ThreadKey]
    kept: dict[str, int]
    """By thread id, the slots that need not be read again."""
    dropped: list[int]
    rest: Sequence[int]
    """The old list's slots that come after this page."""


class ThreadFeed:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._changes: Changes | None = None
        self._index: Sequence[ThreadKey] | None = None
        self._notice: str | None = None
        self._starting, self._has_started = threading.Lock(), False
        self._clear()

    def _clear(self) -> None:
        self._threads = ThreadShelf()
        self._slots = array("I")  # never changed in place, since a listing shares it
        self._counts: Counter[Status] = Counter()

    def read_index(self) -> None:
        """The slow start of `load`, for a caller that wants to begin it early in another thread."""
        with self._starting:
            if self._has_started:
                return
            first: Sequence[ThreadKey] = self.store.first_keys(_FIRST_PAGE)
            if not first:
                self._changes = self.store.watch()
                self._index = self.store.recent_keys(Narrowing())
                first = self._index[:_FIRST_PAGE]
            self._slots = array("I", self._add(*self._described(first)))
            self._has_started = True

    def load(self) -> Iterator[Listing]:
        self.read_index()
        keys, self._index, unwatched = self._index, None, 0
        if keys is None:
            unwatched = len(self._slots)
            yield self._listing(None, None)
            self._changes = self.store.watch()
            yield from self._load_stuck() if self.store.narrows else ()
            keys = self.store.recent_keys(Narrowing())
        self._notice = self.store.notice()
        for number, is_whole in enumerate(self._replace(keys, lambda slot: slot >= unwatched)):
            total = len(keys) if is_whole else max(len(keys), len(self._slots) + 1)
            yield self._listing(total, () if number else None)

    def poll(self) -> Listing | None:
        """The new list if anything was written since the last call. Only the heads that may have moved are read."""
        changed = self._changes.poll() if self._changes else ()
        told, self._notice = self._notice, self.store.notice()
        if changed is not None and not changed and told == self._notice:
            return None
        if changed is None:
            keys = self.store.recent_keys(Narrowing())
            list(self._replace(keys, lambda slot: self._threads.status_at(slot) == "done"))
        else:
            self._update(changed)
        if self._threads.size > 2 * len(self._slots) + _SPARE_SLOTS:
            self._compact()
        return self._listing(len(self._slots), changed)

    def _load_stuck(self) -> Iterator[Listing]:
        """A server finds those that failed or ask long before all heads have been read."""
        listed = {key.thread_id for key in self._threads.keys_at(self._slots)}
        stuck = self.store.recent_keys(Narrowing(head_writes=STATUS_CHANNELS))
        unlisted = pages((key for key in stuck if key.thread_id not in listed), _PAGE)
        for keys, threads in ahead(self._described, unlisted, self.store.queries_at_once):
            self._slots = self._slots + array("I", self._add(keys, threads))
            yield self._listing(None, ())

    def _replace(self, keys: Sequence[ThreadKey], is_current: Callable[[int], bool]) -> Iterator[bool]:
        """Lists the threads of `keys` instead, from the top down. After each page, yields whether it was the last."""

        def read(page: _Page) -> tuple[_Page, tuple[Sequence[ThreadKey], list[ThreadSummary]]]:
            return page, self._described([key for key in page.keys if key.thread_id not in page.kept])

        done, self._threads.expected = array("I"), len(keys)
        for page, (unread, threads) in ahead(read, self._pages(keys, is_current), self.store.queries_at_once):
            slots = page.kept | dict(zip((key.thread_id for key in unread), self._add(unread, threads), strict=True))
            done.extend(slots[key.thread_id] for key in page.keys)
            self._drop(page.dropped)
            self._slots = done + array("I", page.rest)
            yield len(done) == len(keys)

    def _pages(self, keys: Sequence[ThreadKey], is_current: Callable[[int], bool]) -> Iterator[_Page]:
        """Both lists are in one order, so only the keys around one page are ever unpacked."""
        slots, passed, left = self._slots, 0, len(keys)
        old_keys = self._threads.keys_at(slots)
        upcoming = next(old_keys, None)
        near: dict[ThreadKey, int] = {}
        for page in map(list, chain([keys[:_FIRST_PAGE]], batches(keys[_FIRST_PAGE:], _PAGE))):
            left -= len(page)
            lowest = page[-1].latest_id if left else ""
            while upcoming and upcoming.latest_id >= lowest:
                near[upcoming] = slots[passed]
                upcoming, passed = next(old_keys, None), passed + 1
            same = {key.thread_id: near.pop(key) for key in page if key in near}
            kept = {thread_id: slot for thread_id, slot in same.items() if is_current(slot)}
            dropped = [slot for thread_id, slot in same.items() if thread_id not in kept]
            dropped += [near.pop(key) for key in list(near) if not left or key.latest_id > lowest]
            yield _Page(page, kept, dropped, array("I", near.values()) + slots[passed:])

    def _update(self, changed: Collection[str]) -> None:
        keys, threads = self._described(recent_first(self.store.thread_keys(changed)))
        moved = dict(zip(keys, self._add(keys, threads), strict=True))
        slots = self._slots[:]
        for position in reversed(ListedThreads(self._threads, self._slots).positions_of(changed)):
            self._drop([slots[position]])
            [key] = self._threads.keys_at([slots[position]])
            if key in moved:
                slots[position] = moved.pop(key)
            else:
                del slots[position]
        others, position = self._threads.keys_at(slots[:]), 0
        other = next(others, None)
        for key, slot in moved.items():  # most belong at the very top
            while other and other.latest_id >= key.latest_id:
                other, position = next(others, None), position + 1
            slots.insert(position, slot)
            position += 1
        self._slots = slots

    def _compact(self) -> None:
        """Frees the slots of threads that have changed since."""
        shelf, slots = self._threads, self._slots
        self._clear()
        self._threads.expected = len(slots)
        for some in batches(slots, _PAGE):
            self._slots.extend(self._add(list(shelf.keys_at(some)), list(Packed(shelf, some))))

    def _described(self, keys: Sequence[ThreadKey]) -> tuple[Sequence[ThreadKey], list[ThreadSummary]]:
        return keys, describe_threads(self.store, keys) if keys else []

    def _add(self, keys: Sequence[ThreadKey], threads: list[ThreadSummary]) -> range:
        self._counts.update(thread.status for thread in threads)
        return self._threads.add_threads(keys, threads)

    def _drop(self, slots: Iterable[int]) -> None:
        self._counts.subtract(map(self._threads.status_at, slots))

    def _listing(self, total: int | None, changed: Collection[str] | None) -> Listing:
        return Listing(ListedThreads(self._threads, self._slots), total, changed, self._notice, +self._counts)
