"""Builds the graph from whatever `module:attr` or `file.py:attr` is, without running any."""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, contextmanager
from dataclasses import dataclass
from traceback import walk_tb
from types import ModuleType
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from .. import compat
from ..errors import Refused, describe, place_of
from ..protocol import Project
from ..reloading.sources import mark_application
from ..scripts import stopping
from ..scripts.definitions import is_graph
from ..scripts.names import ModuleNames
from ..scripts.user_code import user_code
from .factories import FactoryInputs, arguments_for
from .importing import folder_of, import_source
from .parts import globals_of, is_users, parts_of

Graph = Pregel[Any, Any, Any, Any]


@dataclass
class Loaded:
    graph: Graph
    module: ModuleType
    notes: list[str]
    has_loop: bool
    """Whether the application ran an event loop to make the graph."""

    @property
    def is_script(self) -> bool:
        return stopping.UNKNOWN in vars(self.module)


class Loader:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        """All async work shares one loop, since what a factory opens is bound to it."""
        asyncio.set_event_loop(self.loop)
        self._open = AsyncExitStack()
        self._graphs: dict[str, Loaded] = {}
        self._attributes: set[str] = set()
        self._notes: dict[ModuleType, list[str]] = {}
        self._loop_runs = 0
        compat.wrap(asyncio, "run", self._on_our_loop)

    def enter(self, project: Project, specs: list[str]) -> None:
        """Moves to where the application runs. `specs` are all that may be loaded."""
        os.chdir(project.root)
        sys.path[:0] = [folder for folder in project.folders if folder not in sys.path]
        self._attributes |= {spec.rpartition(":")[2].removesuffix("?").partition(".")[0] for spec in specs}

    def load(self, spec: str, inputs: FactoryInputs, excluded: dict[str, str] | None = None) -> Loaded:
        """`excluded` names, by folder, the registered agents that are refused."""
        if spec in self._graphs:
            return self._graphs[spec]
        source, _, attribute = spec.rpartition(":")
        loop_runs, user_code.notes = self._loop_runs, []
        with self.loading("it cannot be loaded"):
            if excluded and not source.endswith(".py") and (agent := excluded.get(str(folder_of(source)))):
                raise Refused(f"the installed agent {agent!r} did not write this thread")
            mark_application(source)
            module = import_source(source)
            user_code.notes = [*self._notes.setdefault(module, user_code.notes)]
            name, *path = attribute.split(".")
            graph, depends_on_thread = self._build(attribute_of(module, name, source), path, inputs)
        if user_code.notes:
            _check_nothing_is_unknown(graph)
        loaded = Loaded(graph, module, [*user_code.notes], has_loop=self._loop_runs > loop_runs)
        if not depends_on_thread:
            self._graphs[spec] = loaded
        return loaded

    def is_kept(self, spec: str) -> bool:
        """Whether it has been loaded, and is the same graph for every thread."""
        return spec in self._graphs

    @contextmanager
    def loading(self, failure: str) -> Iterator[None]:
        """The user's code can run no graph in here, and what it raises is a refusal that begins with `failure`."""
        if user_code.is_loading:
            yield
            return
        try:
            with stopping.stopping_scripts(self._attributes):
                yield
        except Refused:
            raise
        except stopping.ScriptStopped as stop:
            raise Refused(f"{failure}: it runs a graph or waits for input first{place_of(stop)}") from None
        except SystemExit as error:
            raise Refused(f"{failure}: {_early_exit(error)}") from error
        except Exception as error:
            raise Refused(f"{failure}: {describe(error)}{place_of(error)}") from error

    def _on_our_loop(self, run: compat.Function) -> compat.Function:
        """`asyncio.run` would close the loop that a script's Store or client is bound to."""

        def stand_in(main: Any, **options: Any) -> Any:
            is_script = user_code.is_loading and threading.current_thread() is threading.main_thread()
            return self._run(main) if is_script else run(main, **options)

        return stand_in

    def _run(self, awaitable: Any) -> Any:
        self._loop_runs += 1
        return self.loop.run_until_complete(awaitable)

    def opened(self, found: Any) -> Any:
        """What an awaitable or a context manager gives. It stays open."""
        if inspect.isawaitable(found):
            found = self._run(found)
        if isinstance(found, AbstractAsyncContextManager):
            return self._run(self._open.enter_async_context(found))
        return self._open.enter_context(found) if isinstance(found, AbstractContextManager) else found

    def called(self, factory: Any, arguments: dict[str, Any]) -> Any:
        try:
            return factory(**arguments)
        except RuntimeError as error:
            if str(error) != "no running event loop":
                raise

        async def in_the_loop() -> Any:  # where a server calls every factory
            return factory(**arguments)

        return self._run(in_the_loop())

    def _build(self, found: Any, path: list[str], inputs: FactoryInputs) -> tuple[Graph, bool]:
        """`path` leads from `found` to the graph, as in `app.graph` or `Agent.build`."""
        arguments: dict[str, Any] = {}

        def made(factory: Any) -> Any:
            given = arguments_for(factory, inputs)
            arguments.update(given)
            return self.called(factory, given)

        try:
            for name in path:
                if inspect.isroutine(found) or (inspect.isclass(found) and _needs_instance(found, name)):
                    found = self.opened(made(found))
                if not hasattr(found, name):
                    raise Refused(f"its {type(found).__name__} has no {name!r}")
                found = getattr(found, name)
            if callable(found) and not is_graph(found) and not _runs_its_graph(found, inputs):
                found = made(found)
            found = self.opened(found)
        except stopping.ScriptStopped as stop:
            # A `main()` returns nothing, and its graph is the one that it runs.
            if (found := stopping.finish(stop, set()) or stop.graph) is None:
                raise
        graph = found if is_graph(found) else _graph_in(found)
        return graph.compile() if isinstance(graph, StateGraph) else graph, bool(arguments.keys() - {"checkpointer"})


