"""Which graphs may be the thread's, and in which interpreter each is tried.

The names come from the user, the project or an installed package. A name in the database is never imported.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from explorer.errors import Advice, Remedy, SetupProblem
from explorer.manifest import MANIFEST
from explorer.runner.project import Project, find_python
from explorer.runner.registered import registered_graphs
from explorer.runner.settings import Settings

_IF_THERE = "?"


class Candidates(NamedTuple):
    python: str
    graphs: dict[str, str]
    """`module:attr` or `file.py:attr`, by the name that the user knows. With `?` after it, only if it is there."""
    excluded: dict[str, str]
    """The agents that are registered but did not write the thread, by their package's folder. None is loaded."""


class GraphNeeded(SetupProblem):
    """No graph fits the thread, or several do. Ask the user, and try again with `Settings.graph`."""

    def __init__(
        self,
        fitting: Sequence[str],
        failures: Mapping[str, str],
        *,
        was_named: bool = False,
        hints: Sequence[Advice] = (),
    ) -> None:
        """`hints` are the renames with which a graph would fit."""
        self.fitting, self.failures = tuple(fitting), dict(failures)
        if fitting:
            super().__init__(f"Several graphs fit this thread: {', '.join(fitting)}.", Remedy.CHOOSE_GRAPH)
        else:
            reasons = [f"{name} does not fit: {reason.removesuffix('.')}." for name, reason in failures.items()]
            reasons = reasons or [f"An action needs your graph, and no {MANIFEST} here or above lists one."]
            super().__init__(" ".join(reasons), Remedy.OTHER_GRAPH if was_named else Remedy.NAME_GRAPH)
            self.advice += tuple(hint._replace(text=f"If it is the right one: {hint.text}") for hint in hints)


def candidates_for(project: Project, settings: Settings, *, agent: object) -> list[Candidates]:
    """Groups to try in turn, until one has a graph that fits. `agent` is from the thread's metadata."""
    python = find_python(settings.python, project.homes)
    registered = registered_graphs()
    author = next((each for each in registered if each.agent == agent), None)
    allowed = (None, author and author.folder)
    excluded = {str(each.folder): each.agent for each in registered if each.folder not in allowed}
    graphs = {settings.graph: _spec(project, settings.graph)} if settings.graph else {**project.graphs}
    for each in registered:
        if not settings.graph and each.spec not in graphs.values():
            # Where it did not write the thread, the user may still have a package of the same name.
            graphs[each.spec] = each.spec if each is author else each.spec + _IF_THERE
    if author is None or settings.python or author.is_shadowed:
        return [Candidates(python, graphs, excluded)]
    # A registered graph is installed beside the explorer, and perhaps not in the project's environment.
    ours = {name: spec for name, spec in graphs.items() if spec == author.spec}
    theirs = {name: spec for name, spec in graphs.items() if spec != author.spec}
    return [Candidates(*group, excluded) for group in ((python, theirs), (sys.executable, ours)) if group[1]]


def _spec(project: Project, given: str) -> str:
    if name := project.name_of(given):
        return project.graphs[name]
    if all(given.rpartition(":")):
        return given
    named = f", or one of {', '.join(project.graphs)}" if project.graphs else f", or a name from {MANIFEST}"
    raise GraphNeeded((), {given: f"it is not module:attr, file.py:attr{named}"})
