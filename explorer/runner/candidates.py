"""Which graphs may be the thread's, and in which interpreter each is tried. No name here comes from the database."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from explorer.errors import Refusal
from explorer.runner.project import MANIFEST, Project, find_python
from explorer.runner.settings import Settings

FORGE = "forge.graph:build_graph"
_IF_THERE = "?"
_OUR_FORGE = Path(__file__).resolve().parents[2] / "forge"


class Candidates(NamedTuple):
    python: str
    graphs: dict[str, str]
    """`module:attr` or `file.py:attr`, by the name that the user knows. With `?` after it, only if it is there."""
    barred: str | None
    """The folder of the bundled Forge, unless it wrote the thread."""


class GraphNeeded(Refusal):
    """No graph fits the thread, or several do. Ask the user, and try again with `Settings.graph`."""

    def __init__(self, fitting: Sequence[str], failures: Mapping[str, str]) -> None:
        self.fitting, self.failures = tuple(fitting), dict(failures)
        if fitting:
            message = f"Several graphs fit this thread: {', '.join(fitting)}. Choose one with --graph."
        else:
            reasons = [f"{name} does not fit: {reason.removesuffix('.')}." for name, reason in failures.items()]
            reasons = reasons or [f"An action needs your graph, and no {MANIFEST} here or above lists one."]
            message = " ".join((*reasons, "Name the thread's graph with --graph module:attr or --graph file.py:attr."))
        super().__init__(message)


def candidates_for(project: Project, settings: Settings, *, is_forges: bool) -> list[Candidates]:
    """Groups to try in turn, until one has a graph that fits."""
    python = find_python(settings.python, project.homes)
    graphs = {settings.graph: _spec(project, settings.graph)} if settings.graph else {**project.graphs}
    if not settings.graph and FORGE not in graphs.values():
        graphs[FORGE] = FORGE if is_forges else FORGE + _IF_THERE
    if not is_forges:
        return [Candidates(python, graphs, str(_OUR_FORGE))]
    local = Path("forge").resolve()
    if settings.python or ((local / "graph.py").exists() and local != _OUR_FORGE):
        return [Candidates(python, graphs, None)]
    ours = {name: spec for name, spec in graphs.items() if spec == FORGE}
    theirs = {name: spec for name, spec in graphs.items() if spec != FORGE}
    return [Candidates(*group, None) for group in ((python, theirs), (sys.executable, ours)) if group[1]]


def _spec(project: Project, given: str) -> str:
    if name := project.name_of(given):
        return project.graphs[name]
    if all(given.rpartition(":")):
        return given
    named = f", or one of {', '.join(project.graphs)}" if project.graphs else f", or a name from {MANIFEST}"
    raise GraphNeeded((), {given: f"it is not module:attr, file.py:attr{named}"})
