"""Which files belong to a project."""

import os
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from forge.repo import git

# Large, generated or secret. They count only where git tracks them.
IGNORED = (
    ".git",
    ".hg/",
    ".venv",
    "venv/",
    ".tox/",
    ".nox/",
    "node_modules/",
    "__pycache__/",
    ".*_cache/",
    ".env",
    ".env.*",
    "forge_checkpoints.db*",
)


def project_files(root: Path) -> list[str]:
    # git lists nothing in a folder that an enclosing checkout ignores.
    entries = git.unignored_files(root, IGNORED) if git.work_tree_of(root) else []
    files: set[str] = set()
    for entry in entries:
        path = root / entry
        if _is_file_or_link(path):
            files.add(entry)
        elif (path / ".git").exists():  # A submodule.
            files.update(Path(entry, inner).as_posix() for inner in project_files(path))
    return sorted(files) or plain_folder_files(root)


def plain_folder_files(root: Path) -> list[str]:
    gitignore = root / ".gitignore"
    patterns = os.fsdecode(gitignore.read_bytes()).splitlines() if gitignore.is_file() else []
    ignored = GitIgnoreSpec.from_lines([*patterns, *IGNORED])

    def walk(folder: Path) -> Iterator[str]:
        for path in folder.iterdir():
            name = path.relative_to(root).as_posix()
            if _is_file_or_link(path):
                if not ignored.match_file(name):
                    yield name
            elif path.is_dir() and not ignored.match_file(f"{name}/"):
                yield from walk(path)

    return sorted(walk(root))


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
