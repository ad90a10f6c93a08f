"""`python -m tests.support.windows MODULE:FUNCTION ARGUMENT…` calls the function on a simulated Windows.

Other packages are imported first, since they would pick Windows code that cannot run here. Paths stay POSIX paths.
"""

import importlib
import os
import pkgutil
import signal
import sys

PRELOADED = "asyncio click ctypes filelock psutil subprocess textual.app textual.drivers.linux_driver uuid zoneinfo"
MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
MISSING_NAMES = {
    os: "fork killpg setsid getpgid getpgrp getuid geteuid getgid chown nice pread statvfs sysconf uname mkfifo "
    "sched_getaffinity O_NONBLOCK O_NOFOLLOW O_CLOEXEC O_DIRECTORY",
    signal: "SIGHUP SIGKILL SIGPIPE SIGALRM SIGCHLD SIGUSR1 SIGWINCH SIGTSTP SIGCONT alarm setitimer pthread_sigmask",
}

if __name__ == "__main__":
    target = sys.argv.pop(1)
    for name in [*PRELOADED.split(), *(["langgraph.graph"] if target.startswith("forge") else [])]:
        importlib.import_module(name)
    sys.modules.update(dict.fromkeys(MISSING_MODULES))
    for module, names in MISSING_NAMES.items():
        for name in names.split():
            vars(module).pop(name, None)
    sys.platform = "win32"
    pkgutil.resolve_name(target)()
