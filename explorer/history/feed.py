"""The thread list as it loads, and as other processes go on writing."""

import threading
from collections.abc import Collection, Iterator
from typing import NamedTuple

from explorer.history.threads import ThreadSummary, describe_threads, recent_first
from explorer.storage.store import Changes, Store, ThreadKey

_FIRST_PAGE, _PAGE = 100, 3000


class Listing(NamedTuple):
    threads: list[ThreadSummary]
    total: int
    """More than `len(threads)` while the list is still loading."""
    changed: Collection[str] | None = ()
    """The threads that were written to; None if any may have been."""
    notice: str | None = None


class ThreadFeed:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._changes: Changes | None = None
        self._index: list[ThreadKey] | None = None
        self._notice: str | None = None
        self._indexing = threading.Lock()
        self._keys: dict[str, ThreadKey] = {}
        self._threads: dict[str, ThreadSummary] = {}

    def read_index(self) -> list[ThreadKey]:
        """The slow start of `load`, for a caller that wants to begin it early in another thread."""
        with self._indexing:
            if self._index is None:
                self._changes = self.store.watch()
                self._index = recent_first(self.store.thread_keys())
            return self._index

    def load(self) -> Iterator[Listing]:
        keys = self.read_index()
        loaded = describe_threads(self.store, keys[:_FIRST_PAGE])
        self._notice = self.store.notice()
        yield Listing(loaded, len(keys), None, self._notice)
        for start in range(_FIRST_PAGE, len(keys), _PAGE):
            loaded = loaded + describe_threads(self.store, keys[start : start + _PAGE])
            yield Listing(loaded, len(keys), (), self._notice)
        self._keys = {key.thread_id: key for key in keys}
        self._threads = {thread.thread_id: thread for thread in loaded}

    def poll(self) -> Listing | None:
        """The new list if anything was written since the last call. Only the heads that may have moved are read."""
        changed = self._changes.poll() if self._changes else ()
        told, self._notice = self._notice, self.store.notice()
        if changed is not None and not changed and told == self._notice:
            return None
        found = {key.thread_id: key for key in self.store.thread_keys(changed)}
        stale = [
            key
            for thread_id, key in found.items()
            if changed is not None or key != self._keys.get(thread_id) or self._threads[thread_id].status != "done"
        ]
        self._threads.update((thread.thread_id, thread) for thread in describe_threads(self.store, stale))
        for thread_id in {*(self._keys if changed is None else changed)} - found.keys():
            self._keys.pop(thread_id, None)
            self._threads.pop(thread_id, None)
        self._keys.update(found)
        order = recent_first(self._keys.values())
        return Listing([self._threads[key.thread_id] for key in order], len(order), changed, self._notice)
