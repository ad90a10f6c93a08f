"""The conversation with the runner: one message a line, over what were standard input and output.

The worker's POSIX calls are all here.
"""

import io
import os
import queue
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from .errors import Refused
from .protocol import (
    MARK,
    Cancel,
    Checked,
    Libraries,
    Message,
    Notice,
    Printed,
    Reply,
    Run,
    RunEvent,
    SavedCheckpoint,
    decode,
    encode,
)

_FIRST_VARIABLES, _FIRST_FOLDER = dict(os.environ), Path.cwd()


class Wire:
    def __init__(self) -> None:
        # The user's code gets other streams, so that it can neither read a request nor garble an event.
        self._incoming = os.fdopen(os.dup(0), encoding="utf-8")
        self._outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = _PrintedLines(self)
        self._sending = threading.RLock()
        self.requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.cancelled = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: RunEvent | Checked | SavedCheckpoint | Reply | Notice) -> None:
        line = MARK + encode(message)
        with self._sending:
            print(line, file=self._outgoing, flush=True)

    def start_anew(self) -> NoReturn:
        """Replaces this process with one that has imported nothing. It keeps the pid and the pipes."""
        with self._sending:
            os.dup2(self._incoming.fileno(), 0)
            os.dup2(self._outgoing.fileno(), 1)
            os.chdir(_FIRST_FOLDER)
            launch = Path(__file__).with_name("launch.py")
            os.execve(sys.executable, [sys.executable, "-u", str(launch), "anew"], _FIRST_VARIABLES)

    def _listen(self) -> None:
        for line in self._incoming:
            request = decode(line)
            if isinstance(request, Cancel):
                self.cancelled.set()
                continue
            if not isinstance(request, Run):  # a cancel between a rehearsal and its run still counts
                self.cancelled.clear()
            self.requests.put(request)
        # The explorer is gone, so nobody watches the run any more.
        os.killpg(0, signal.SIGKILL)


@contextmanager
def on_terminal(device: str) -> Iterator[None]:
    """The standard streams are the user's terminal meanwhile. Its Ctrl-C still goes to the explorer."""
    try:
        terminal = os.open(device, os.O_RDWR | os.O_NOCTTY)
    except OSError as error:
        raise Refused(f"pdb cannot open the terminal {device}: {error.strerror}.", kind="SetupProblem") from None
    sys.stdout.flush()
    streams = sys.stdin, sys.stdout, sys.stderr
    with ExitStack() as undo:
        undo.callback(os.close, terminal)
        for number in range(3):
            undo.callback(os.close, before := os.dup(number))
            undo.callback(os.dup2, before, number)
            os.dup2(terminal, number)
        sys.stdin = io.TextIOWrapper(io.FileIO(0, closefd=False), encoding="utf-8")
        sys.stdout = sys.stderr = io.TextIOWrapper(io.FileIO(1, "w", closefd=False), "utf-8", write_through=True)
        try:
            yield
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams


class PreloaderWire:
    """Standard input is a socket. It brings the `Libraries`, and then four descriptors for each worker that is wanted.

    Three are the worker's standard streams. On the fourth go its pid and, if it is a fork, its exit status.
    """

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=os.dup(0))
        os.dup2(1, 0)
        self._descriptors = _open_descriptors()

    def libraries(self) -> Libraries:
        size = int.from_bytes(self._socket.recv(4, socket.MSG_WAITALL), "big")
        libraries = decode(self._socket.recv(size, socket.MSG_WAITALL).decode())
        assert isinstance(libraries, Libraries)
        return libraries

    def serve(self, is_current: Callable[[], bool]) -> None:
        """Returns in a worker. The preloader ends when the explorer does, or when what it imported is outdated."""
        while (descriptors := socket.recv_fds(self._socket, 1, 4)[1]) and is_current():
            *streams, status = descriptors
            forks = self._can_fork()
            if forks:
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no zombies stay
                if os.fork():
                    _close(descriptors)
                    continue
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.setsid()
            self._socket.close()
            try:
                os.write(status, b"%d\n" % os.getpid())
            except OSError:  # the action was cancelled meanwhile
                os._exit(0)
            if forks and (worker := os.fork()):
                _close(streams)
                _report_exit(worker, status)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            _close(descriptors)
            return
        os.killpg(0, signal.SIGKILL)

    def _can_fork(self) -> bool:
        """A fork would lack a library's threads and share its connections. macOS's own libraries forbid forks."""
        if sys.platform != "linux" or not self._descriptors:
            return False
        if _thread_count() > 1 and threading.active_count() == 1:
            _let_pools_stop()
        return _thread_count() == 1 and _open_descriptors() == self._descriptors + 4


def _thread_count() -> int:
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


def _let_pools_stop() -> None:
    """A library that is made for forks, such as NumPy's OpenBLAS, stops its threads before one."""
    if not (child := os.fork()):
        os._exit(0)
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)  # it may hang on a lock that another thread held
        os.waitpid(child, 0)
    time.sleep(0.005)  # a joined thread stays listed for a moment


def _open_descriptors() -> int:
    """0 if that is unknown."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    return 0


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _report_exit(worker: int, status: int) -> NoReturn:
    """Only a parent can learn how a process ended, and the preloader may be gone by then."""
    try:
        os.write(status, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
    finally:
        os._exit(0)


class _PrintedLines(io.TextIOWrapper):
    """Sends what Python code prints as events, so that it stays in order with the others."""

    def __init__(self, wire: Wire) -> None:
        super().__init__(io.FileIO(2, "w", closefd=False), encoding="utf-8", write_through=True)
        self._wire = wire
        self._unfinished = threading.local()

    def write(self, text: str) -> int:
        # Whole lines only: parallel nodes do not mix, and a secret is never split between two events.
        lines, newline, rest = (getattr(self._unfinished, "text", "") + text).rpartition("\n")
        self._unfinished.text = rest
        if newline:
            self._wire.send(Printed(lines + newline))
        return len(text)

    def flush(self) -> None:
        if rest := getattr(self._unfinished, "text", ""):
            self._unfinished.text = ""
            self._wire.send(Printed(rest))
