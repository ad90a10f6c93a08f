"""Every call that only POSIX systems have. Browsing needs none of them, and an action is refused where they lack."""

import functools
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING

from explorer.errors import Unsupported

if TYPE_CHECKING:
    import socket
    import subprocess

ENDING_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
"""The signals that ask a process to end, other than Ctrl-C."""

VFS_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
"""SQLite's name for file access that takes no locks."""

_PIPE_BYTES = 2**20  # a child can work ahead while its parent is busy

# `struct flock`, with the position of its type and of its pid.
_FLOCK, _TYPE, _PID = ("hhqqi", 0, 4) if sys.platform == "linux" else ("qqihh", 3, 2)


def is_posix() -> bool:
    return hasattr(os, "killpg") and hasattr(signal, "SIGKILL")


def require_posix(what: str) -> None:
    """Raises `Unsupported` on Windows. `what` begins the sentence, as in "A fork"."""
    if not is_posix():
        system = "Windows" if sys.platform == "win32" else sys.platform
        raise Unsupported(f"{what} is not supported on {system}: it needs Linux, macOS or WSL. Browsing works here.")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """Whether `os.fork` is safe now. A child inherits the locks of other threads, with nobody to release them."""
    if sys.platform != "linux" or not hasattr(os, "fork"):
        return False
    try:
        return len(list(Path("/proc/self/task").iterdir())) == 1  # also counts threads that C libraries started
    except OSError:
        return False


@contextmanager
def forked(work: Callable[[IO[bytes]], object]) -> Iterator[IO[bytes]]:
    """Runs `work` in a fork, and yields what it writes. The child is killed at the end. Ask `can_fork` first."""
    import fcntl

    reading, writing = os.pipe()
    with suppress(OSError):  # a user's pipes may have taken all that they are allowed
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if (pid := os.fork()) == 0:
        try:
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                work(pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as output:
            yield output
    finally:
        with suppress(ProcessLookupError, ChildProcessError):  # a program that ignores SIGCHLD has no child to wait for
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def leave_no_core() -> None:
    """If a signal kills this process, its memory is not written to a file."""
    with suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a Windows share moves into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def interpreter_in(environment: Path) -> Path:
    """The Python of a virtual environment."""
    return environment / "Scripts" / "python.exe" if sys.platform == "win32" else environment / "bin" / "python"


def start_group(
    command: Sequence[str | Path], variables: Mapping[str, str], streams: Sequence[int] | None = None
) -> "subprocess.Popen[str]":
    """Starts a process in its own session, which the terminal's Ctrl-C does not reach and `kill_group` ends.

    Its three standard streams are pipes, unless `streams` has their descriptors.
    """
    require_posix("Running a graph")
    import subprocess  # every command imports this module, and only actions need that one

    stdin, stdout, stderr = streams or [subprocess.PIPE] * 3
    return subprocess.Popen(
        command,
        env=variables,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )


def send_descriptors(channel: "socket.socket", descriptors: Sequence[int]) -> None:
    """Gives open files to the process at the other end."""
    import socket

    socket.send_fds(channel, [b"."], descriptors)


@contextmanager
def lent_terminal() -> Iterator[str]:
    """Yields the terminal's device for another process to use, and undoes whatever that process did to its modes."""
    descriptor = terminal_descriptor()
    import termios

    before, lent = termios.tcgetattr(descriptor), termios.tcgetattr(descriptor)
    # Ctrl-Z would stop only this process, and the other would go on reading what is typed into the shell.
    lent[6][termios.VSUSP] = os.fpathconf(descriptor, "PC_VDISABLE")
    termios.tcsetattr(descriptor, termios.TCSANOW, lent)
    try:
        yield os.ttyname(descriptor)
    finally:
        with suppress(termios.error):  # its window was closed
            termios.tcsetattr(descriptor, termios.TCSANOW, before)


def terminal_descriptor() -> int:
    require_posix("pdb")
    if (found := next(filter(os.isatty, (0, 2)), None)) is None:
        raise Unsupported("pdb needs a terminal, and neither standard input nor standard error is one.")
    return found


def kill_group(pid: int) -> None:
    """Kills whatever is left of a group that `start_group` started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def lock_holder(path: str) -> int | None:
    """The pid of another process that has a lock on the file, as SQLite takes them."""
    require_posix("Finding a file's other writers")
    import fcntl

    asked = [0] * 5
    asked[_TYPE] = fcntl.F_WRLCK
    descriptor = _kept_open(path, Path(path).stat().st_ino)
    lock = struct.unpack(_FLOCK, fcntl.fcntl(descriptor, fcntl.F_GETLK, struct.pack(_FLOCK, *asked)))
    return None if lock[_TYPE] == fcntl.F_UNLCK else int(lock[_PID])


@functools.cache
def _kept_open(path: str, inode: int) -> int:
    """Closing any descriptor of a file would release the locks that SQLite holds on it for this process."""
    return os.open(path, os.O_RDONLY)
