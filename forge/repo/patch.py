"""Edits as a patch for `git apply`."""

import difflib
import re
from collections.abc import Iterable, Sequence

from forge.repo import git
from forge.repo.repository import Repository
from forge.state import FileEdit


def make_patch(repository: Repository, edits: Iterable[FileEdit]) -> str:
    # git reads these paths from the top of the checkout, and silently skips what is outside the working folder.
    top = (None if repository.is_sample else git.work_tree_of(repository.root)) or repository.root
    return "".join(
        _file_diff((repository.root / path).relative_to(top).as_posix(), repository.original(path), text)
        for path, text in sorted(repository.edited(edits).items())
    )


def diff_of(repository: Repository, edits: Sequence[FileEdit], earlier: Sequence[FileEdit]) -> str:
    """What these edits change on top of the earlier ones."""
    return "".join(
        _file_diff(path, repository.current(path, earlier), text)
        for path, text in repository.edited([*earlier, *edits]).items()
    )


def _file_diff(path: str, before: str | None, after: str) -> str:
    if before == after:
        return ""
    header = f"diff --git a/{path} b/{path}\n" + ("new file mode 100644\n" if before is None else "")
    end_of_name = "\t" if " " in path else ""
    source = "/dev/null" if before is None else f"a/{path}{end_of_name}"
    lines = difflib.unified_diff(_lines(before or ""), _lines(after), source, f"b/{path}{end_of_name}")
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    """Only LF ends a line for git, while `str.splitlines` also splits at form feeds and more."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
