"""Learns which libraries the application imports as it loads, and checks that preloaded ones still suit it.

A library may read environment variables as it is imported, and the application may set some first, as with
`load_dotenv()`. So the order of both is recorded. A worker whose libraries were imported ahead of time starts anew as
soon as the application departs from that order.
"""

import builtins
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from .. import compat
from ..protocol import Libraries, LoadStep
from ..scripts.user_code import user_code
from . import sources
from .files import FileUse
from .patches import Patches

_PATCH = LoadStep("<patch>", is_variable=True)
"""Stands in the order where the application has patched a module."""
_MONKEY_PATCHERS = ("gevent", "eventlet")
"""They replace sockets, threads and locks, which must happen before other libraries are imported."""


class Imports:
    def __init__(self, files: FileUse) -> None:
        """Make it before any library is imported, since they bind the name `import_module`."""
        self._files = files
        self._is_observing = False
        self._preloaded: Libraries | None = None
        self._start_anew: Callable[[], object] = lambda: None
        self._root = ""
        self._steps: list[LoadStep] = []
        self._order: list[LoadStep] = []
        self._named: set[str] = set()
        self._usable: int | None = None
        """How many steps came before the user's code patched a module, or a library imported that code."""
        self._outermost = 0
        self._patched: Patches | None = None
        self._patches = ExitStack()
        compat.wrap(importlib, "import_module", self._noting_calls)
        sys.addaudithook(self._audit)
        sources.on_load.append(self._on_load)

    def observe(self, preloaded: Libraries | None, start_anew: Callable[[], object]) -> None:
        self._preloaded, self._start_anew, self._is_observing = preloaded, start_anew, True
        self._patches.enter_context(compat.patched(builtins, "__import__", self._noting_statements(__import__)))
        sys.meta_path.insert(0, self)
        self._patches.callback(sys.meta_path.remove, self)

    def finish(self) -> Libraries | None:
        """Call it once the graph has loaded. Returns what to preload from now on, if that has changed."""
        if not self._is_observing:
            return None
        self._is_observing = False
        self._patches.close()
        if any(name in sys.modules for name in _MONKEY_PATCHERS):
            return None
        steps = [step for step in self._steps[: self._usable] if step.is_variable or _is_library(step.name)]
        if known := self._preloaded:
            # A library that is no longer imported may have left its mark, such as a patch of another.
            if len(self._order) < len(known.order) or not self._named.issuperset(known.named):
                self._start_anew()
            if not (added := [step for step in steps if not step.is_variable]):
                return None
            steps = [*known.steps, *added]
        last = max((count for count, step in enumerate(self._order, 1) if step.is_variable), default=0)
        named = sorted(self._named & {step.name for step in steps})
        return Libraries(self._root or str(Path.cwd()), steps, self._order[:last], named)

    def find_spec(self, name: str, *_: Any) -> None:
        """As the first finder, it hears of each module that is not yet imported."""
        if self._is_loading():
            if self._preloaded and name in _MONKEY_PATCHERS:
                self._start_anew()
            if not _in_library_import(sys._getframe(1)):
                self._outermost = len(self._steps)
            self._steps.append(LoadStep(name))

    def _is_loading(self) -> bool:
        return self._is_observing and user_code.is_loading and threading.current_thread() is threading.main_thread()

    def _on_load(self, file: str) -> None:
        if not self._is_loading() or sources.is_library(file):
            return
        if not self._root:
            self._root = str(Path.cwd())
            if self._preloaded and self._preloaded.root != self._root:
                self._start_anew()
        if self._usable is None and _in_library_import(sys._getframe(1)):
            self._usable = self._outermost

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.putenv", "os.unsetenv") and self._is_loading() and not _in_library_import(sys._getframe(1)):
            name, *value = map(os.fsdecode, arguments)
            step = LoadStep(name, True, value[0] if value else None)
            self._steps.append(step)
            self._follow(step)

    def _noting_statements(self, original: compat.Function) -> compat.Function:
        def __import__(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if sources.is_library(sys._getframe(1).f_code.co_filename) or not self._is_loading():
                return original(name, globals, locals, fromlist, level)
            patched = self._patched = self._patched or Patches()
            is_new = not level and LoadStep(name) not in self._order
            if not level:
                self._imported(name)
                self._named.update([name, *(f"{name}.{each}" for each in fromlist or ())])
            try:
                module = original(name, globals, locals, fromlist, level)
            except ModuleNotFoundError as error:
                for file in _places_for(error.name or name):
                    self._files.note(file, False)
                raise
            if not level and _is_library(name):
                if is_new and name.partition(".")[0] not in sys.stdlib_module_names:
                    patched.accept()
                patched.add(name)
            return module

        return __import__

    def _noting_calls(self, original: compat.Function) -> compat.Function:
        """`init_chat_model` imports its provider's package this way."""

        def import_module(name: str, package: str | None = None) -> Any:
            if self._is_loading() and not _in_library_import(caller := sys._getframe(1)):
                own = str(caller.f_globals.get("__name__")).partition(".")[0]
                if name.partition(".")[0] not in ("", own):
                    self._imported(name)
            return original(name, package)

        return import_module

    def _imported(self, name: str) -> None:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or LoadStep(name) in self._order:
            return
        if self._preloaded and LoadStep(top) in self._preloaded.steps and _is_shadowed(top):
            self._start_anew()
        if self._patched and _PATCH not in self._order and self._patched.are_made():
            self._usable = len(self._steps) if self._usable is None else self._usable
            self._follow(_PATCH)
        self._follow(LoadStep(name))

    def _follow(self, step: LoadStep) -> None:
        if self._preloaded:
            expected = self._preloaded.order[len(self._order) :][:1]
            if expected != [step] and (expected or step.is_variable):
                self._start_anew()
        self._order.append(step)


def _in_library_import(frame: FrameType) -> bool:
    """What happens in there happens again when that library is preloaded."""
    for each, _ in traceback.walk_stack(frame):
        file = each.f_code.co_filename
        if each.f_code.co_name == "<module>" and sources.is_library(file):
            return not file.startswith(sources.WORKER_FOLDER)
    return False


def _is_library(module: str) -> bool:
    return (
        module in sys.modules
        and not module.startswith(str(__package__).partition(".")[0])
        and not sources.is_users(module)
    )


def _is_shadowed(package: str) -> bool:
    """Whether a new file of the user's now has a library's name."""
    found = PathFinder.find_spec(package)
    return bool(found and found.origin and not sources.is_library(found.origin))


def _places_for(module: str) -> Iterator[Path]:
    """Where the user might create a module that is missing."""
    package, _, name = module.rpartition(".")
    for folder in getattr(sys.modules.get(package), "__path__", ()) if package else sys.path:
        yield from (Path(folder, f"{name}.py"), Path(folder, name, "__init__.py"))
