"""Of the statements after the point where a script was stopped, runs only those that define something needed.

The others would work on a result that does not exist: they would fail, or overwrite a report with an empty one.
"""

import __future__

import ast
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_BUILDING = ("add_", "set_", "append", "extend", "update", "insert", "setdefault")
"""How the methods begin that build up a graph or a list of tools."""


def body_of(code: CodeType) -> list[ast.stmt]:
    """The statements of a module or a function. Empty if its source is not at hand."""
    try:
        with tokenize.open(code.co_filename) as file:
            module = ast.parse(file.read())
    except (OSError, SyntaxError):
        return []
    if code.co_name == "<module>":
        return module.body
    for node in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        if min(part.lineno for part in (node, *node.decorator_list)) == code.co_firstlineno:
            return node.body
    return []


def from_line(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    """The statement at that line and all that would have followed it. A loop counts as one statement."""
    for index, statement in enumerate(body):
        if statement.lineno <= line <= (statement.end_lineno or line):
            inner: list[ast.stmt] = []
            if isinstance(statement, ast.With | ast.AsyncWith | ast.If | ast.Try):
                inner = from_line(statement.body, line) or from_line(getattr(statement, "orelse", []), line)
            return [*(inner or [statement]), *body[index + 1 :]]
    return []


def bound_by(node: ast.AST) -> set[str]:
    """The names that a statement binds, or whose objects it builds up."""
    return set(_bound_by(node))


def _bound_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
            return
        case ast.alias(name=name, asname=asname):
            yield asname or name.partition(".")[0]
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            yield from filter(None, [root_name(node)])
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method) as called)) if method.startswith(_BUILDING):
            yield from filter(None, [root_name(called)])
        case ast.comprehension():
            return
    for child in ast.iter_child_nodes(node):
        yield from _bound_by(child)


def root_name(node: ast.AST | None) -> str | None:
    """`builder` in `builder.add_node(a).compile()`."""
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def read_by(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def used_by_definitions(body: list[ast.stmt]) -> set[str]:
    """The global names that the functions and classes there refer to, any of which may be a node."""
    found: set[str] = set()
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            parts = list(ast.walk(node))
            own = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
            own |= {part.arg for part in parts if isinstance(part, ast.arg)}
            own -= {name for part in parts if isinstance(part, ast.Global) for name in part.names}
            found |= read_by(node) - own
    return found


def define(
    statements: list[ast.stmt], wanted: set[str], unknown: set[str], code: CodeType, namespace: dict[str, Any]
) -> None:
    """`unknown` holds the names that lack their value for want of a run. It is kept up to date."""
    needed: list[ast.stmt] = []
    wanted = set(wanted)
    for statement in reversed(statements):
        if isinstance(statement, _DEFINITIONS) or bound_by(statement) & wanted or _is_constant(statement):
            needed.append(statement)
            wanted |= read_by(statement)
    for statement in reversed(needed):
        bound = bound_by(statement)
        before = {name: namespace.get(name) for name in bound}
        is_possible = not read_by(statement) & unknown and not _overwrites_a_file(statement)
        if isinstance(statement, _DEFINITIONS) or is_possible:
            with suppress(BaseException):  # it ran a graph too, or relies on a statement that was left out
                flags = code.co_flags & __future__.annotations.compiler_flag
                exec(compile(ast.Module([statement], []), code.co_filename, "exec", flags, True), namespace)
                before = {}
        unknown -= bound
        # A `with` block may have got as far as a new graph.
        unknown |= {name for name, old in before.items() if namespace.get(name) is old or not is_graph(namespace[name])}


def is_graph(value: Any) -> bool:
    return issubclass(type(value), Pregel | StateGraph)


def _overwrites_a_file(statement: ast.stmt) -> bool:
    """As `with open(path, "w")` does, before the run inside it is stopped."""
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    modes = (part for call in calls if ast.unparse(call.func).endswith("open") for part in ast.walk(call))
    return any(isinstance(mode, ast.Constant) and mode.value in ("w", "wb", "wt", "w+") for mode in modes)


def _is_constant(statement: ast.stmt) -> bool:
    is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
    return is_assignment and not any(isinstance(part, ast.Call) for part in ast.walk(statement))
