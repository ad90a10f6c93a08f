"""Finds out whether the user's code reads a context that its graph does not declare, and which keys of it."""

import dis
import sysconfig
import types
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from .. import compat
from .loading import Graph
from .parts import globals_of, is_users, once_for_a_graph, parts_of

_LIBRARIES = ("langgraph", "langchain", "langchain_core", "deepagents", "pydantic")
_INSTALLED = ("lang", "opentelemetry")
"""How the names of integrations and tracers begin. A module of the user's may begin so too."""
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


@once_for_a_graph
def keys_read(graph: Graph) -> list[str] | None:
    """None if no function is seen to read the context. The list may lack keys, and may be empty."""
    reads: list[str | None] = []
    for function in filter(is_users, parts_of(graph, loosely=True)):
        if _only_passes_it_on(function.__globals__, function.__code__):
            continue
        annotated = {name for name, hint in function.__annotations__.items() if "Runtime" in str(hint)}
        reads += _reads(function.__code__, {"runtime", *annotated})
    return sorted({key for key in reads if key}) if reads else None


@once_for_a_graph
def reads_only_configurable(graph: Graph) -> bool:
    """As code written for `config_schema` does, which LangGraph now takes for the context's schema."""
    functions = list(filter(is_users, parts_of(graph, loosely=True)))
    named = (function.__globals__.get(name) for function in functions for name in globals_of(function.__code__))
    # As in `Configuration.from_runnable_config(config)`.
    members = [member for kind in named if issubclass(type(kind), type) for member in vars(kind).values()]
    functions += filter(is_users, (each.__func__ for each in members if type(each) in (classmethod, staticmethod)))
    codes = [each.__code__ for each in functions if not _only_passes_it_on(each.__globals__, each.__code__)]
    reads_context = keys_read(graph) is not None or any("context" in code.co_names for code in codes)
    return not reads_context and any("configurable" in code.co_consts for code in codes)


def _reads(code: types.CodeType, runtimes: set[str]) -> Iterator[str | None]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname in _ATTRIBUTE and step.argval == "context":
            before = steps[at - 1].argval
            owner = before[-1] if isinstance(before, tuple) and before else before  # two loads in one instruction
            if (isinstance(owner, str) and owner in runtimes) or "get_runtime" in code.co_names:
                yield _key(steps[at + 1 :])
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _reads(inner, runtimes)


def _key(after: list[dis.Instruction]) -> str | None:
    """In `.mode`, `["mode"]` or `.get("mode")`, also after `or {}`."""
    if (empty := next((at for at, step in enumerate(after[:6]) if step.opname == "BUILD_MAP"), None)) and any(
        "IF_TRUE" in step.opname for step in after[:empty]
    ):
        after = after[empty + 1 :]
    first, second = after[0], after[min(1, len(after) - 1)]
    if first.opname in _ATTRIBUTE and not hasattr(dict, first.argval):
        return str(first.argval)
    if first.opname in _ATTRIBUTE and first.argval == "get":
        first = second
    elif second.opname != "BINARY_SUBSCR" and second.argrepr != "[]":
        return None
    return first.argval if first.opname == "LOAD_CONST" and isinstance(first.argval, str) else None


def guarding_context(on_read: Callable[[str], BaseException]) -> AbstractContextManager[object]:
    """Raises what `on_read` returns where the user's code reads a context that is None. It is told the place."""

    def check(reader: types.FrameType) -> None:
        if not _only_passes_it_on(reader.f_globals, reader.f_code):
            raise on_read(f"{reader.f_code.co_name} (line {reader.f_lineno})")

    return compat.watching_missing_context(check)


def _only_passes_it_on(namespace: dict[str, object], code: types.CodeType) -> bool:
    module, file = str(namespace.get("__name__")), str(namespace.get("__file__") or code.co_filename)
    if module.partition(".")[0] in _LIBRARIES:
        return True
    if "site-packages" in file or "dist-packages" in file:
        return module.startswith(_INSTALLED)
    return file.startswith(_STANDARD_LIBRARY)
