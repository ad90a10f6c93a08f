"""Gives the graph's module the name that the application uses for it, because stored objects name their module."""

import os
import re
import sys
from pathlib import Path
from types import ModuleType

from ..protocol import Project

MAIN = "__main__"


def server_name(path: str) -> str:
    """What `langgraph dev` calls the module in a file, by the path as the manifest spells it."""
    return path.replace("/", "__").replace(".py", "").replace(" ", "_").lstrip(".")


def _aegra_name(graph_id: str) -> str:
    return "aegra_graphs." + re.sub(r"[./-]", "_", graph_id)


class ModuleNames:
    def __init__(self, module: ModuleType, spec: str, project: Project, *, is_served: bool, is_script: bool) -> None:
        """Until the thread shows a name, new objects are stored under the likeliest one."""
        self._module = module
        source = spec.rpartition(":")[0]
        ids = [name for name, listed in project.graphs.items() if listed == spec]
        path = os.path.relpath(Path(module.__file__ or "").resolve(), project.root)
        served = [_aegra_name(name) for name in ids]
        spelled = [server_name(spelling) for spelling in (source, f"./{path}", path) if "/" in spelling]
        self.all = [module.__name__, MAIN, *spelled, *served]
        likeliest = MAIN if is_script and not ids else module.__name__
        if ids and is_served and source.endswith(".py"):
            likeliest = served[0] if project.manifest == "aegra.json" else server_name(source)
        self._adopt(likeliest)

    def notice(self, stored: str) -> None:
        if stored in self.all:
            self._adopt(stored)

    def restore(self) -> None:
        """Trying another graph of the same module may have renamed it."""
        self._adopt(self._name)

    def _adopt(self, name: str) -> None:
        """The module's classes then load, and are stored again, under that name."""
        self._name = name
        sys.modules[name] = self._module
        for found in vars(self._module).values():
            if issubclass(type(found), type) and found.__module__ != name and found.__module__ in self.all:
                found.__module__ = name
