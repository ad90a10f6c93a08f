"""A repository as the model may see it."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from forge import sample
from forge.errors import EditError, RefusedError
from forge.repo.listing import plain_folder_files, project_files
from forge.repo.replacing import replace
from forge.state import FileEdit

MAX_FILE_BYTES = 100_000


class Repository:
    def __init__(self, repo_path: str | Path) -> None:
        self.is_sample = str(repo_path) == sample.NAME
        self.root = (sample.ROOT if self.is_sample else Path(repo_path).expanduser()).resolve()
        if not self.root.is_dir():
            raise RefusedError(f"The repository {repo_path} is not a folder.")

    @property
    def name(self) -> str:
        """What finds this repository again, from any working folder."""
        return sample.NAME if self.is_sample else str(self.root)

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(plain_folder_files(self.root) if self.is_sample else project_files(self.root))

    def checked_path(self, path: str) -> str:
        """The one spelling of a path from the model, with `..` and links resolved. It stays in the repository."""
        if not path.isprintable() or re.search(r'["\\]', path) or len(path.encode()) > 255:
            raise EditError(f"{path!r} is not a usable file name.")
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root):
            raise EditError(f"{path} is outside the repository.")
        relative = target.relative_to(self.root).as_posix()
        if ".git" in relative.lower().split("/"):
            raise EditError(f"{path} belongs to git.")
        if target.is_dir() or any(parent.is_file() for parent in target.parents):
            raise EditError(f"{path!r} cannot be a file: it is a folder, or lies below a file.")
        if os.path.lexists(target) and relative not in self.files:
            raise EditError(f"{path} is an ignored file.")
        return relative

    def original(self, path: str) -> str | None:
        """The text on disk, with its own line endings. None for a file that does not exist yet."""
        target = self.root / self.checked_path(path)
        if not target.exists():
            return None
        if not target.is_file() or target.stat().st_size > MAX_FILE_BYTES:
            raise EditError(f"{path} is too large to edit: the limit is {MAX_FILE_BYTES:,} bytes.")
        try:
            text = target.read_bytes().decode()
        except (UnicodeDecodeError, PermissionError) as error:
            raise EditError(f"{path} cannot be read as UTF-8 text.") from error
        if "\0" in text:
            raise EditError(f"{path} is a binary file.")
        return text

    def edited(self, edits: Iterable[FileEdit]) -> dict[str, str]:
        """The text of each file that the edits touch, after all of them in order."""
        texts: dict[str, str] = {}
        for edit in edits:
            path = self.checked_path(edit.path)
            for replacement in edit.replacements:
                before = texts[path] if path in texts else self.original(path) or ""
                texts[path] = replace(before, replacement, path)
        return texts

    def current(self, path: str, edits: Iterable[FileEdit]) -> str | None:
        return self.edited(edits).get(self.checked_path(path), self.original(path))
