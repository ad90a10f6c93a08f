"""The user's project in the current folder: its graphs, its environment variables and its interpreter."""

import io
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from dotenv.main import resolve_variables
from dotenv.parser import parse_stream

from explorer.errors import Refusal

MANIFEST = "langgraph.json"


class _Entry(msgspec.Struct):
    path: str


class _Manifest(msgspec.Struct):
    graphs: dict[str, str | _Entry] = {}
    dependencies: list[str] = []
    env: str | dict[str, str | int | float | bool] | None = None


@dataclass
class Project:
    graphs: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=lambda: [str(Path.cwd())])
    """Where modules are looked for first."""
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def for_worker(self) -> dict[str, object]:
        return {"folders": self.folders}


def read_project() -> Project:
    project = Project()
    if not Path(MANIFEST).exists():
        return project
    try:
        manifest = msgspec.json.decode(_read(Path(MANIFEST)), type=_Manifest)
    except msgspec.DecodeError as error:
        raise Refusal(f"{MANIFEST} cannot be read: {error}.") from None
    project.graphs = {name: spec if isinstance(spec, str) else spec.path for name, spec in manifest.graphs.items()}
    local = [Path(name).resolve() for name in manifest.dependencies if name.startswith(".")]
    project.folders += [str(found) for folder in local for found in (folder, folder / "src") if found.is_dir()]
    if isinstance(manifest.env, dict):
        project.variables = {name: str(value) for name, value in manifest.env.items()}
    elif manifest.env and Path(manifest.env).exists():
        project.variables = _read_variables(Path(manifest.env))
    elif manifest.env:
        project.notes.append(f"{MANIFEST} names the env file {manifest.env}, which does not exist.")
    return project


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_variables(path: Path) -> dict[str, str]:
    entries = list(parse_stream(io.StringIO(_read(path))))
    for entry in entries:
        # Skipping the line, as dotenv does, would run the graph without a setting. It may hold a key, so is not shown.
        if entry.error or "\0" in entry.original.string:
            line = entry.original.line + entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise Refusal(f"Line {line} of {path} is not NAME=value in UTF-8.")
    named = ((entry.key, entry.value) for entry in entries if entry.key)
    return {name: value for name, value in resolve_variables(named, override=False).items() if value is not None}


def find_python(given: str | None) -> str:
    """The one given, else that of the active environment or the project's `.venv`, else ours."""
    if given:
        path = Path(given).expanduser()
        if found := shutil.which(_interpreter_in(path) if path.is_dir() else os.path.expanduser(given)):  # noqa: PTH111
            return str(Path(found).absolute())  # not resolved: the link is what makes it a virtual environment's
        raise Refusal(f"There is no Python interpreter at {given}.")
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
    for folder in (os.environ.get("VIRTUAL_ENV"), ".venv", conda):
        # `uv run` activates the explorer's own environment, which says nothing about the project.
        if folder and Path(folder).resolve() != Path(sys.prefix).resolve() and _interpreter_in(Path(folder)).exists():
            return str(_interpreter_in(Path(folder)).absolute())
    return sys.executable


def _interpreter_in(environment: Path) -> Path:
    return environment / "bin" / "python"
