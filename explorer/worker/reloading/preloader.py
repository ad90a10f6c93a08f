"""A process that imports an application's libraries and none of its own code, and then provides workers."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from .. import compat
from ..protocol import Libraries
from ..wire import PreloaderWire
from .certificates import Certificates
from .files import FileUse
from .sources import LIBRARY_FOLDERS
from .stamps import stamp

_NEEDED_LATER = ("..saving.sqlite", "..trying.attempts", "langchain_core.tracers.context")
"""What a worker would import on its way to the first node."""


def provide_workers(files: FileUse, certificates: Certificates) -> Libraries:
    """Returns only in a worker: a fork of this process where that is safe, and else this process itself."""
    wire = PreloaderWire()
    libraries = wire.libraries()
    stamps = {path: stamp(path) for path in _deciding_files(Path(libraries.root))}

    def remember(path: str, is_written: bool) -> None:
        if is_written:
            stamps.pop(path, None)
        elif path not in stamps:
            stamps[path] = stamp(path)

    files.listener = remember
    _import(libraries)
    certificates.prepare([*libraries.certificates], lambda path: remember(path, False))
    for module in list(sys.modules.values()):  # extension modules are not opened by Python
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str):
            remember(file, False)
    gc.freeze()  # else each fork's collections would copy all of the memory
    wire.serve(is_current=lambda: all(stamp(path) == then for path, then in stamps.items()))
    if random := sys.modules.get("numpy.random"):  # unlike Python's own, it would repeat itself in each fork
        random.seed()
    return libraries


def _deciding_files(root: Path) -> list[str]:
    """An installer changes the folders. Some libraries look for a `.env` as they are imported."""
    links = [file for folder in LIBRARY_FOLDERS for file in Path(folder).glob("*.pth")]
    settings = [folder / ".env" for folder in (root, *root.parents)]
    return [*LIBRARY_FOLDERS, sys.executable, *map(str, links + settings)]


def _import(libraries: Libraries) -> None:
    """Each library sees the variables, the folder and the patches that it would see in a new worker."""
    compat.check_release()
    importlib.import_module("..service", __package__).patch_libraries()
    from ..scripts.stopping import stopping_scripts

    start, earlier, given = Path.cwd(), dict[str, str | None](), {}
    os.chdir(libraries.root)
    with stopping_scripts(set()):
        for step in libraries.steps:
            if step.is_variable:
                earlier[step.name] = earlier.get(step.name, os.environ.get(step.name))
                given[step.name] = step.value
                _set(step.name, step.value)
            else:
                with suppress(Exception):  # the worker imports it itself, and reports what goes wrong
                    importlib.import_module(step.name)
        for name in _NEEDED_LATER:
            with suppress(ImportError):
                importlib.import_module(name, __package__)
    if any(os.environ.get(name) != value for name, value in given.items()):
        os._exit(0)  # a library overrides the application's value, which it could not do again in a worker
    for name, value in earlier.items():
        _set(name, value)
    os.chdir(start)


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
