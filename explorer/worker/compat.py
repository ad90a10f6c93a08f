"""Every private name of LangGraph and LangChain that the worker uses, and every patch that it makes.

`check_release` runs before any graph is loaded. It refuses a release that lacks or has changed one of these names,
because the run would otherwise differ silently from its rehearsal. What belongs to an optional package is checked
where it is used, which is also before anything is written. A test keeps such names out of the other modules.
"""

import copy
import dataclasses
import functools
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from types import FrameType, FunctionType
from typing import Any, TypeVar
from unittest import mock

from . import conventions
from .errors import Refused

T = TypeVar("T")
Function = Callable[..., Any]
Wrapper = Callable[[Function], Function]

CHECKPOINTER, RUNTIME, RESUMING = "__pregel_checkpointer", "__pregel_runtime", "__pregel_resuming"
SCRATCHPAD, TASK_ID, CACHE = "__pregel_scratchpad", "__pregel_task_id", "__pregel_cache"
"""Keys of `configurable`."""

METHOD_CALL, PYDANTIC_MODEL, ARRAY, DELTA_SNAPSHOT = 3, 5, 6, 7
"""Some of LangGraph's msgpack extension types. Those below ARRAY name a class."""

_ALGO, _RUNNER, _CONFIG = "langgraph.pregel._algo", "langgraph.pregel._runner", "langgraph._internal._config"
_CONSTANTS, _JSONPLUS = "langgraph._internal._constants", "langgraph.checkpoint.serde.jsonplus"
_PREGEL, _NODE = "langgraph.pregel:Pregel", "langgraph.pregel._read:PregelNode"
_LOOP, _INTERRUPT = "langgraph.pregel._loop:PregelLoop", "langgraph.types:interrupt"
_SCRATCHPAD = "langgraph._internal._scratchpad:PregelScratchpad"
_NONLOCALS = "langgraph.pregel._utils:get_function_nonlocals"
_TOOL_NODE = "langgraph.prebuilt.tool_node:ToolNode"
_CHANNELS, _WRITES = "langgraph.pregel._checkpoint:channels_from_checkpoint", f"{_ALGO}:PregelTaskWrites"
_DELTA_SNAPSHOT = "langgraph.checkpoint.serde.types:_DeltaSnapshot"

_ARGUMENTS = {
    f"{_ALGO}:task_path_str": 1,
    f"{_ALGO}:_xxhash_str": 7,
    f"{_CONFIG}:ensure_config": 2,
    f"{_PREGEL}._migrate_checkpoint": 2,
    f"{_RUNNER}:_should_stop_others": 1,
    f"{_RUNNER}:run_with_retry": 2,
    f"{_RUNNER}:arun_with_retry": 2,
    f"{_NODE}.copy": 2,
    _NONLOCALS: 1,
    _CHANNELS: 2,
    _WRITES: 4,
    f"{_ALGO}:apply_writes": 5,
}
"""Functions, with the number of arguments that they are called with."""

_USES = {
    f"{_ALGO}:prepare_next_tasks": ("stop", "for_execution", "store", "checkpointer", "manager"),
    f"{_RUNNER}:PregelRunner.tick": ("_should_stop_others", "run_with_retry"),
    f"{_RUNNER}:PregelRunner.atick": ("_should_stop_others", "arun_with_retry"),
    f"{_PREGEL}.stream": ("_put_checkpoint_fut",),
    f"{_PREGEL}.astream": ("_put_checkpoint_fut",),
    f"{_NODE}.__init__": ("bound", "mapper", "writers", "subgraphs", "cache_policy"),
    f"{_SCRATCHPAD}.__init__": ("resume", "interrupt_counter"),
    _INTERRUPT: ("resume", "interrupt_counter"),
}
"""Functions, with the names that they must still use. A patch of a name that nothing reads would do nothing."""

