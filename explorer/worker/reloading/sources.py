"""Tells the user's files from libraries, and sees to it that each module is loaded as it is now."""

import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from .. import compat

LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
WORKER_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARIES = (*(f"{folder}{os.sep}" for folder in LIBRARY_FOLDERS), WORKER_FOLDER, "<frozen ")
_SAME_TIME = 2  # seconds within which the time in a .pyc file may not tell two saves apart

_applications: tuple[str, ...] = ()
on_load: list[Callable[[str], None]] = []
"""Each is called with a module's file, before it is read."""


def is_library(file: str) -> bool:
    """An editable install is not: its files are outside the environment."""
    return file.startswith(_LIBRARIES) and not file.startswith(_applications)


def mark_application(source: str) -> None:
    """The package that holds the graph is the user's, even where it is installed like a library."""
    global _applications
    for folder in map(Path, LIBRARY_FOLDERS[1:]):
        file = Path(source).absolute() if source.endswith(".py") else folder.joinpath(*source.split("."))
        if file.is_relative_to(folder) and file != folder:
            top = folder / file.relative_to(folder).parts[0].removesuffix(".py")
            _applications = tuple({*_applications, f"{top}{os.sep}", f"{top}.py"})


def is_users(module: str) -> bool:
    found = getattr(sys.modules.get(module), "__spec__", None)
    if found is None:
        return False
    places = (
        [found.origin] if found.has_location else [f"{each}{os.sep}" for each in found.submodule_search_locations or ()]
    )
    return not all(map(is_library, places))


def distrust_bytecode() -> None:
    """Python keeps a .pyc file while the source has the same size and the same time in whole seconds."""

    def checked(get_code: compat.Function) -> compat.Function:
        def get_current_code(loader: SourceFileLoader, name: str) -> Any:
            for listener in on_load:
                listener(loader.path)
            if _may_be_outdated(loader.path):
                return loader.source_to_code(loader.get_data(loader.path), loader.path)
            return get_code(loader, name)

        return get_current_code

    compat.wrap(SourceFileLoader, "get_code", checked)


def _may_be_outdated(file: str) -> bool:
    try:
        source, compiled = os.stat(file), os.stat(importlib.util.cache_from_source(file)).st_mtime  # noqa: PTH116
    except OSError:
        return False
    if is_library(file):  # an installer compiles in the same second, but afterwards
        return 0 < source.st_mtime - compiled < _SAME_TIME
    return source.st_ctime > compiled - _SAME_TIME
