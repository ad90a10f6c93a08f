"""The context of a run. LangGraph does not store it, though the Agent Server copies its scalars into the metadata."""

import inspect
import json
import typing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any, Literal, NamedTuple

from typing_extensions import is_typeddict

from ..editing.objects import MISSING, fields_of, options
from ..editing.rebuilding import rebuild
from ..errors import Refused, refusing
from ..protocol import OTHER_KEYS, ContextField, RunValue, Source, Target
from ..remedies import Remedy
from .context_reads import keys_read, reads_only_configurable
from .loading import Graph
from .run_config import plain
from .thread import LoadedThread

_FAILURE = "The graph's context schema rejects the context"
_SERVERS_OWN = ("graph_id", "assistant_id", "created_by", "run_attempt", "langgraph_", "ls_", "lc_", "x-")


class _Field(NamedTuple):
    hint: Any
    is_required: bool
    default: Any


class _Undeclared(dict[str, Any]):
    """Without a schema, the application may pass a dict or an object. This reads like either."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the context has no {name!r}")
        return self[name]


def is_served(target: Target) -> bool:
    """Whether a server wrote the thread."""
    return "graph_id" in target.config.metadata or target.project.manifest == "aegra.json"


def _stored_context(target: Target) -> dict[str, Any]:
    """Elsewhere, a key of the metadata that is named like a field need have nothing to do with it."""
    return target.config.stored if is_served(target) else {}


def factory_context(target: Target) -> dict[str, Any] | None:
    """For a graph's factory, which runs before the schema is known."""
    if isinstance(target.context, str):
        return None
    stored = {key: value for key, value in _stored_context(target).items() if not key.startswith(_SERVERS_OWN)}
    return {**stored, **_spread(target.context or {})} if stored or target.context is not None else None


def _spread(given: dict[str, Any]) -> dict[str, Any]:
    others = given.get(OTHER_KEYS) or {}
    if not isinstance(others, dict):
        raise Refused('The other keys must be a JSON object, such as {"mode": "sandbox"}.', kind="ContextRejected")
    return {**{key: value for key, value in given.items() if key != OTHER_KEYS}, **others}


def _settle_undeclared(thread: LoadedThread, target: Target) -> tuple[list[RunValue] | None, list[ContextField]]:
    keys, given = keys_read(thread.graph), target.context
    if keys is None and given is None:
        thread.is_context_unknown = True
        return None, []
    chosen = _spread(given) if isinstance(given, dict) else {}
    known = factory_context(target) or {}
    is_settled = given is not None or target.is_context_recorded
    thread.context = _Undeclared(known) if known or is_settled else None
    values = [RunValue(key, value, "given" if key in chosen else "thread") for key, value in known.items()]
    unknown = [key for key in keys or () if key not in known]
    if is_settled or (keys and not unknown):
        return values, []
    fields = [ContextField(key, "", False, None, [], target.config.stored.get(key)) for key in unknown]
    return values, [*fields, ContextField(OTHER_KEYS, "", False, None, [], None)]


def settle_context(thread: LoadedThread, target: Target) -> tuple[list[RunValue] | None, list[ContextField]]:
    """Sets the thread's context. Reports its values, and the fields that the user has yet to decide on."""
    given, stored = target.context, _stored_context(target)
    if isinstance(given, str):  # the user said "none"
        return None, []
    if (schema := next(_schemas(thread.graph), None)) is None:
        return _settle_undeclared(thread, target)
    if given is None and reads_only_configurable(thread.graph):
        return _settle_undeclared(thread, target)
    fields = _fields(schema)
    if not fields and keys_read(thread.graph) is not None:  # `dict`, and the like
        return _settle_undeclared(thread, target)
    known = {**{name: stored[name] for name in fields if name in stored}, **(given or {})}
    unknown = [name for name in fields if name not in known]
    thread.context = None
    if given is not None:
        thread.context = _build(schema, fields, known)
    else:
        with suppress(Refused):  # only for the rehearsal's routers, until the user has decided
            thread.context = _build(schema, fields, known)
        unknown = unknown if thread.context is not None or unknown else list(fields)
    built = thread.context if isinstance(thread.context, dict) else fields_of(thread.context) or known
    sources: dict[str, Source] = {name: "given" if name in (given or ()) else "thread" for name in known}
    is_settled = given is not None or (target.is_context_recorded and thread.context is not None)
    open_fields = [] if is_settled else unknown
    values = [
        RunValue(name, plain(value), sources.get(name, "default"))
        for name, value in built.items()
        if name not in open_fields
    ]
    return values, [_describe(name, fields[name], built, target.config.stored.get(name)) for name in open_fields]


