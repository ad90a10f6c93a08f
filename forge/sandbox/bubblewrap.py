"""Confines tests on Linux. They get a file system of their own, which has only what is put into it."""

import os
from collections.abc import Iterator
from pathlib import Path

from forge.sandbox.access import Access, real

PROGRAM = "bwrap"
MISSING = "bubblewrap is not installed"

# Not all of /, since a read-only mount still lets a program connect to a socket, such as Docker's in /run.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"),
    "/etc/resolv.conf",  # Often a link into /run.
)


def arguments(access: Access) -> list[str]:
    wanted = [path for path in (*map(Path, SYSTEM), *access.readable) if os.access(path, os.F_OK)]
    shown = set(map(real, wanted))
    hidden = access.homes - shown
    private = Path("/tmp")

    def is_there_already(path: Path) -> bool:
        return next((parent in shown for parent in path.parents if parent in shown or parent in hidden), False)

    mounts = [(folder, ["--tmpfs"]) for folder in (private, *hidden)]
    mounts += [(path, ["--ro-bind", str(path)]) for path in shown if not is_there_already(path)]
    links = {link for path in wanted for link in _links_on_the_way(path) if not is_there_already(link)}
    mounts += [(link, ["--symlink", str(link.readlink())]) for link in links]

    # Root would otherwise keep the capability to mount things anew.
    words = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", *(["--share-net"] if access.network else [])]
    for path, how in sorted(mounts, key=lambda mount: mount[0]):  # A folder comes before what is in it.
        words += [*how, str(path)]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", str(access.scratch), str(access.scratch)]
    for folder in (*(hidden - {private}), "/"):
        words += ["--remount-ro", str(folder)]
    return [*words, "--"]


def _links_on_the_way(path: Path) -> Iterator[Path]:
    """A virtual environment's Python is often several links away from its file."""
    for step in (path, *path.parents):
        if step.is_symlink():
            link = real(step.parent) / step.name
            yield link
            yield from _links_on_the_way(link.parent / link.readlink())
