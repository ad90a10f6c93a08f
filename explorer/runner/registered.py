"""The graphs and demos that installed packages register by entry point. Nothing is imported to list them."""

import functools
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

GRAPHS = "forge_explorer.graphs"
DEMOS = "forge_explorer.demos"


class RegisteredGraph(NamedTuple):
    agent: str
    """The entry point's name. The graph's threads have it as `agent` in their metadata."""
    spec: str
    """`module:attr`"""
    folder: Path | None
    """Where its top package is installed."""

    @property
    def is_shadowed(self) -> bool:
        """Whether the current folder has the user's own module of that name."""
        parts = self.spec.partition(":")[0].split(".")
        return Path(*parts).with_suffix(".py").exists() and Path(parts[0]).resolve() != self.folder


@functools.cache
def registered_graphs() -> list[RegisteredGraph]:
    from importlib.metadata import entry_points  # slow to import, and browsing does not need it

    found = []
    for entry in entry_points(group=GRAPHS):
        # An editable install is at the end of `sys.path`, and the user's own folder may be at its start.
        places = [*([str(entry.dist.locate_file(""))] if entry.dist else []), *reversed(sys.path)]
        package = PathFinder.find_spec(entry.module.partition(".")[0], places)
        folders = [Path(folder).resolve() for folder in (package and package.submodule_search_locations) or ()]
        found.append(RegisteredGraph(entry.name, f"{entry.module}:{entry.attr}", next(iter(folders), None)))
    return found


def demo_module() -> str | None:
    """The module that writes a demo when it is run as `python -m MODULE PATH`."""
    from importlib.metadata import entry_points

    return min((entry.module for entry in entry_points(group=DEMOS)), default=None)
