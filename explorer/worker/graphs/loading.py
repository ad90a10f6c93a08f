"""Imports `module:attr` or `file.py:attr`, and builds the graph from whatever that is."""

import asyncio
import importlib
import importlib.util
import inspect
import sys
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from ..errors import Refused, describe, place_of

Graph = Pregel[Any, Any, Any, Any]


class Loader:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        """All async work shares one loop, since what a factory opens is bound to it."""
        asyncio.set_event_loop(self.loop)
        self._open = AsyncExitStack()
        self._graphs: dict[str, tuple[Graph, ModuleType]] = {}

    def load(
        self, spec: str, folders: list[str], configurable: dict[str, Any], barred: str | None
    ) -> tuple[Graph, ModuleType]:
        """`folders` are searched for modules first. A package in the folder `barred` is not taken."""
        if spec in self._graphs:
            return self._graphs[spec]
        sys.path[:0] = [folder for folder in folders if folder not in sys.path]
        source, _, attribute = spec.rpartition(":")
        try:
            module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source, barred)
            if not hasattr(module, attribute):
                raise Refused(f"{source} has no {attribute!r}")
            graph, depends_on_thread = self._build(getattr(module, attribute), configurable)
        except Refused:
            raise
        except (Exception, SystemExit) as error:
            raise Refused(f"it cannot be loaded: {describe(error)}{place_of(error)}") from error
        if not depends_on_thread:
            self._graphs[spec] = graph, module
        return graph, module

    def _build(self, found: Any, configurable: dict[str, Any]) -> tuple[Graph, bool]:
        arguments: dict[str, Any] = {}
        if callable(found) and not isinstance(found, Pregel | StateGraph):
            arguments = _factory_arguments(found, configurable)
            found = found(**arguments)
        if inspect.isawaitable(found):
            found = self.loop.run_until_complete(found)
        if isinstance(found, AbstractAsyncContextManager):
            found = self.loop.run_until_complete(self._open.enter_async_context(found))
        elif isinstance(found, AbstractContextManager):
            found = self._open.enter_context(found)
        if isinstance(found, StateGraph):
            found = found.compile()
        if not isinstance(found, Pregel):
            raise Refused(f"it gives a {type(found).__name__}, not a graph, a builder or a factory of one")
        return found, bool(arguments.keys() - {"checkpointer"})


def _factory_arguments(factory: Any, configurable: dict[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        if name == "checkpointer":
            arguments[name] = InMemorySaver()  # a stand-in, so that the factory opens no database of its own
        elif name == "config" or "RunnableConfig" in str(parameter.annotation):
            arguments[name] = {"configurable": dict(configurable)}
    return arguments


def _import_module(name: str, barred: str | None) -> ModuleType:
    package = importlib.util.find_spec(name.partition(".")[0])
    if barred and package and package.origin and Path(package.origin).resolve().parent == Path(barred):
        raise Refused("the bundled Forge did not write this thread")
    return importlib.import_module(name)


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
    module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
    if Path(module.__file__ or "").resolve() != path:
        raise Refused(f"its module name {module.__name__!r} is taken by {module.__file__}")
    return module


def serializer_of(graph: Graph, module: ModuleType) -> SerializerProtocol:
    saver = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else InMemorySaver()
    allowlist = [*(getattr(graph, "_serde_allowlist", None) or ())]
    allowlist += [("__main__", *entry[1:]) for entry in allowlist if entry[0] == module.__name__]  # if run as a script
    return (saver.with_allowlist(allowlist) if allowlist else saver).serde
