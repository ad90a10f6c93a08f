"""A worker process, and a pool that lets many actions share the cost of importing a graph."""

import contextlib
import json
import os
import queue
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import psutil

from explorer import system
from explorer.errors import SetupProblem

Message = dict[str, Any]

_LAUNCH = Path(__file__).resolve().parents[1] / "worker" / "launch.py"
_GRACE = 3  # seconds for the exit handlers of a graph that has run, such as the one that sends its traces
_TIDYING = 0.5  # seconds for a worker that has only rehearsed to close its files, so that no -wal file stays behind
_MARK = "\x1e"  # begins each of the worker's messages, as in worker/wire.py
_LAST_WORDS = 0.02  # seconds for what a subprocess printed to catch up with the events


class Worker:
    def __init__(self, python: str, variables: Mapping[str, str]) -> None:
        try:
            self._process = system.start_group([python, "-u", _LAUNCH], {**variables, **os.environ})
        except OSError as error:
            raise SetupProblem(f"{python} cannot be started: {error.strerror}.") from None
        self.pid = self._process.pid
        self.has_run = False
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._sending = threading.RLock()  # a signal handler may cancel in the middle of a send
        self._readers = [self._read(self._process.stdout, _message), self._read(self._process.stderr, _printed)]
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _read(self, stream: IO[str] | None, parse: Callable[[str], Message]) -> threading.Thread:
        def read() -> None:
            assert stream
            with stream:
                for line in stream:
                    self._messages.put(parse(line))

        thread = threading.Thread(target=read, daemon=True)
        thread.start()
        return thread

    def _watch(self) -> None:
        status = self._process.wait()
        system.kill_group(self.pid)
        with self._sending, contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        self._ended.set()
        for reader in self._readers:
            reader.join(timeout=1)  # a process that left the group may hold the pipe open
        self._messages.put({"kind": "exited", "status": status})

    @property
    def is_alive(self) -> bool:
        return not self._ended.is_set()

    def send(self, kind: str, **fields: Any) -> None:
        # If the worker is gone, `receive` says so.
        with self._sending, contextlib.suppress(OSError, ValueError):
            print(json.dumps({"kind": kind, **fields}), file=self._process.stdin, flush=True)

    def receive(self) -> Message:
        return self._messages.get()

    def last_words(self) -> list[Message]:
        found: list[Message] = []
        with contextlib.suppress(queue.Empty):
            while len(found) < 1000:
                found.append(self._messages.get(timeout=_LAST_WORDS))
        return [message for message in found if message["kind"] == "printed"]

    def kill(self, grace: float = 0) -> None:
        """Ends it and all that it started, also what has moved to a session of its own."""
        family = []
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.is_alive:
                family = [worker := psutil.Process(self.pid), *worker.children(recursive=True)]
        if grace:
            self.send("quit")
            self._ended.wait(grace)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.kill()
        self._ended.wait()


def _printed(line: str) -> Message:
    return {"kind": "printed", "text": line}


def _message(line: str) -> Message:
    """What has no mark was printed as the interpreter started, and may well be JSON too."""
    _, mark, text = line.rpartition(_MARK)
    if not mark:
        return _printed(line)
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):  # half a line from a killed worker
        return _printed("")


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
