"""A worker process, and a pool that lets many actions share the cost of importing a graph."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, get_args

import psutil

from explorer import system
from explorer.errors import SetupProblem
from explorer.runner.preloading import Environment, WarmProcess, preloading
from explorer.worker import protocol
from explorer.worker.protocol import MARK, Exited, Message, Printed, Quit, Request, decode, encode

_NOTICES = tuple(f'["{kind.__name__}"' for kind in get_args(protocol.Notice))
_GRACE = 3  # seconds for the exit handlers of a graph that has run, such as the one that sends its traces
_TIDYING = 0.5  # seconds for a worker that has only rehearsed to close its files, so that no -wal file stays behind
_LATE_OUTPUT = 0.02  # seconds for what a subprocess printed to catch up with the events


class Worker:
    def __init__(self, python: str, variables: Mapping[str, str]) -> None:
        self._environment = Environment(python, {**variables, **os.environ}, Path.cwd())
        try:
            self._process = preloading.start_worker(self._environment)
        except OSError as error:
            raise SetupProblem(f"{python} cannot be started: {error.strerror}.") from None
        self.pid: int | None = None
        self._started = threading.Event()
        self._request: Request | None = None
        self.has_run = False
        self._messages: queue.SimpleQueue[str] = queue.SimpleQueue()
        """Still encoded, so that none can be read without being masked."""
        self._sending = threading.RLock()  # a signal handler may cancel in the middle of a send
        self._readers = [self._read(self._process.stdout, _message), self._read(self._process.stderr, _printed)]
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _read(self, stream: IO[str] | None, parse: Callable[[str], str]) -> threading.Thread:
        def read() -> None:
            assert stream
            with stream:
                for line in stream:
                    if (message := parse(line)).startswith(_NOTICES):
                        self._take_notice(message)
                    else:
                        self._messages.put(message)

        thread = threading.Thread(target=read, daemon=True)
        thread.start()
        return thread

    def _take_notice(self, line: str) -> None:
        with contextlib.suppress(ValueError):  # half a line from a killed worker
            match notice := decode(line):
                case protocol.Libraries():
                    preloading.learn(self._environment, notice)
                case protocol.FileUsed():
                    preloading.used(notice)
                case protocol.StartedAnew() if self._request:
                    self.send(self._request)

    def _watch(self) -> None:
        self.pid = self._process.started() if isinstance(self._process, WarmProcess) else self._process.pid
        self._started.set()
        status = self._process.wait()
        if self.pid:
            system.kill_group(self.pid)
        with self._sending, contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        self._ended.set()
        for reader in self._readers:
            reader.join(timeout=1)  # a process that left the group may hold the pipe open
        self._messages.put(encode(Exited(status)))

    @property
    def is_alive(self) -> bool:
        return not self._ended.is_set()

    def send(self, request: Request) -> None:
        if not isinstance(request, protocol.Cancel):
            self._request = request
        # If the worker is gone, `receive` says so.
        with self._sending, contextlib.suppress(OSError, ValueError):
            print(encode(request), file=self._process.stdin, flush=True)

    def receive(self, mask: Callable[[str], str], timeout: float | None = None) -> Message:
        line = self._messages.get(timeout=timeout)
        try:
            return decode(line, mask)
        except ValueError:  # half a line from a killed worker
            return Printed("")

    def late_output(self, mask: Callable[[str], str]) -> list[Printed]:
        found: list[Message] = []
        with contextlib.suppress(queue.Empty):
            while len(found) < 1000:
                found.append(self.receive(mask, _LATE_OUTPUT))
        return [message for message in found if isinstance(message, Printed)]

    def kill(self, grace: float = 0) -> None:
        """Ends it and all that it started, also what has moved to a session of its own."""
        if isinstance(self._process, WarmProcess) and not self._started.is_set():
            self._process.abandon()
        self._started.wait()
        family = []
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.pid and self.is_alive:
                family = [worker := psutil.Process(self.pid), *worker.children(recursive=True)]
        if grace:
            self.send(Quit())
            self._ended.wait(grace)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.kill()
        self._ended.wait()


def _printed(line: str) -> str:
    return encode(Printed(line))


def _message(line: str) -> str:
    """What has no mark was printed as the interpreter started, and may well be JSON too."""
    _, mark, text = line.rpartition(MARK)
    return text if mark else _printed(line)


class Workers:
    """Idle workers. One that is reused keeps the code that it has imported."""

    def __init__(self) -> None:
        self._idle: list[tuple[object, Worker]] = []
        self._keys: dict[Worker, object] = {}
        self._lock = threading.Lock()

    def take(self, python: str, variables: Mapping[str, str]) -> Worker:
        key = (python, dict(variables), Path.cwd())
        with self._lock:
            for entry in self._idle:
                if entry[0] == key and entry[1].is_alive:
                    self._idle.remove(entry)
                    return entry[1]
            worker = Worker(python, variables)
            self._keys[worker] = key
            return worker

    def give_back(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append((self._keys[worker], worker))

    def close(self) -> None:
        with self._lock:
            workers = list(self._keys)
        for worker in workers:
            worker.kill(_GRACE if worker.has_run else _TIDYING)
