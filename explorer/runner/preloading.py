"""Keeps an application's libraries imported between actions, so that only its own modules load anew.

A first worker reports what it imported. A preloader process then imports the same, and provides the later workers.
"""

import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from explorer import system

if TYPE_CHECKING:
    from subprocess import Popen

    from explorer.worker.protocol import FileUsed, Libraries, Start

_LAUNCH = Path(__file__).resolve().parents[1] / "worker" / "launch.py"
_KILLED = -9


class Environment(NamedTuple):
    """All that a process starts from. A preloader serves only the very same."""

    python: str
    variables: Mapping[str, str]
    folder: Path

    def start(self, how: "Start", streams: tuple[int, ...] | None = None) -> "Popen[str]":
        return system.start_group([self.python, "-u", _LAUNCH, how], self.variables, streams)


class _Preloader:
    def __init__(self, environment: Environment, libraries: "Libraries") -> None:
        from explorer.worker.protocol import encode  # slow to import, and the screen starts with this module

        self.environment, self.libraries = environment, libraries
        self.is_worker = False
        """Where forking is unsafe, it has become a worker itself."""
        self.socket, theirs = socket.socketpair()
        with theirs, Path(os.devnull).open("wb") as nowhere:
            self.process = environment.start("preloader", (theirs.fileno(), nowhere.fileno(), nowhere.fileno()))
        data = encode(libraries).encode()
        with suppress(OSError):
            self.socket.sendall(len(data).to_bytes(4) + data)

    def retire(self) -> None:
        """It ends once it has answered the requests that it has been sent."""
        self.socket.close()
        threading.Thread(target=self.process.wait, daemon=True).start()


class WarmProcess:
    """A worker from a preloader, used like a `Popen`. If the preloader declines, it is started the usual way."""

    def __init__(self, owner: "Preloading", preloader: _Preloader) -> None:
        self._owner, self._preloader = owner, preloader
        requests, events, printed = os.pipe(), os.pipe(), os.pipe()
        self.stdin: IO[str] = os.fdopen(requests[1], "w", encoding="utf-8")
        self.stdout, self.stderr = (
            os.fdopen(pipe[0], encoding="utf-8", errors="replace") for pipe in (events, printed)
        )
        self._streams = (requests[0], events[1], printed[1])
        self._status, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            system.send_descriptors(preloader.socket, (*self._streams, theirs.fileno()))
        self._lines = self._status.makefile()
        self._child: Popen[str] | None = None
        self._is_abandoned = False

    def started(self) -> int | None:
        """Waits while the preloader imports. Returns the pid, or None if there is no process after all."""
        try:
            pid = int(self._lines.readline() or 0)
            if pid == self._preloader.process.pid:
                self._child = self._preloader.process
                self._owner.replace(self._preloader)
            elif not pid and not self._is_abandoned:
                self._owner.discard(self._preloader)
                self._child = self._preloader.environment.start("reporting", self._streams)
                pid = self._child.pid
            return pid or None
        except OSError:
            return None
        finally:
            for descriptor in self._streams:
                os.close(descriptor)

    def abandon(self) -> None:
        """Makes `started` return now."""
        self._is_abandoned = True
        with suppress(OSError):
            self._status.shutdown(socket.SHUT_RDWR)

    def wait(self) -> int:
        with self._status, self._lines:
            return self._child.wait() if self._child else int(self._lines.readline() or _KILLED)


class Preloading:
    """One preloader for each interpreter."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[FileUsed], None]] = []
        self._current: dict[str, _Preloader] = {}
        self._all: list[_Preloader] = []
        self._lock = threading.RLock()
        self._users = 0

    @property
    def is_used(self) -> bool:
        return self._users > 0

    def use(self) -> Callable[[], None]:
        """Libraries stay imported until each user has called what this returns."""
        with self._lock:
            self._users += 1
        return self._release

    def _release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._close()

    def start_worker(self, environment: Environment) -> "WarmProcess | Popen[str]":
        with self._lock:
            preloader = self._current.get(environment.python)
            if preloader and preloader.environment == environment:
                return WarmProcess(self, preloader)
        return environment.start("reporting" if self.is_used else "plain")

    def learn(self, environment: Environment, libraries: "Libraries") -> None:
        with self._lock, suppress(OSError):
            if old := self._current.get(environment.python):
                if (old.environment, old.libraries) == (environment, libraries):
                    return
                self.discard(old)
            if self.is_used and environment.folder == Path.cwd():
                self._current[environment.python] = preloader = _Preloader(environment, libraries)
                self._all = [*(each for each in self._all if each.process.returncode is None), preloader]

    def used(self, file: "FileUsed") -> None:
        for listener in list(self.listeners):
            listener(file)

    def discard(self, preloader: _Preloader) -> bool:
        """False if it was discarded already."""
        with self._lock:
            if is_current := self._current.get(preloader.environment.python) is preloader:
                del self._current[preloader.environment.python]
                preloader.retire()
            return is_current

    def replace(self, preloader: _Preloader) -> None:
        """Starts the next spare, now that this one is a worker."""
        with self._lock:
            preloader.is_worker = True
            if self.discard(preloader):
                self.learn(preloader.environment, preloader.libraries)

    def _close(self) -> None:
        for preloader in self._all:
            preloader.socket.close()
            if not preloader.is_worker and preloader.process.returncode is None:
                system.kill_group(preloader.process.pid)
                preloader.process.wait()
        self._current, self._all = {}, []


preloading = Preloading()
"""Shared by all actions of this process."""