_VALUES = {
    f"{_CONSTANTS}:CONFIG_KEY_CHECKPOINTER": CHECKPOINTER,
    f"{_CONSTANTS}:CONFIG_KEY_RUNTIME": RUNTIME,
    f"{_CONSTANTS}:CONFIG_KEY_RESUMING": RESUMING,
    f"{_CONSTANTS}:CONFIG_KEY_SCRATCHPAD": SCRATCHPAD,
    f"{_CONSTANTS}:CONFIG_KEY_TASK_ID": TASK_ID,
    f"{_CONSTANTS}:CONFIG_KEY_CACHE": CACHE,
    f"{_CONSTANTS}:TASKS": conventions.SENDS,
    f"{_CONSTANTS}:NULL_TASK_ID": conventions.NULL_TASK,
    **{
        f"{_CONSTANTS}:{name}": getattr(conventions, name)
        for name in ("INPUT", "ERROR", "INTERRUPT", "RESUME", "RETURN", "NO_WRITES", "PUSH")
    },
    f"{_JSONPLUS}:EXT_METHOD_SINGLE_ARG": METHOD_CALL,
    f"{_JSONPLUS}:EXT_PYDANTIC_V2": PYDANTIC_MODEL,
    f"{_JSONPLUS}:EXT_NUMPY_ARRAY": ARRAY,
}


# Checking


@functools.cache
def check_release() -> None:
    for path, count in _ARGUMENTS.items():
        try:
            inspect.signature(_find(path)).bind(*[None] * count)
        except TypeError:
            raise _changed(path) from None
    for path, names in _USES.items():
        _require_use(path, *names)
    for path, value in _VALUES.items():
        _require(_find(path) == value, path)
    for path in (_LOOP, f"{_CONFIG}:DEFAULT_RECURSION_LIMIT"):
        _find(path)
    if tuple(map(int, re.findall(r"\d+", version("langgraph"))[:2])) >= (1, 1):
        _require_use(f"{_PREGEL}.__init__", "_serde_allowlist")
    if delta_channel_class():
        _find(_DELTA_SNAPSHOT)
        _require(_find(path := f"{_JSONPLUS}:EXT_DELTA_SNAPSHOT") == DELTA_SNAPSHOT, path)
    if "error_handler" in inspect.signature(_find("langgraph.graph:StateGraph.add_node")).parameters:
        _check_error_handlers()


def _check_error_handlers() -> None:
    """A handler's rows are found by its task id. With a wrong id, a handler that had finished would run again."""
    _require(_find(path := f"{_CONSTANTS}:ERROR_SOURCE_NODE") == conventions.ERROR_HANDLED, path)
    _require(task_id(b"a", "b") == "89c65ebc-828e-ebac-a873-719c24d5735c", f"{_ALGO}:_xxhash_str")
    own, default = conventions.handler_names("")
    state = "langgraph.graph.state"
    for module, text in ((_ALGO, f'"{conventions.HANDLER}"'), (state, own), (state, default)):
        _require(text in inspect.getsource(importlib.import_module(module)), f"{text} in {module}")


@functools.cache
def _find(path: str) -> Any:
    """`module:name`, or `module:Class.name`."""
    module, _, names = path.partition(":")
    try:
        return functools.reduce(getattr, names.split("."), importlib.import_module(module))
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # a broken installation, which its own message explains better
        raise _changed(path) from None
    except AttributeError:
        raise _changed(path) from None


def _require_use(path: str, *names: str) -> None:
    used = inspect.unwrap(_find(path)).__code__
    inner = [name for code in used.co_consts for name in getattr(code, "co_names", ())]  # as in a comprehension
    for name in names:
        _require(name in (*used.co_names, *used.co_varnames, *inner), f"{name} in {path}")


def _require(holds: object, name: str) -> None:
    if not holds:
        raise _changed(name)


def _changed(name: str) -> Refused:
    return Refused(
        f"This environment, with LangGraph {version('langgraph')}, lacks or has changed {name.replace(':', '.')}, "
        "which actions rely on. Nothing was written. Upgrade forge-explorer, or use an earlier release.",
        kind="Unsupported",
    )


# Graphs and tasks


def graph_with(graph: T, **attributes: Any) -> T:
    """A shallow copy with other attributes. `graph.copy` would drop the serializer's allowlist."""
    for name in attributes:
        _require(hasattr(graph, name), f"{_PREGEL}.{name}")
    twin = copy.copy(graph)
    vars(twin).update(attributes)
    return twin


def migrate_checkpoint(graph: Any, checkpoint: Any) -> None:
    """Brings a checkpoint of an early release to today's layout, in place."""
    graph._migrate_checkpoint(checkpoint)


def serde_allowlist(graph: Any) -> list[tuple[str, ...]]:
    return [*(getattr(graph, "_serde_allowlist", None) or ())]


def node_class() -> type[Any]:
    kind: type[Any] = _find(_NODE)
    return kind


@functools.cache
def delta_channel_class() -> type[Any] | None:
    """None before release 1.2."""
    return getattr(importlib.import_module("langgraph.channels"), "DeltaChannel", None)


