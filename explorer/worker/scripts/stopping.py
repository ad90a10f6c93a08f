"""Stops a script where it would run a graph or wait for the keyboard, and still gets the graph that it defines."""

import ast
import builtins
import inspect
import sqlite3
import sys
import sysconfig
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from langgraph.pregel import Pregel

from .. import compat
from ..errors import is_plumbing
from .definitions import body_of, bound_by, define, from_line, is_graph, read_by, root_name, used_by_definitions
from .user_code import user_code

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_WORKER = str(Path(__file__).parents[1])
_MAX_ATTEMPTS = 20
UNKNOWN, LOCAL_GRAPHS = "__explorer_unknown__", "__explorer_local_graphs__"
"""Set in a module that was stopped: the names that lack their value, and the graphs of its unfinished functions."""


class ScriptStopped(BaseException):
    """The script reached a run or `input()`. As a BaseException, it passes the script's `except Exception`."""

    def __init__(self, graph: Any = None) -> None:
        self.graph = graph


_attempts: Counter[object] = Counter()
_scripts_threads: set[threading.Thread] = set()
"""Threads that a script started. They may try to run a graph after the import has ended."""


@contextmanager
def stopping_scripts(attributes: set[str]) -> Iterator[None]:
    """`attributes` are the names that will be asked of the modules."""
    run_module, threads = SourceFileLoader.exec_module, set(threading.enumerate())

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        try:
            run_module(loader, module)
        except (ScriptStopped, sqlite3.DatabaseError) as stop:
            if not isinstance(stop, ScriptStopped) and getattr(stop, "sqlite_errorcode", None) != sqlite3.SQLITE_AUTH:
                raise
            finish(stop, attributes | _names_in_importers())

    user_code.is_loading = True
    try:
        with compat.patched(SourceFileLoader, "exec_module", exec_module):
            yield
    finally:
        _scripts_threads.update(t for t in set(threading.enumerate()) - threads if not t.name.startswith("asyncio"))
        user_code.is_loading = False
        _attempts.clear()


def guard() -> None:
    """The wrappers stay in place, since a script may keep `graph.invoke` or `input` under another name."""
    compat.wrap_graph_methods(_stopped_while_loading)
    compat.wrap(builtins, "input", _stopped_while_loading)


def _stopped_while_loading(function: Callable[..., Any]) -> Any:
    def check(arguments: tuple[Any, ...]) -> None:
        if user_code.is_loading or (not user_code.is_running and threading.current_thread() in _scripts_threads):
            _escape_bare_except(sys._getframe(2))
            raise ScriptStopped(next((graph for graph in arguments[:1] if isinstance(graph, Pregel)), None))

    def call(*arguments: Any, **options: Any) -> Any:
        check(arguments)
        return function(*arguments, **options)

    async def acall(*arguments: Any, **options: Any) -> Any:
        check(arguments)
        return await function(*arguments, **options)

    return acall if inspect.iscoroutinefunction(function) else call


def _escape_bare_except(caller: FrameType) -> None:
    """`while True: try: ... except: ...` would go round for ever. The next line of its handler is made to raise."""
    place = caller.f_code, caller.f_lineno
    _attempts[place] += 1
    if _attempts[place] < _MAX_ATTEMPTS:
        return

    def trace(_frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "line":
            raise ScriptStopped  # which also ends the tracing
        return trace

    for frame, _ in traceback.walk_stack(caller):
        if _is_users(frame):
            frame.f_trace = trace
            if frame.f_code.co_name == "<module>":
                break
    sys.settrace(lambda *_: None)


def finish(stop: BaseException, wanted: set[str]) -> Any:
    """Completes the definitions in each frame that `stop` ended. Returns the graph that the outermost would have."""
    if any(count >= _MAX_ATTEMPTS for count in _attempts.values()):
        sys.settrace(None)
    frames = [(frame, line) for frame, line in traceback.walk_tb(stop.__traceback__) if _is_users(frame)]
    result = None
    local_graphs: dict[str, Any] = {}
    for frame, line in reversed(frames):
        code, is_module = frame.f_code, frame.f_code.co_name == "<module>"
        namespace = frame.f_globals if is_module else {**frame.f_globals, **frame.f_locals}
        body = body_of(code)
        if not (statements := from_line(body, line)):
            continue
        stopped, *rest = statements
        unknown = _take(stopped, result, namespace)
        if is_module:
            define(rest, wanted | used_by_definitions(body), unknown, code, namespace)
            namespace |= {UNKNOWN: unknown, LOCAL_GRAPHS: local_graphs}
        elif not isinstance(stopped, ast.Return):
            local_graphs |= {name: value for name, value in frame.f_locals.items() if is_graph(value)}
            result = _returned(rest, unknown, code, namespace)
    if frames:
        frame, line = frames[0]
        user_code.note(
            f"{Path(frame.f_code.co_filename).name} starts its own work at line {line}. "
            "That was left out, and only definitions were taken from there on."
        )
    return result


def _take(stopped: ast.stmt, result: Any, namespace: dict[str, Any]) -> set[str]:
    """Completes `graph = build()` with what `build` would have returned. Gives the names that stay unknown."""
    match stopped:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if result is not None:
            namespace[name] = result
            return set()
        case ast.Assign() | ast.AnnAssign():
            return bound_by(stopped)
    return {name for name in bound_by(stopped) if not is_graph(namespace.get(name))}


def _returned(rest: list[ast.stmt], unknown: set[str], code: CodeType, namespace: dict[str, Any]) -> Any:
    """The graph that a factory goes on to return or yield."""
    for index, statement in enumerate(rest):
        match statement:
            case ast.Return(value=ast.expr() as value) | ast.Expr(value=ast.Yield(value=ast.expr() as value)):
                root, before = root_name(value), rest[:index]
                sources = {root, *(root_name(getattr(s, "value", None)) for s in before if root in bound_by(s))}
                if not any(is_graph(namespace.get(name or "")) for name in sources):
                    return None
                returning = ast.copy_location(ast.Assign([ast.Name("__returned__", ast.Store())], value), statement)
                define([*before, ast.fix_missing_locations(returning)], {"__returned__"}, unknown, code, namespace)
                found = namespace.get("__returned__")
                return found if is_graph(found) and not read_by(value) & unknown else None
    return None


def _is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    is_standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not is_standard and not file.startswith(_WORKER) and not is_plumbing(frame.f_globals.get("__name__", ""))


def _names_in_importers() -> set[str]:
    """What the modules that are importing this one may ask of it."""
    left = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()) if _is_users(frame)]
    names: set[str] = set()
    while left:
        code = left.pop()
        names.update(code.co_names)
        left += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return names