def _schemas(graph: Graph) -> Iterator[Any]:
    """A subgraph gets its parent's context as it is, and a node may name the schema that its graph does not."""
    graphs: list[Any] = [graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))]
    yield from (schema for each in graphs if (schema := getattr(each, "context_schema", None)))
    for node in (node for each in graphs for node in getattr(each, "nodes", {}).values()):
        function = getattr(node.bound, "func", None) or getattr(node.bound, "afunc", None)
        if "runtime" in getattr(function, "__annotations__", ()):
            named = typing.get_args(_hints(function).get("runtime"))[:1]
            yield from (schema for schema in named if isinstance(schema, type) and _fields(schema))


def _hints(owner: Any) -> dict[str, Any]:
    with suppress(NameError, TypeError):  # a name that only a type checker can see
        return typing.get_type_hints(owner)
    return {}


def _fields(schema: Any) -> dict[str, _Field]:
    hints = _hints(schema)
    if is_typeddict(schema):  # nothing enforces its keys
        return {name: _Field(hints.get(name, Any), False, None) for name in schema.__annotations__}
    try:
        parameters = inspect.signature(schema).parameters.values()
    except (TypeError, ValueError):  # `dict`, and the like
        return {}
    return {
        each.name: _Field(hints.get(each.name, Any), each.default is each.empty, each.default)
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }


def _build(schema: Any, fields: dict[str, _Field], values: dict[str, Any]) -> Any:
    if fields and (strange := [name for name in values if name not in fields]):
        raise Refused(
            f"{_FAILURE}: it has no field {strange[0]!r}. It has {', '.join(fields)}.", kind="ContextRejected"
        )
    if lacking := [name for name, field in fields.items() if field.is_required and name not in values]:
        raise Refused(f"{_FAILURE}: it needs {', '.join(lacking)}.", Remedy.NO_CONTEXT, kind="ContextRejected")
    typed = dict(values)
    for name in values.keys() & fields.keys():
        hint, value = fields[name].hint, values[name]
        if isinstance(value, int | float) and set(options(hint)) <= {str, type(None)}:
            value = json.dumps(value)  # `user_id=42`, where the field holds text
        with _rejecting(f"{_FAILURE}: {name}"):
            typed[name] = rebuild(value, MISSING, hint)
    with _rejecting(_FAILURE):
        return schema(**typed) if fields and not is_typeddict(schema) else typed


@contextmanager
def _rejecting(what: str) -> Iterator[None]:
    try:
        with refusing(what):
            yield
    except Refused as refusal:
        refusal.kind = "ContextRejected"  # also where `rebuild` itself refused the value
        raise


def _describe(name: str, field: _Field, built: dict[str, Any], namesake: Any) -> ContextField:
    hint = field.hint
    kind = "" if hint is Any else hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "")
    default = None if field.is_required else plain(built.get(name, field.default))
    return ContextField(name, kind, field.is_required, default, [*map(plain, _choices(hint))], namesake)


def _choices(hint: Any) -> Iterator[Any]:
    for each in options(hint):
        if typing.get_origin(each) is Literal:
            yield from typing.get_args(each)
        elif isinstance(each, type) and issubclass(each, Enum):
            yield from each
