"""The worker's life: check the environment, then answer requests until the runner ends it."""

import gc
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from . import compat
from .errors import NoSingleGraph, Refused, describe, users_traceback
from .installing import install_command
from .protocol import CrashReport, GraphReport, Quit, RefusalReport, Run, RunTry, StartedAnew
from .reloading import sources
from .reloading.certificates import Certificates
from .reloading.files import FileUse
from .reloading.imports import Imports
from .reloading.preloader import provide_workers
from .reloading.reporting import Reporter
from .remedies import Remedy
from .scripts import files
from .scripts.user_code import user_code
from .wire import Wire

_OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    wire, reporter = _start(sys.argv.pop())
    service, start, has_run = None, Path.cwd(), False
    while not isinstance(request := wire.requests.get(), Quit):
        user_code.is_running = isinstance(request, Run)
        has_run |= user_code.is_running
        try:
            if not isinstance(request, Run):
                os.chdir(start)  # loading a graph moves to the project's folder
            with nullcontext() if isinstance(request, Run | RunTry) else _collecting_rarely():
                if service is None:
                    _check_langgraph()
                    compat.check_release()
                    service = importlib.import_module(".service", __package__).Service(wire)
                reply = service.answer(request)
            if reporter and not has_run:
                reporter.graph_loaded()
            wire.send(reply)
        except NoSingleGraph as choice:
            wire.send(GraphReport(choice.fitting, choice.failures, choice.hints))
        except Refused as refusal:
            wire.send(RefusalReport(refusal.kind, refusal.advice, refusal.drifts))
        except Exception as error:
            wire.send(CrashReport(describe(error), users_traceback(error)))
    if service:
        service.close()
    files.close_connections()
    if not has_run:
        os._exit(0)  # the application's exit handlers are no part of a rehearsal


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Imports and rehearsals make many objects that stay. Nodes run with the application's own setting."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _OBJECTS_PER_COLLECTION:  # or the application's module has set its own
            gc.set_threshold(*usual)


def _start(how: str) -> tuple[Wire, Reporter | None]:
    """`how` is a `protocol.Start`."""
    sources.distrust_bytecode()
    if how == "plain":
        return Wire(), None
    used = FileUse()
    imports, certificates = Imports(used), Certificates()
    preloaded = provide_workers(used, certificates) if how == "preloader" else None
    wire = Wire()
    if how == "anew":
        wire.send(StartedAnew())
    return wire, Reporter(wire, used, imports, certificates, preloaded)


def _check_langgraph() -> None:
    try:
        found = version("langgraph")
    except PackageNotFoundError:
        found = None
    if found is None or found.startswith("0."):
        has = f"LangGraph {found}, and actions need 1.0 or newer" if found else "no LangGraph"
        install = install_command(sys.executable, "-U", "langgraph")
        raise Refused(f"{sys.executable} has {has}.", Remedy.NAME_PYTHON, install, kind="SetupProblem")
