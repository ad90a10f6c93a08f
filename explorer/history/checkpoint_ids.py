"""The ids of a namespace's checkpoints, highest first. Most stores list them at once, and a server page by page."""

import threading
from collections.abc import Mapping

from explorer.storage.store import Store

_PAGE, _LARGE_PAGE = 40, 1000


class CheckpointIds:
    def __init__(self, store: Store, thread_id: str, ns: str, first_page: int) -> None:
        self._store, self._thread_id, self._ns = store, thread_id, ns
        self.so_far: list[str] = []
        """It only ever grows, so another thread may read it meanwhile."""
        self.is_whole = False
        self._position: dict[object, int] = {}
        self._lock = threading.Lock()
        if store.pages_history:
            self._add(*store.page_of_ids(thread_id, ns, None, first_page))
        else:
            self._add(store.checkpoint_ids(thread_id, ns), has_more=False)

    def first(self, count: int | None) -> list[str]:
        """At least so many if there are, or all."""
        while not self.is_whole and (count is None or len(self.so_far) < count):
            self._list_more(_LARGE_PAGE if count is None else count - len(self.so_far))
        return self.so_far

    def find(self, checkpoint_id: object) -> int | None:
        """Its position."""
        if not self.is_whole and checkpoint_id and isinstance(checkpoint_id, str):
            self._list_down_to(checkpoint_id)
        return self._position.get(checkpoint_id)

    def beginning_with(self, prefix: str) -> list[str]:
        self._list_down_to(prefix := prefix.lower())
        return [each for each in self.so_far if each.lower().startswith(prefix)]

    def _list_down_to(self, lowest: str) -> None:
        while not self.is_whole and self.so_far[-1] > lowest.lower():
            self._list_more(_PAGE)

    def _list_more(self, count: int) -> None:
        with self._lock:
            if not self.is_whole:
                self._add(*self._store.page_of_ids(self._thread_id, self._ns, self.so_far[-1], max(count, 1)))

    def _add(self, ids: list[str], has_more: bool) -> None:
        self._position.update((each, position) for position, each in enumerate(ids, len(self.so_far)))
        self.so_far += ids
        self.is_whole = not has_more


def form_one_line(parents: Mapping[str, str | None]) -> bool:
    """For a store's `parent_ids`. A count cannot tell: with durability="exit", a branch may make up the number."""
    return list(parents.values()) == [*list(parents)[1:], None]