def function_nonlocals(function: Function) -> list[Any]:
    return list(_find(_NONLOCALS)(function))


def task_path_text(path: tuple[Any, ...]) -> str:
    return str(_find(f"{_ALGO}:task_path_str")(path))


def task_id(checkpoint_id: bytes, *parts: str) -> str:
    return str(_find(f"{_ALGO}:_xxhash_str")(checkpoint_id, *parts))


def channels_at(graph: Any, saved: Any, saver: Any, known: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """A checkpoint's channels and managed values. The `known` channels are taken as they are."""
    specs = {name: spec for name, spec in graph.channels.items() if name not in known}
    ancestors = {"saver": saver, "config": saved.config} if delta_channel_class() else {}
    channels, managed = _find(_CHANNELS)(specs, saved.checkpoint, **ancestors)
    return {**channels, **known}, managed


def tasks_at(saved: Any, nodes: Any, channels: Any, managed: Any, config: Any, stop: int, store: Any) -> list[Any]:
    """The due tasks, each with the config through which its routers read the state and write their routes."""
    given = saved.checkpoint, saved.pending_writes, nodes, channels, managed, config, saved.metadata["step"] + 1, stop
    options = {"for_execution": True, "store": store, "checkpointer": None, "manager": None}
    return list(_find(f"{_ALGO}:prepare_next_tasks")(*given, **options).values())


def apply_tasks(graph: Any, checkpoint: Any, channels: Any, tasks: list[Any]) -> None:
    """Puts the tasks' writes through the channels' reducers, in LangGraph's order."""
    _find(f"{_ALGO}:apply_writes")(checkpoint, channels, tasks, None, graph.trigger_to_nodes)


def apply_edits(graph: Any, checkpoint: Any, channels: Any, edits: list[tuple[str, Any]], saver: Any) -> None:
    """As a run begins with the writes of a `Command`. They get versions, so that a `goto` starts its node."""
    writes = [_find(_WRITES)((), conventions.INPUT, edits, [])]
    _find(f"{_ALGO}:apply_writes")(checkpoint, channels, writes, saver.get_next_version, graph.trigger_to_nodes)


def merged_config(*configs: Any) -> Any:
    """As a call of the graph merges them."""
    return _find(f"{_CONFIG}:ensure_config")(*configs)


def default_recursion_limit() -> int:
    return int(_find(f"{_CONFIG}:DEFAULT_RECURSION_LIMIT"))


def scratchpad_at(scratchpad: Any, position: int) -> Any:
    """A task's scratchpad with which `interrupt()` takes the answer at that position."""
    return dataclasses.replace(scratchpad, interrupt_counter=lambda: position)


def is_server_runtime(annotation: str) -> bool:
    return "ServerRuntime" in annotation or "_ExecutionRuntime" in annotation


def server_runtime(store: Any, context: Any) -> Any:
    """What the Agent Server hands to a graph's factory before a run."""
    path = "langgraph_sdk.runtime:_ExecutionRuntime"
    try:
        return _find(path)(access_context="threads.create_run", user=None, store=store, context=context)
    except TypeError:
        raise _changed(path) from None


def messages_key(tool_node: Any) -> str:
    """The key of the state under which a ToolNode reads and writes messages."""
    return str(getattr(tool_node, "_messages_key", None) or getattr(tool_node, "messages_key", "messages"))


def sync_methods(kind: type) -> list[Any]:
    """What a LangChain tool or chat model runs when it is called synchronously."""
    methods = {"BaseTool": "_run", "BaseChatModel": "_generate"}
    for base in kind.__mro__:
        if base.__module__.startswith("langchain_core.") and (name := methods.get(base.__name__)):
            _require(hasattr(base, name), f"{base.__module__}:{base.__name__}.{name}")
    return [getattr(kind, name) for name in methods.values() if hasattr(kind, name)]


def picks_model_asynchronously(function: FunctionType) -> bool:
    """Whether it is the model node of a `create_react_agent` whose model is chosen by a coroutine."""
    flag, cells = (
        "is_async_dynamic_model",
        dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)),
    )
    if function.__module__ == "langgraph.prebuilt.chat_agent_executor" and function.__name__ == "call_model":
        _require(flag in cells, f"{flag} in langgraph.prebuilt.create_react_agent")
    return flag in cells and cells[flag].cell_contents is True


# Models and tools

_CHAT_MODEL = "langchain_core.language_models.chat_models:BaseChatModel"
_TOOL = "langchain_core.tools.base:BaseTool"


