"""The user's project around the current folder: its graphs, Store, environment variables and interpreter."""

import io
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from dotenv.main import resolve_variables
from dotenv.parser import parse_stream

from explorer import system
from explorer.errors import SetupProblem
from explorer.worker import protocol
from explorer.worker.dev_folder.files import FOLDER

MANIFEST = "langgraph.json"
_AEGRA = "aegra.json"


class _Entry(msgspec.Struct):
    path: str


class _Source(msgspec.Struct):
    root: str = "."


class _Manifest(msgspec.Struct):
    graphs: dict[str, str | _Entry] = {}
    dependencies: list[str] | None = None
    env: str | dict[str, str | int | float | bool] | None = None
    source: _Source | None = None
    store: dict[str, Any] | None = None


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
    if (path := _dev_servers_manifest(location) or _nearest_manifest()) is None:
        return Project()
    shown, root = Path(os.path.relpath(path)), path.parent
    try:
        manifest = msgspec.json.decode(_read(shown), type=_Manifest)
    except msgspec.DecodeError as error:
        raise SetupProblem(f"{shown} cannot be read: {error}.") from None
    graphs = {name: spec if isinstance(spec, str) else spec.path for name, spec in manifest.graphs.items()}
    project = Project(root, path.name, graphs, homes=[root], store=manifest.store or {})
    if graph and ":" in graph and root != Path.cwd() and project.name_of(graph) is None:
        return Project()
    if manifest.source:
        project.homes.append((root / manifest.source.root).resolve())
    local = [*project.homes, *((root / name).resolve() for name in manifest.dependencies or ())]
    found = [str(found) for folder in local for found in (folder, folder / "src") if found.is_dir()]
    project.folders = list(dict.fromkeys(found))
    if isinstance(manifest.env, dict):
        project.variables = {name: str(value) for name, value in manifest.env.items()}
    elif manifest.env and (root / manifest.env).exists():
        project.variables = _read_variables(shown.parent / manifest.env)
    elif manifest.env:
        project.notes.append(f"{shown} names the env file {manifest.env}, which does not exist.")
    return project


def settings_files() -> list[Path]:
    """Those that decide how the application starts, whether or not they exist and can be read."""
    path = _nearest_manifest() or Path.cwd() / MANIFEST
    try:
        env = msgspec.json.decode(_read(path), type=_Manifest).env
    except (SetupProblem, msgspec.DecodeError):
        env = None
    return [path, path.parent / ".env", *([path.parent / env] if isinstance(env, str) else [])]


def _dev_servers_manifest(location: str | None) -> Path | None:
    """Whoever opens a project's dev folder means that project, wherever they stand."""
    folder = Path(location or "")
    path = folder.parent / MANIFEST
    return path if folder.name == FOLDER and path.exists() and path.stat().st_uid == folder.stat().st_uid else None


def _nearest_manifest() -> Path | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        for path in (folder / MANIFEST, folder / _AEGRA):
            # A manifest names code to run, and anyone can leave one in a folder such as /tmp.
            if path.exists() and (folder == here or path.stat().st_uid == here.stat().st_uid):
                return path
        if (folder / ".git").exists():
            break
    return None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupProblem(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupProblem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_variables(path: Path) -> dict[str, str]:
    entries = list(parse_stream(io.StringIO(_read(path))))
    for entry in entries:
        # Skipping the line, as dotenv does, would run the graph without a setting. It may hold a key, so is not shown.
        if entry.error or "\0" in entry.original.string:
            line = entry.original.line + entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise SetupProblem(f"Line {line} of {path} is not NAME=value in UTF-8.")
    named = ((entry.key, entry.value) for entry in entries if entry.key)
    return {name: value for name, value in resolve_variables(named, override=False).items() if value is not None}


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
