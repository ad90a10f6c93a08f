"""Tally, the bundled sample repository, and its open issues with the scripted model's answers."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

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
