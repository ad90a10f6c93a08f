"""A debugger for LangGraph checkpoints. `explorer.open` is the library's entry; docs/library.md is its manual."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.api.database import Database, open
    from explorer.api.finding import find
    from explorer.api.history import History, Step, Task
    from explorer.api.plan import Outcome, Plan
    from explorer.api.thread import Thread
    from explorer.errors import Refusal

__all__ = ["Database", "History", "Outcome", "Plan", "Refusal", "Step", "Task", "Thread", "find", "open"]

# Imported on first use, since every command starts here and start-up is most of a small file's time.
_MODULES = {
    "api.database": ("Database", "open"),
    "api.finding": ("find",),
    "api.history": ("History", "Step", "Task"),
    "api.plan": ("Outcome", "Plan"),
    "api.thread": ("Thread",),
    "errors": ("Refusal",),
}

if not TYPE_CHECKING:

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
