"""Long lists of records in little memory. A thread's summary takes 500 bytes as objects, and 50 packed."""

import heapq
import zlib
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Sized
from itertools import compress, islice
from operator import eq
from typing import Any, Generic, Self, TypeVar, overload

import msgspec

from explorer.storage.batches import pages

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

LOOSE = 30_000
"""Up to so many records stay objects, so only a large database pays for packing."""
PAGE = 500
_OPEN_PAGES = 4


class Shelf(Generic[T]):
    """Records by slot number. It only ever grows, so one thread may add while others read."""

    def __init__(self, record_type: Any) -> None:
        self.record_type = record_type
        self._pages: list[list[T] | bytes] = [[]]
        self._open: dict[int, list[T]] = {}
        self._packed = self.size = self.expected = 0
        """Set `expected` where the final size is known, and a long list is packed from its start."""

    def add(self, records: Iterable[T]) -> range:
        """Returns their slots."""
        start, rest = self.size, iter(records)
        while more := list(islice(rest, PAGE - self.size % PAGE)):
            self._pages[-1] = self.page(len(self._pages) - 1) + more
            self.size += len(more)
            if self.size % PAGE == 0:
                self._pages.append([])
            is_long = max(self.size, self.expected) > LOOSE
            # A few at a time, so that no call pays for all the loose pages.
            for _ in range(min(self.size // PAGE - self._packed, 3) if is_long else 0):
                self._pages[self._packed] = pack(self._pages[self._packed])
                self._packed += 1
        return range(start, self.size)

    def page(self, number: int) -> list[T]:
        page = self._pages[number]
        if isinstance(page, list):
            return page
        if (records := self._open.get(number)) is None:
            records = unpack(page, list[self.record_type])  # type: ignore[name-defined]
            self._open = dict([*self._open.items(), (number, records)][-_OPEN_PAGES:])
        return records


class Packed(Sequence[T]):
    """Some of a shelf's records, in any order. It never changes, and its slices copy no record."""

    def __init__(self, shelf: Shelf[T], slots: Sequence[int]) -> None:
        self.shelf, self.slots = shelf, slots

    def __len__(self) -> int:
        return len(self.slots)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> T | Self:
        if isinstance(index, slice):
            return self.at(self.slots[index])
        number, place = divmod(self.slots[index], PAGE)
        return self.shelf.page(number)[place]

    def __iter__(self) -> Iterator[T]:
        start = end = 0
        page: list[T] = []
        for slot in self.slots:
            if not start <= slot < end:
                page = self.shelf.page(slot // PAGE)
                start = slot - slot % PAGE
                end = start + len(page)
            yield page[slot - start]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Packed) and len(self) == len(other) and all(map(eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def at(self, slots: Sequence[int]) -> Self:
        return type(self)(self.shelf, slots)

    def only(self, flags: Iterable[object]) -> Self:
        """Those whose flag is true."""
        return self.at(array("I", compress(self.slots, flags)))


def pack(value: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(data: bytes, value_type: Any) -> Any:
    return msgspec.msgpack.decode(zlib.decompress(data), type=value_type)


def is_long(records: Sized) -> bool:
    return len(records) > LOOSE


def packed(records: Iterable[T], record_type: Any) -> Sequence[T]:
    """A plain list, unless there are many."""
    rest = iter(records)
    first = list(islice(rest, LOOSE + 1))
    if len(first) <= LOOSE:
        return first
    shelf = Shelf[T](record_type)
    shelf.add(first)
    del first
    shelf.add(rest)
    return Packed(shelf, range(shelf.size))


def packed_sorted(records: Iterable[T], record_type: Any, key: Callable[[T], Any] | None = None) -> Sequence[T]:
    """Like `sorted`. Many records are sorted in parts, which are packed and then merged."""
    parts = pages(records, LOOSE)
    first = sorted(next(parts, []), key=key)  # type: ignore[type-var, arg-type]
    if len(first) < LOOSE:
        return first
    shelf = Shelf[T](record_type)
    runs = [Packed(shelf, shelf.add(first))]
    del first
    runs += (Packed(shelf, shelf.add(sorted(part, key=key))) for part in parts)  # type: ignore[type-var, arg-type]
    return packed(heapq.merge(*runs, key=key), record_type)  # type: ignore[arg-type]


def grouped(records: Iterable[T], key: Callable[[T], K]) -> dict[K, Sequence[T]]:
    """The groups of packed records are packed too."""
    groups: dict[K, Any] = {}
    if not isinstance(records, Packed):
        for record in records:
            groups.setdefault(key(record), []).append(record)
        return groups
    for slot, record in zip(records.slots, records, strict=True):
        if (slots := groups.get(name := key(record))) is None:
            slots = groups[name] = array("I")
        slots.append(slot)
    return {name: records.at(slots) for name, slots in groups.items()}
