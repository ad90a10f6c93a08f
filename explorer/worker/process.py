"""The worker's life: check the environment, then answer commands until the runner ends it."""

import importlib
import os
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .errors import NoSingleGraph, Refused, describe, users_traceback
from .scripts import files
from .scripts.phase import phase
from .wire import Wire


def main() -> None:
    wire = Wire()
    service, start, has_run = None, Path.cwd(), False
    while (command := wire.commands.get())["kind"] != "quit":
        phase.is_running = command["kind"] == "run"
        has_run |= phase.is_running
        try:
            if "location" in command:
                os.chdir(start)  # the path may be relative, and loading a graph moves to the project's folder
            if service is None:
                _check_langgraph()
                service = importlib.import_module(".service", __package__).Service(wire)
            getattr(service, command["kind"])(command)
        except NoSingleGraph as choice:
            wire.send("no_single_graph", fitting=choice.fitting, failures=choice.failures)
        except Refused as refusal:
            wire.send("refused", message=str(refusal))
        except Exception as error:
            wire.send("crashed", error=describe(error), traceback=users_traceback(error))
    files.close_connections()
    if not has_run:
        os._exit(0)  # the application's exit handlers are no part of a rehearsal


def _check_langgraph() -> None:
    try:
        found = version("langgraph")
    except PackageNotFoundError:
        found = None
    if found is None or found.startswith("0."):
        has = f"LangGraph {found}, and actions need 1.0 or newer" if found else "no LangGraph"
        raise Refused(
            f"{sys.executable} has {has}. Name your project's interpreter with --python, "
            f"or install it: {sys.executable} -m pip install -U langgraph"
        )
