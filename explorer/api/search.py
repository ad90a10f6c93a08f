"""A search of one thread, or of all."""

from collections.abc import Iterator, Sequence
from functools import partial

from explorer.analysis.metadata_search import search_metadata
from explorer.analysis.search import Hit, Unread, describe_unread, search
from explorer.api.parallel import Readers
from explorer.errors import BadInput
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey

__all__ = ["Hit", "Search"]


class Search:
    """Yields each `Hit` as it is found, the most recent thread first."""

    def __init__(self, readers: Readers, text: str, keys: Sequence[ThreadKey], *, metadata: bool = False) -> None:
        if not text:
            raise BadInput("Give some text to search for.")
        self._readers, self._text = readers, text
        self._keys, self._metadata = keys, metadata
        self.unread: list[Unread] = []
        """The threads so far that hold values which cannot be read, and so were not searched."""

    def __iter__(self) -> Iterator[Hit]:
        found = self._readers.read(
            list(batches(self._keys)), partial(_findings, self._text, self._metadata), Hit | Unread
        )
        return (hit for hit in self._noting_unread(found) if isinstance(hit, Hit))

    def with_progress(self) -> Iterator[Hit | float]:
        """On one core. Between the hits comes the share that has been searched, so a caller can stop at any time."""
        return self._noting_unread(_search(self._text, self._metadata, self._readers.store, self._keys))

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


def _search(text: str, metadata: bool, store: Store, keys: Sequence[ThreadKey]) -> Iterator[Hit | Unread | float]:
    return search_metadata(store, keys, text) if metadata else search(store, keys, text)


def _findings(text: str, metadata: bool, store: Store, keys: Sequence[ThreadKey]) -> Iterator[Hit | Unread]:
    return (found for found in _search(text, metadata, store, keys) if not isinstance(found, float))
