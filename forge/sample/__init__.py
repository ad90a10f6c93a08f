"""Tally, the bundled sample repository, and its open issues with the scripted model's answers."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from forge.state import FileEdit

# Threads store this name in place of a path, so they keep working wherever Forge is installed.
NAME = "sample:tally"
ROOT = Path(__file__).parent / "tally"


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    triage: dict[str, Any]
    plan: dict[str, Any]
    changes: dict[str, dict[str, Any]]
    repairs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()


@cache
def issues() -> dict[int, Issue]:
    files = sorted((Path(__file__).parent / "issues").glob("*.toml"))
    return {int(file.stem): Issue(**tomllib.loads(file.read_text(encoding="utf-8"))) for file in files}


def is_scripted(edit: FileEdit) -> bool:
    """Whether this edit is one of the scripted model's, whose code ships with Forge."""
    known = [{"path": path, **change} for issue in issues().values() for path, change in issue.changes.items()]
    known += [fix for issue in issues().values() for repair in issue.repairs for fix in repair["edits"]]
    steps = [step for fix in known if fix["path"] == edit.path for step in fix["replacements"]]
    return all(replacement.model_dump() in steps for replacement in edit.replacements)