def _needs_instance(kind: type, name: str) -> bool:
    """Not for a static method, a class method, or a graph that the class itself holds."""
    member = inspect.getattr_static(kind, name, None)
    return not (isinstance(member, staticmethod | classmethod) or is_graph(member))


def _runs_its_graph(found: Any, inputs: FactoryInputs) -> bool:
    """An agent that is called as `agent(question)` is no factory."""
    if inspect.isroutine(found) or not any(map(is_graph, getattr(found, "__dict__", {}).values())):
        return False
    try:
        inspect.signature(found).bind(**arguments_for(found, inputs))
    except TypeError:
        return True
    return False


def _graph_in(holder: Any) -> Any:
    """Applications often keep their graph in an object, as `self.graph`, beside its builder and its subgraphs."""
    kind, held = type(holder).__name__, getattr(holder, "__dict__", {})
    graphs = {name: value for name, value in held.items() if is_graph(value)}
    compiled = {name: value for name, value in graphs.items() if isinstance(value, Pregel)}
    inner = {id(subgraph) for graph in compiled.values() for _, subgraph in graph.get_subgraphs(recurse=True)}
    outer = {name: graph for name, graph in (compiled or graphs).items() if id(graph) not in inner}
    if not outer:
        raise Refused(f"it gives a {kind}, not a graph, a builder or a factory of one")
    first, *others = outer
    if any(outer[name] is not outer[first] for name in others):
        raise Refused(f"it gives a {kind} with several graphs: {', '.join(outer)}. Add one's name, such as .{first}")
    return outer[first]


def _early_exit(error: SystemExit) -> str:
    modules = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_tb(error.__traceback__)}
    reads_arguments = modules & {"argparse", "optparse", "click", "typer", "fire"}
    what = "reads its command line" if reads_arguments else f"exits with {error.code!r}"
    return f'it {what} as it is imported{place_of(error)}. Move that under `if __name__ == "__main__":`'


def attribute_of(module: ModuleType, name: str, source: str) -> Any:
    if name in vars(module).get(stopping.UNKNOWN, ()):
        raise Refused(f"{source} makes {name!r} from the result of a run or from input, and a rehearsal has neither")
    if hasattr(module, name):
        return getattr(module, name)
    if name in (local_graphs := vars(module).get(stopping.LOCAL_GRAPHS, {})):
        return local_graphs[name]
    raise Refused(f"{source} has no {name!r}")


def _check_nothing_is_unknown(graph: Graph) -> None:
    """Else the run would store a NameError that the application never had."""
    for function in filter(is_users, parts_of(graph, loosely=True)):
        names = globals_of(function.__code__) & function.__globals__.get(stopping.UNKNOWN, set())
        if unknown := [name for name in names if not inspect.ismodule(function.__globals__.get(name))]:
            raise Refused(
                f"{function.__name__} uses {min(unknown)!r}, which the script gets from a run or from input. "
                "Pass it in the state or the config"
            )


def serializer_of(graph: Graph, names: ModuleNames) -> SerializerProtocol:
    saver = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else InMemorySaver()
    allowlist = compat.serde_allowlist(graph)
    allowlist += [(name, *entry[1:]) for entry in allowlist if entry[0] in names.all for name in names.all]
    return (saver.with_allowlist(allowlist) if allowlist else saver).serde
