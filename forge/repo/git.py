"""What git knows about a folder."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from forge.errors import RefusedError


def work_tree_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def unignored_files(folder: Path, also_ignored: Iterable[str]) -> list[str]:
    """The tracked files, and the untracked ones that no pattern ignores."""
    excludes = [f"--exclude={pattern}" for pattern in also_ignored]
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *excludes]
    try:
        listing = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except FileNotFoundError as error:
        raise RefusedError(f"{folder} is a git checkout, but git is not installed.") from error
    except subprocess.CalledProcessError as error:
        raise RefusedError(f"git cannot list {folder}: {os.fsdecode(error.stderr).strip()}") from error
    return os.fsdecode(listing).split("\0")[:-1]
