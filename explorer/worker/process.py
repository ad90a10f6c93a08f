"""The worker's life: check the environment, then answer commands until the runner ends it."""

import importlib
import sys
from importlib.metadata import PackageNotFoundError, version

from .errors import NoSingleGraph, Refused, describe, users_traceback
from .wire import Wire


def main() -> None:
    wire = Wire()
    service = None
    while (command := wire.commands.get())["kind"] != "quit":
        try:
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