def check_interception() -> None:
    """Refuses a release in which a call could reach the provider past `around_chat_models`."""
    _require_use(f"{_CHAT_MODEL}.generate", "_generate_with_cache")
    _find(f"{_CHAT_MODEL}._agenerate_with_cache")
    _find(f"{_CHAT_MODEL}._convert_input")
    _require_use(f"{_TOOL}.invoke", "run")
    _require_use(f"{_TOOL}.ainvoke", "arun")
    _find(f"{_TOOL}._filter_injected_args")


@contextmanager
def around_chat_models(generate: Wrapper, agenerate: Wrapper, stream: Wrapper, astream: Wrapper) -> Iterator[None]:
    """Wraps every way from a chat model to its provider. Each takes the model and then its messages."""
    check_interception()
    base = _find(_CHAT_MODEL)
    ways = {"_generate_with_cache": generate, "_agenerate_with_cache": agenerate, "stream": stream, "astream": astream}
    ways |= {"_iter_v2_events": stream, "_aiter_v2_events": astream}
    with ExitStack() as patches:
        for kind in {base, *subclasses(base)}:
            for name, wrapper in ways.items():
                if inspect.isfunction(method := vars(kind).get(name)):
                    patches.enter_context(mock.patch.object(kind, name, wrapper(method)))
        yield


def model_messages(model: Any, given: Any) -> list[Any]:
    """A prompt in any form, as the messages that the model is sent."""
    return list(model._convert_input(given).to_messages())


def injected_arguments(tool: Any, given: dict[str, Any]) -> set[str]:
    """Early releases know only those that the tool's schema names, so a runtime is told by its class."""
    own = tool._filter_injected_args(given)
    return {key for key, value in given.items() if key not in own or type(value).__name__ == "ToolRuntime"}


# Savers and serializers


def delta_snapshot(value: Any) -> Any:
    """The wrapper by which a saver knows a DeltaChannel's whole value."""
    return _find(_DELTA_SNAPSHOT)(value)


@functools.cache
def knows_delta_snapshots() -> bool:
    """langgraph-checkpoint may know them even where LangGraph is too old for a DeltaChannel."""
    return hasattr(importlib.import_module(_JSONPLUS), "EXT_DELTA_SNAPSHOT")


@functools.cache
def blocks_methods() -> bool:
    """Whether the serializer calls `fromisoformat` on datetime alone. If that is unknown, more is refused."""
    return hasattr(getattr(importlib.import_module(_JSONPLUS), "_lg_msgpack", None), "SAFE_MSGPACK_METHODS")


def skip_sqlite_setup(saver: Any, *, has_task_path: bool) -> None:
    """Tells a SqliteSaver what its `setup` would have found out, since `setup` writes to the file."""
    path = "langgraph.checkpoint.sqlite:SqliteSaver"
    _require(hasattr(saver, "is_setup"), f"{path}.is_setup")
    if not has_task_path and "task_path" in inspect.getsource(_find(f"{path}.setup")):
        _find(f"{path}._has_task_path")
    saver.is_setup, saver._has_task_path = True, has_task_path


def sqlite_connection(connection: Any) -> Any:
    """The sqlite3 connection inside an aiosqlite one. Any other is returned as it is."""
    if not type(connection).__module__.startswith("aiosqlite"):
        return connection
    _require(hasattr(connection, "_connection"), "aiosqlite:Connection._connection")
    return connection._connection


# Patches that last for one block


def patched(owner: Any, name: str, value: Any) -> AbstractContextManager[Any]:
    _require(hasattr(owner, name), f"{getattr(owner, '__name__', type(owner).__name__)}.{name}")
    return mock.patch.object(owner, name, value)


class _NothingToWaitFor:
    def result(self) -> None:
        pass

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


def sync_durability() -> AbstractContextManager[Any]:
    """With `durability="sync"`, LangGraph waits for a checkpoint even where `checkpointer=False`, and crashes."""
    return mock.patch.object(_find(_LOOP), "_put_checkpoint_fut", _NothingToWaitFor(), create=True)


