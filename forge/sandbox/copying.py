"""Builds the temporary copy."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from forge.repo.repository import Repository
from forge.state import FileEdit


def copy_with_edits(repository: Repository, edits: Iterable[FileEdit], copy: Path) -> None:
    copy.mkdir(parents=True)
    edited = repository.edited(edits)
    for path in repository.files | edited.keys():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)

    links = {path for path in repository.files if (repository.root / path).is_symlink()}
    for path in repository.files - links:
        shutil.copyfile(repository.root / path, copy / path)
        (copy / path).chmod((repository.root / path).stat().st_mode | stat.S_IWUSR)
    for path, text in edited.items():
        (copy / path).write_bytes(text.encode())

    # Links come last, so that nothing above is written through one.
    for path in links:
        target = Path(os.path.realpath(repository.root / path))
        if target.is_relative_to(repository.root):
            target = copy / target.relative_to(repository.root)
        (copy / path).symlink_to(target)
