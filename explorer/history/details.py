"""What the thread list reads only after it is shown: titles, and the metadata to filter by."""

from collections.abc import Iterable, Sequence

from explorer.history.metadata import read_metadata
from explorer.history.threads import ThreadSummary
from explorer.storage.store import Store, ThreadKey


class ThreadDetails:
    """One thread may read while others look. A thread's details are read again once its head has moved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.titles: dict[str, str | None] = {}
        self.metadata: dict[str, dict[str, object]] = {}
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
        self.metadata.update({row.thread_id: read_metadata(row.metadata) for row in self._store.brief_heads(keys)})
        self._metadata_at.update({key.thread_id: key.head_id for key in keys})


def _unread(threads: Iterable[ThreadSummary], read_at: dict[str, str | None]) -> list[ThreadSummary]:
    return [thread for thread in threads if read_at.get(thread.thread_id, "") != thread.checkpoint_id]
