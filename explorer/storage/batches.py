"""Every query handles a bounded number of keys, and of bytes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

BATCH = 256


def batches(items: Sequence[T], size: int | None = None) -> Iterator[Sequence[T]]:
    size = size or BATCH
    return (items[start : start + size] for start in range(0, len(items), size))


def pages(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Batches of items that may be still to come."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def ahead(work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[R]:
    """Like `map`. Threads work on the next items meanwhile, so that their round trips overlap."""
    rest = iter(items)
    first = list(islice(rest, 2)) if at_once > 1 else []
    if len(first) < 2:
        yield from map(work, chain(first, rest))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(at_once) as pool:
        begun: deque[Future[R]] = deque()
        for item in chain(first, rest):
            begun.append(pool.submit(work, item))
            if len(begun) > at_once:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def weighed_batches(items: Iterable[T], weight: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """A batch also ends with the item that brings its weight to the limit."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += weight(item)
        if len(batch) == BATCH or total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def weighed_slices(items: Sequence[T], weight: Callable[[T], int], limit: int) -> list[Sequence[T]]:
    """The same batches, all at once. Those of a packed list stay packed."""
    ends = accumulate(map(len, weighed_batches(items, weight, limit)), initial=0)
    return [items[start:end] for start, end in pairwise(ends)]
