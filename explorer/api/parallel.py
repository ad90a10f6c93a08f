"""Spreads the reading of a fleet over the machine's cores."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, BinaryIO, TypeVar

import msgspec

from explorer.storage import open_store
from explorer.storage.store import Store

S = TypeVar("S")
T = TypeVar("T")

# A process pool takes longer to start than this saves. A bare fork does not, but only Linux forks safely.
PROCESSES = min(len(os.sched_getaffinity(0)), 4) if sys.platform == "linux" else 1


def read_shares(
    location: str, store: Store, shares: Sequence[S], read: Callable[[Store, S], Iterable[T]], item_type: Any
) -> Iterator[T]:
    """What `read` gives for each share, in order. It may close `store`."""
    processes = min(PROCESSES, len(shares))
    with ExitStack() as stack:
        pipes: list[BinaryIO | None] = [None]
        if processes > 1:
            store.close()  # a connection must not cross a fork
            # With one share each, this process takes one. With more, handing on the results keeps it busy.
            pipes = [None] if len(shares) == processes else []
            pipes += [_fork(stack, location, shares[n::processes], read) for n in range(len(pipes), processes)]
            store = stack.enter_context(closing(open_store(location)))
        for number, share in enumerate(shares):
            encoded = _next_result(pipes[number % processes])
            yield from read(store, share) if encoded is None else msgspec.msgpack.decode(encoded, type=list[item_type])


def _next_result(pipe: BinaryIO | None) -> bytes | None:
    """None for this process's own turn, and where a child has failed: reading its share here shows why."""
    try:
        return pickle.load(pipe) if pipe else None
    except (EOFError, pickle.UnpicklingError):
        return None


def _fork(stack: ExitStack, location: str, shares: Sequence[S], read: Callable[[Store, S], Iterable[T]]) -> BinaryIO:
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        stack.callback(os.waitpid, pid, 0)
        stack.callback(os.kill, pid, signal.SIGKILL)
        return stack.enter_context(os.fdopen(reading, "rb"))
    try:
        os.close(reading)
        store, pipe = open_store(location), os.fdopen(writing, "wb")
        for share in shares:
            pickle.dump(msgspec.msgpack.encode(list(read(store, share))), pipe)
            pipe.flush()
        store.close()
    finally:
        os._exit(0)
