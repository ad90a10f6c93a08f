"""Spreads the reading of a fleet over the machine's cores."""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import IO, Any, TypeVar

import msgspec

from explorer import system
from explorer.storage import open_store
from explorer.storage.store import Span, Store, ThreadKey

S = TypeVar("S")
T = TypeVar("T")
Read = Callable[[Store, S], Iterable[T]]

PROCESSES = min(system.cores(), 4)
_CHILD = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); from explorer.api.parallel import serve; serve()"
)


class Readers:
    """Other processes that read for this one.

    They are new interpreters, which is safe beside any thread or connection. `multiprocessing` would import the
    caller's main module again. A fork starts sooner, and is used where the caller allows it and has one thread.
    """

    def __init__(self, store: Store, *, may_fork: bool) -> None:
        self.store, self._may_fork = store, may_fork
        self._at_work: set[ExitStack] = set()

    @property
    def start_at_once(self) -> bool:
        """Whether there are other cores, and forks to use them."""
        return PROCESSES > 1 and self._may_fork and system.can_fork()

    def read(self, shares: Sequence[S], read: Read[S, T], item_type: Any) -> Iterator[T]:
        """What `read` gives for each share, in order. `read` must be picklable."""
        location = self.store.location
        processes = min(PROCESSES, len(shares)) if location else 1
        with ExitStack() as stack:
            self._at_work.add(stack)
            stack.callback(self._at_work.discard, stack)
            # If each process gets one share, this one reads too. With more, it is busy decoding the others' results.
            pipes: list[IO[bytes] | None] = [None] if processes in (1, len(shares)) else []
            if location and processes > 1:
                start = _fork if self._may_fork and self._is_ready_to_fork() else _spawn
                pipes += [start(stack, location, shares[n::processes], read) for n in range(len(pipes), processes)]
            for number, share in enumerate(shares):
                result = _next_result(pipes[number % processes])
                if result is None:
                    yield from read(self.store, share)
                else:
                    encoded, key_problem = result
                    self.store.key_problem = key_problem or self.store.key_problem
                    yield from msgspec.msgpack.decode(encoded, type=list[item_type])

    def all_keys(self) -> list[ThreadKey] | None:
        """Every thread's key, if several processes list them sooner than one."""
        spans = self.store.spans(PROCESSES) if self.start_at_once else []
        return list(self.read(spans, _keys_in, ThreadKey)) if len(spans) > 1 else None

    def close(self) -> None:
        """Ends the processes of each `read` that was left unfinished. If it goes on, it reads the rest itself."""
        for stack in list(self._at_work):
            stack.close()

    def _is_ready_to_fork(self) -> bool:
        if can_fork := system.can_fork():
            self.store.close()  # a connection must not cross a fork
        return can_fork


def _keys_in(store: Store, span: Span) -> Sequence[ThreadKey]:
    return store.thread_keys(span)


def _next_result(pipe: IO[bytes] | None) -> tuple[bytes, str | None] | None:
    """None if this process must read the share itself. It does so when a child fails, which raises the error here."""
    try:
        return pickle.load(pipe) if pipe and not pipe.closed else None
    except (EOFError, pickle.UnpicklingError):
        return None


def _send_results(pipe: IO[bytes], location: str, shares: Sequence[S], read: Read[S, T]) -> None:
    with closing(open_store(location)) as store:
        system.leave_no_core()  # a VACUUM kills a process that has the file mapped, and its memory holds secrets
        store.map_large_rows()
        for share in shares:
            pickle.dump((msgspec.msgpack.encode(list(read(store, share))), store.key_problem), pipe)
            pipe.flush()


def _fork(stack: ExitStack, location: str, shares: Sequence[S], read: Read[S, T]) -> IO[bytes]:
    return stack.enter_context(system.forked(lambda pipe: _send_results(pipe, location, shares, read)))


def _spawn(stack: ExitStack, location: str, shares: Sequence[S], read: Read[S, T]) -> IO[bytes] | None:
    import subprocess
    import tempfile

    with suppress(OSError), tempfile.TemporaryFile() as work:  # a pipe would block until the child has started
        pickle.dump([os.fspath(entry) for entry in sys.path], work)
        pickle.dump((location, shares, read), work)
        work.seek(0)
        command = [sys.executable, "-P", "-c", _CHILD]
        child = stack.enter_context(
            subprocess.Popen(command, stdin=work, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        stack.callback(child.kill)
        return child.stdout
    return None


def serve() -> None:
    """The main function of a spawned reader."""
    gc.set_threshold(100_000)
    _send_results(sys.stdout.buffer, *pickle.load(sys.stdin.buffer))
