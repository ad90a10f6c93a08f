"""What the thread list reads only after it is shown: titles, and the metadata to filter by."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from explorer.history.listed import ThreadShelf
from explorer.history.metadata import read_metadata
from explorer.history.threads import ThreadSummary
from explorer.storage.batches import ahead
from explorer.storage.packed import Packed, Shelf
from explorer.storage.store import Store, ThreadKey

_PAGE = 500


class ThreadDetails:
    """One thread may read while others look. A thread's details are read again once its head has moved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.titles: dict[str, str | None] = {}
        self.metadata: dict[str, dict[str, object]] = {}
        self.metadata_keys: frozenset[str] = frozenset()
        self._titled_at: dict[str, str | None] = {}
        self._metadata_at: dict[str, str | None] = {}

    def without_title(self, threads: Iterable[ThreadSummary]) -> list[ThreadSummary]:
        return _unread(threads, self._titled_at)

    def without_metadata(self, threads: Iterable[ThreadSummary]) -> list[ThreadSummary]:
        return _unread(threads, self._metadata_at)

    def read_titles(self, threads: Sequence[ThreadSummary]) -> None:
        from explorer.history.titles import read_titles

        heads = {thread.thread_id: thread.checkpoint_id for thread in self.without_title(threads)}
        self.titles.update(read_titles(self._store, heads))
        self._titled_at.update(heads)

    def read_metadata(self, threads: Sequence[ThreadSummary]) -> None:
        keys = [ThreadKey(thread.thread_id, thread.checkpoint_id, "", thread.checkpoints or 0) for thread in threads]
        found = {row.thread_id: read_metadata(row.metadata) for row in self._store.brief_heads(keys)}
        self.metadata.update(found)
        self.metadata_keys = self.metadata_keys.union(*found.values())
        self._metadata_at.update({key.thread_id: key.head_id for key in keys})


class ShelvedDetails:
    """The details of all threads on a shelf, packed, for a filter that must see each one."""

    def __init__(self, store: Store, shelf: ThreadShelf) -> None:
        self.store, self.shelf = store, shelf
        self.titles = Shelf[str | None](str | None)
        self.metadata_keys: frozenset[str] = frozenset()
        self._metadata = Shelf[bytes](bytes)
        self.titles.expected = self._metadata.expected = shelf.size

    def threads(self, slots: range) -> Iterator[tuple[range, list[ThreadSummary]]]:
        for start in slots[::_PAGE]:
            some = range(start, min(start + _PAGE, slots.stop))
            yield some, list(Packed(self.shelf, some))

    def read(
        self, slots: range, *, with_titles: bool, with_metadata: bool
    ) -> Iterator[tuple[range, list[ThreadSummary], ThreadDetails]]:
        """A page at a time. The database is asked only for what no earlier call has read, and slots go in order."""

        def complete(page: tuple[range, list[ThreadSummary]]) -> tuple[range, list[ThreadSummary], ThreadDetails]:
            some, threads = page
            details, ids = ThreadDetails(self.store), [thread.thread_id for thread in threads]
            if with_titles:
                known = list(Packed(self.titles, range(some.start, min(some.stop, self.titles.size))))
                details.titles.update(zip(ids, known, strict=False))
                if len(known) < len(threads):
                    details.read_titles(threads[len(known) :])
            if with_metadata:
                stored = list(Packed(self._metadata, range(some.start, min(some.stop, self._metadata.size))))
                details.metadata.update(zip(ids, map(read_metadata, stored), strict=False))
                if len(stored) < len(threads):
                    details.read_metadata(threads[len(stored) :])
            return some, threads, details

        for some, threads, details in ahead(complete, self.threads(slots), self.store.queries_at_once):
            if with_titles:
                self.titles.add(details.titles[each.thread_id] for each in threads[self.titles.size - some.start :])
            if with_metadata:
                new = (details.metadata.get(each.thread_id, {}) for each in threads[self._metadata.size - some.start :])
                self._metadata.add(map(msgspec.json.encode, new))
            details.metadata_keys = self.metadata_keys = self.metadata_keys | details.metadata_keys
            yield some, threads, details


def _unread(threads: Iterable[ThreadSummary], read_at: dict[str, str | None]) -> list[ThreadSummary]:
    return [thread for thread in threads if read_at.get(thread.thread_id, "") != thread.checkpoint_id]
