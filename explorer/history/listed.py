"""The threads that the screen lists, packed, with what it takes to find some without unpacking all."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, count
from operator import indexOf

from explorer.history.step import STATUSES, Status
from explorer.history.threads import ThreadSummary
from explorer.storage.packed import Packed, Shelf
from explorer.storage.store import ThreadKey

_CODES = {status: code for code, status in enumerate(STATUSES)}


class ThreadShelf(Shelf[ThreadSummary]):
    """A thread that changes gets a new slot, so whatever was worked out for a slot stays true."""

    def __init__(self) -> None:
        super().__init__(ThreadSummary)
        self.status_codes = bytearray()
        self.id_hashes = array("q")
        self._counts = array("I")
        self._latest_ids: dict[int, str] = {}
        """By slot, where that is not the head's. With `_counts`, it is what a key holds beyond the summary."""

    def add_threads(self, keys: Sequence[ThreadKey], threads: Sequence[ThreadSummary]) -> range:
        self._counts.extend(key.checkpoints for key in keys)
        self._latest_ids.update(
            (n, key.latest_id) for n, key in enumerate(keys, self.size) if key.latest_id != key.head_id
        )
        self.status_codes.extend(_CODES[thread.status] for thread in threads)
        self.id_hashes.extend(hash(thread.thread_id) for thread in threads)
        return self.add(threads)

    def keys_at(self, slots: Sequence[int]) -> Iterator[ThreadKey]:
        for slot, thread in zip(slots, Packed(self, slots), strict=True):
            latest_id = self._latest_ids.get(slot, thread.checkpoint_id or "")
            yield ThreadKey(thread.thread_id, thread.checkpoint_id, latest_id, self._counts[slot])

    def status_at(self, slot: int) -> Status:
        return STATUSES[self.status_codes[slot]]


class ListedThreads(Packed[ThreadSummary]):
    shelf: ThreadShelf

    @classmethod
    def none(cls) -> "ListedThreads":
        return cls(ThreadShelf(), ())

    def with_status(self, status: Status) -> "ListedThreads":
        return self.only(map(_CODES[status].__eq__, self._column(self.shelf.status_codes)))

    def statuses(self) -> set[Status]:
        return {STATUSES[code] for code in set(self._column(self.shelf.status_codes))}

    def position_of(self, thread_id: str | None) -> int | None:
        try:
            return None if thread_id is None else indexOf(self._column(self.shelf.id_hashes), hash(thread_id))
        except ValueError:
            return None

    def positions_of(self, thread_ids: Collection[str]) -> list[int]:
        wanted = set(map(hash, thread_ids))
        return list(compress(count(), map(wanted.__contains__, self._column(self.shelf.id_hashes))))

    def _column(self, by_slot: Sequence[int]) -> Iterator[int]:
        return map(by_slot.__getitem__, self.slots)