@contextmanager
def around_tasks(
    around: Callable[[Any], AbstractContextManager[None]], on_failure: Callable[[Any], None]
) -> Iterator[None]:
    """Runs each task inside `around(task)`. An error that ends the run goes to `on_failure`, and stops no sibling."""
    runner = importlib.import_module(_RUNNER)
    should_stop, run, arun = runner._should_stop_others, runner.run_with_retry, runner.arun_with_retry

    def run_task(task: Any, *arguments: Any, **options: Any) -> Any:
        with around(task):
            return run(task, *arguments, **options)

    async def arun_task(task: Any, *arguments: Any, **options: Any) -> Any:
        with around(task):
            return await arun(task, *arguments, **options)

    def report_failures(done: Any, **options: Any) -> bool:
        for future in done:
            if should_stop({future}, **options):  # not so if a handler or a calling task deals with the error
                on_failure(future.exception())
        return False

    with mock.patch.multiple(
        runner, run_with_retry=run_task, arun_with_retry=arun_task, _should_stop_others=report_failures
    ):
        yield


@contextmanager
def watching_missing_context(on_read: Callable[[FrameType], None]) -> Iterator[None]:
    """Calls `on_read` with each frame that reads a runtime's `context` and finds None."""

    def read(runtime: Any, name: str) -> Any:
        value = object.__getattribute__(runtime, name)
        if value is None and name == "context":
            on_read(sys._getframe(1))
        return value

    # The first releases of LangChain 1.0 had a ToolRuntime of their own.
    homes = (sys.modules.get(name) for name in ("langgraph.prebuilt.tool_node", "langchain.tools.tool_node"))
    with ExitStack() as patches:
        for kind in {_find("langgraph.runtime:Runtime"), *(getattr(home, "ToolRuntime", None) for home in homes)}:
            if kind:
                patches.enter_context(patched(kind, "__getattribute__", read))
        yield


# Patches that stay, because the user's code binds the name as it is imported. Each wrapper calls the original unless
# `user_code` says that a script is loading or a rehearsal is under way, or a run is delivering answers.

_RUNS = ("invoke", "stream", "stream_events", "batch", "batch_as_completed", "transform")
_STATE = ("update_state", "bulk_update_state", "get_state", "get_state_history", "clear_cache")


def wrap(owner: Any, name: str, wrapper: Wrapper) -> None:
    _require(hasattr(owner, name), f"{owner.__name__}.{name}")
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(wrapper(original)))


def wrap_graph_methods(wrapper: Wrapper) -> None:
    """All that run a graph or touch its threads. Each way to run ends in `stream` or `astream`, which are checked."""
    graph = _find(_PREGEL)
    for name in (*_RUNS, *_STATE, *(f"a{name}" for name in (*_RUNS, *_STATE)), "astream_log"):
        if hasattr(graph, name):
            wrap(graph, name, wrapper)


def has_tool_node() -> bool:
    """Whether the user's code has imported it."""
    return _TOOL_NODE.partition(":")[0] in sys.modules


def around_tool_calls(parsed: Callable[[list[Any]], None], run: Function, arun: Function) -> None:
    """A ToolNode shows its calls to `parsed`, and then runs each through `run(call, proceed)` or `arun`."""

    _require_use(f"{_TOOL_NODE}._func", "_parse_input", "_run_one")
    _require_use(f"{_TOOL_NODE}._afunc", "_parse_input", "_arun_one")

    def parsing(original: Function) -> Function:
        def parse(*arguments: Any, **options: Any) -> Any:
            found = original(*arguments, **options)
            parsed(found[0])
            return found

        return parse

    def through(around: Function) -> Wrapper:
        return lambda original: (
            lambda node, call, *rest, **options: around(call, lambda: original(node, call, *rest, **options))
        )

    for name, wrapper in {"_parse_input": parsing, "_run_one": through(run), "_arun_one": through(arun)}.items():
        wrap(_find(_TOOL_NODE), name, wrapper)


def wrap_in_subclasses(base: Any, wrappers: dict[str, Wrapper], *, required: Iterable[str], but: type) -> None:
    """Wraps the methods that each subclass defines, also in those that are yet to be imported."""
    for name in required:
        _require(hasattr(base, name), f"{base.__module__}:{base.__name__}.{name}")

    def change(kind: type) -> None:
        for name, wrapper in wrappers.items():
            if kind is not but and inspect.isfunction(vars(kind).get(name)):
                wrap(kind, name, wrapper)

    def on_subclass(kind: Any, /, **options: Any) -> None:
        super(base, kind).__init_subclass__(**options)
        change(kind)

    for kind in set(subclasses(base)):
        change(kind)
    base.__init_subclass__ = classmethod(on_subclass)


def subclasses(base: type) -> Iterator[type]:
    kind: type
    for kind in base.__subclasses__():
        yield kind
        yield from subclasses(kind)
