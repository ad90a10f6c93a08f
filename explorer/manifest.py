"""The `langgraph.json` around the current folder, and its environment variables."""

import io
import os
from pathlib import Path
from typing import Any

import msgspec
from dotenv.main import resolve_variables
from dotenv.parser import parse_stream

from explorer.errors import SetupProblem
from explorer.worker.dev_folder.files import FOLDER

MANIFEST = "langgraph.json"
_AEGRA = "aegra.json"


class _Entry(msgspec.Struct):
    path: str


class _Source(msgspec.Struct):
    root: str = "."


class Manifest(msgspec.Struct):
    graphs: dict[str, str | _Entry] = {}
    dependencies: list[str] | None = None
    env: str | dict[str, str | int | float | bool] | None = None
    source: _Source | None = None
    store: dict[str, Any] | None = None


def read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.json.decode(read_text(path), type=Manifest)
    except msgspec.DecodeError as error:
        raise SetupProblem(f"{path} cannot be read: {error}.") from None


def variables(path: Path | None) -> dict[str, str]:
    if path is None:
        return {}
    shown = Path(os.path.relpath(path))
    env = read_manifest(shown).env
    if isinstance(env, dict):
        return {name: str(value) for name, value in env.items()}
    return read_variables(shown.parent / env) if env and (path.parent / env).exists() else {}


def nearest_manifest() -> Path | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        for path in (folder / MANIFEST, folder / _AEGRA):
            # A manifest names code to run, and anyone can leave one in a folder such as /tmp.
            if path.exists() and (folder == here or path.stat().st_uid == here.stat().st_uid):
                return path
        if (folder / ".git").exists():
            break
    return None


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupProblem(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupProblem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_variables(path: Path) -> dict[str, str]:
    entries = list(parse_stream(io.StringIO(read_text(path))))
    for entry in entries:
        # Skipping the line, as dotenv does, would run the graph without a setting. It may hold a key, so is not shown.
        if entry.error or "\0" in entry.original.string:
            line = entry.original.line + entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise SetupProblem(f"Line {line} of {path} is not NAME=value in UTF-8.")
    named = ((entry.key, entry.value) for entry in entries if entry.key)
    return {name: value for name, value in resolve_variables(named, override=False).items() if value is not None}


def manifest_for(location: str | None) -> Path | None:
    return _dev_servers_manifest(location) or nearest_manifest()


def _dev_servers_manifest(location: str | None) -> Path | None:
    """Whoever opens a project's dev folder means that project, wherever they stand."""
    folder = Path(location or "")
    path = folder.parent / MANIFEST
    return path if folder.name == FOLDER and path.exists() and path.stat().st_uid == folder.stat().st_uid else None
