"""The user's project around the current folder: its graphs, Store, environment variables and interpreter."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explorer import system
from explorer.errors import SetupProblem
from explorer.manifest import MANIFEST, manifest_for, read_manifest, variables
from explorer.worker import protocol


@dataclass
class Project:
    root: Path = field(default_factory=Path.cwd)
    """The manifest's folder, in which the application runs."""
    manifest: str | None = None
    graphs: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=lambda: [str(Path.cwd())])
    """Where modules are looked for first."""
    homes: list[Path] = field(default_factory=list)
    """Where a `.venv` may be, beside the current folder."""
    store: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def for_worker(self) -> protocol.Project:
        return protocol.Project(str(Path.cwd()), str(self.root), self.manifest, self.graphs, self.folders, self.store)

    def name_of(self, given: str) -> str | None:
        """The manifest's name for a graph that is given by name, or as `module:attr` or `file.py:attr`."""
        if given in self.graphs:
            return given
        source, _, attribute = given.rpartition(":")
        for name, spec in self.graphs.items():
            listed, _, listed_attribute = spec.rpartition(":")
            file = (self.root / listed).resolve()
            is_same = source == listed or Path(source).resolve() == file
            if attribute == listed_attribute and (is_same or file.match(source.replace(".", "/") + ".py")):
                return name
        return None


def read_project(graph: str | None = None, location: str | None = None) -> Project:
    """A manifest above the current folder is ignored if it does not list `graph`. `location` is the database's."""
    if (path := manifest_for(location)) is None:
        return Project()
    shown, root = Path(os.path.relpath(path)), path.parent
    manifest = read_manifest(shown)
    graphs = {name: spec if isinstance(spec, str) else spec.path for name, spec in manifest.graphs.items()}
    project = Project(root, path.name, graphs, homes=[root], store=manifest.store or {})
    if graph and ":" in graph and root != Path.cwd() and project.name_of(graph) is None:
        return Project()
    if manifest.source:
        project.homes.append((root / manifest.source.root).resolve())
    local = [*project.homes, *((root / name).resolve() for name in manifest.dependencies or ())]
    found = [str(found) for folder in local for found in (folder, folder / "src") if found.is_dir()]
    project.folders = list(dict.fromkeys(found))
    project.variables = variables(path)
    if manifest.env and isinstance(manifest.env, str) and not (root / manifest.env).exists():
        project.notes.append(f"{shown} names the env file {manifest.env}, which does not exist.")
    return project


def settings_files(location: str | None = None) -> list[Path]:
    """Those that decide how the application starts, whether or not they exist and can be read."""
    path = manifest_for(location) or Path.cwd() / MANIFEST
    try:
        env = read_manifest(path).env
    except SetupProblem:
        env = None
    return [path, path.parent / ".env", *([path.parent / env] if isinstance(env, str) else [])]


def find_python(given: str | None, homes: Sequence[Path] = ()) -> str:
    """The one given, else that of the active environment or the project's `.venv`, else ours."""
    if given:
        path = Path(given).expanduser()
        if found := shutil.which(system.interpreter_in(path) if path.is_dir() else os.path.expanduser(given)):  # noqa: PTH111
            return str(Path(found).absolute())  # not resolved: the link is what makes it a virtual environment's
        raise SetupProblem(f"There is no Python interpreter at {given}.")
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
    for folder in (os.environ.get("VIRTUAL_ENV"), ".venv", *(home / ".venv" for home in homes), conda):
        # `uv run` activates the explorer's own environment, which says nothing about the project.
        if (
            folder
            and Path(folder).resolve() != Path(sys.prefix).resolve()
            and system.interpreter_in(Path(folder)).exists()
        ):
            return str(system.interpreter_in(Path(folder)).absolute())
    return sys.executable
