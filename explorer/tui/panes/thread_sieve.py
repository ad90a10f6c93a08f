"""Applies the filter's text to more threads than the screen's own thread could go through."""

import time
from collections.abc import Iterator

from explorer.api.watching import ListedThreads, ShelvedDetails, ThreadDetails
from explorer.tui.panes.thread_query import ThreadQuery

_REPORT_SECONDS = 0.3


class ThreadSieve:
    """It remembers its verdict on each slot, so a list that has grown or changed costs only the new threads."""

    def __init__(self, query: ThreadQuery, details: ShelvedDetails) -> None:
        self.query, self.details = query, details
        self._matches = bytearray()
        self._examined = 0
        self._keys = query.keys_among(details.metadata_keys)

    def sift(self, threads: ListedThreads) -> Iterator[tuple[ListedThreads, bool] | None]:
        """The matches so far, and whether more may come. None is a heartbeat, so that the work can be stopped."""
        size, due = threads.shelf.size, time.monotonic() + _REPORT_SECONDS
        query, stored = self.query, self.details
        if not query.needs_metadata and stored.titles.size < size:
            # An id or an error is found at once. The titles take long to read.
            for _, page in stored.threads(range(len(self._matches), size)):
                self._matches += bytes(query.matches(page, ThreadDetails(stored.store)))
                yield None
            yield self._kept(threads), True
        while self._examined < size:
            with_titles = query.needs_titles(stored.metadata_keys)
            unexamined = range(self._examined, size)
            for slots, page, details in stored.read(
                unexamined, with_titles=with_titles, with_metadata=query.needs_metadata
            ):
                if (keys := query.keys_among(details.metadata_keys)) != self._keys:
                    self._keys, self._examined = keys, 0  # what was taken for text is a key of the metadata
                    break
                self._matches[slots.start : slots.stop] = query.matches(page, details)
                self._examined = slots.stop
                if time.monotonic() > due:
                    yield self._kept(threads), True
                    due = time.monotonic() + _REPORT_SECONDS
                yield None
        yield self._kept(threads), False

    def _kept(self, threads: ListedThreads) -> ListedThreads:
        return threads.only(map(self._matches.ljust(threads.shelf.size, b"\0").__getitem__, threads.slots))
