"""Imports a module by its name or its file."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from ..errors import Refused
from ..scripts.names import server_name


def import_source(source: str) -> ModuleType:
    return _import_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)


def folder_of(module: str) -> Path | None:
    """Where the module's top package is, if it has one, without importing it."""
    package = importlib.util.find_spec(module.partition(".")[0])
    folders = package.submodule_search_locations if package else None
    return Path(next(iter(folders))).resolve() if folders else None


def _import_file(path: Path) -> ModuleType:
    """Imports a file under the name that the application uses for it, since stored objects name their module."""
    path = path.resolve()
    if not path.is_file():
        raise Refused(f"there is no file {path}")
    top = path.parent
    while (top / "__init__.py").exists():
        top = top.parent
    roots = [root for entry in sys.path if (root := Path(entry).resolve()) in (top, *top.parents)]
    named = [path.relative_to(root).with_suffix("").parts for root in roots]
    # A `src` folder is never part of a module's name, unless it is a package.
    usable = [
        parts for parts in named if all(map(str.isidentifier, parts)) and (parts[0] != "src" or top.name != "src")
    ]
    parts = min(usable, key=len, default=path.relative_to(top).with_suffix("").parts)
    if str(top) not in sys.path:
        sys.path.insert(1, str(top))  # as when the file is run as a script
    name = ".".join(parts).removesuffix(".__init__")
    return importlib.import_module(name) if _leads_to(name, path) else _import_as_a_server_does(path)


def _leads_to(name: str, path: Path) -> bool:
    """False if the name is taken, as by the standard library or by another folder's `graph.py`."""
    try:
        found = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return False
    return bool(found and found.origin and Path(found.origin).resolve() == path)


def _import_as_a_server_does(path: Path) -> ModuleType:
    name = server_name(f"./{os.path.relpath(path)}")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
