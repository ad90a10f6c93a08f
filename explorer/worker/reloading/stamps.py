"""Whether a file has changed. The runner imports this too."""

import os


def stamp(path: str) -> str:
    """Differs after any save. It is empty for a file that does not exist."""
    try:
        found = os.stat(path)  # noqa: PTH116 - thousands of files are checked before each action
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns} {found.st_size} {found.st_ino}"
