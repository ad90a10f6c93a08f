"""A search of one thread, or of all."""

from collections.abc import Iterator, Sequence
from functools import partial

from explorer.analysis.search import Hit, Unread, describe_unread, search
from explorer.api.parallel import Readers
from explorer.errors import BadInput
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey

__all__ = ["Hit", "Search"]


class Search:
    """Yields each `Hit` as it is found, the most recent thread first."""

    def __init__(self, readers: Readers, text: str, keys: Sequence[ThreadKey]) -> None:
        if not text:
            raise BadInput("Give some text to search for.")
        self._readers, self._text = readers, text
        self._keys = keys
        self.unread: list[Unread] = []
        """The threads so far that hold values which cannot be read, and so were not searched."""

    def __iter__(self) -> Iterator[Hit]:
        found = self._readers.read(list(batches(self._keys)), partial(_findings, self._text), Hit | Unread)
        return (hit for hit in self._noting_unread(found) if isinstance(hit, Hit))

    def with_progress(self) -> Iterator[Hit | float]:
        """On one core. Between the hits comes the share that has been searched, so a caller can stop at any time."""
        return self._noting_unread(search(self._readers.store, self._keys, self._text))

    @property
    def caveat(self) -> str:
        """`unread` in one sentence, or none."""
        return describe_unread(self.unread)

    def _noting_unread(self, found: Iterator[Hit | Unread | float]) -> Iterator[Hit | float]:
        self.unread = []
        for each in found:
            if isinstance(each, Unread):
                self.unread.append(each)
            else:
                yield each


def _findings(text: str, store: Store, keys: Sequence[ThreadKey]) -> Iterator[Hit | Unread]:
    return (found for found in search(store, keys, text) if not isinstance(found, float))
