"""Spreads the reading of many threads over the machine's cores."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import msgspec

from explorer.storage import open_store
from explorer.storage.store import Store, ThreadKey

T = TypeVar("T")

SHARE = 1500
"""Threads at a time. Up to three shares are read sooner than processes start."""
_MOST_PROCESSES = 4

_read_share: Callable[[int], bytes]


def read_threads(
    location: str,
    store: Store,
    keys: Sequence[ThreadKey],
    read: Callable[[Store, Sequence[ThreadKey]], Iterable[T]],
    result_type: type[T],
) -> Iterator[T]:
    """What `read(store, keys)` gives, in the same order. It may close `store`."""
    # Only a forked process starts quickly enough, and only Linux forks safely.
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1
    if processes == 1 or len(keys) <= 3 * SHARE:
        yield from read(store, keys)
        return
    import multiprocessing

    def read_share(start: int) -> bytes:
        with closing(open_store(location)) as own:
            return msgspec.msgpack.encode(list(read(own, keys[start : start + SHARE])))

    global _read_share
    _read_share = read_share
    store.close()  # a connection must not cross a fork
    decode: Callable[[bytes], list[T]] = msgspec.msgpack.Decoder(list[result_type]).decode  # type: ignore[valid-type]
    with multiprocessing.get_context("fork").Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        for encoded in pool.imap(_in_child, range(0, len(keys), SHARE)):
            yield from decode(encoded)


def _in_child(start: int) -> Any:
    return _read_share(start)
