"""What a serialized value holds, apart from how it happens to be laid out."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .. import compat
from ..compat import ARRAY, METHOD_CALL
from ..conventions import in_set_order

PLAIN = JsonPlusSerializer(pickle_fallback=True)
"""Only for dumping: it spells a value the same way each time, which an encrypting serializer does not."""


class Call(NamedTuple):
    """A stored object: the callable that LangGraph's serializer would import, and its arguments."""

    module: str
    name: str
    arguments: Any
    method: str | None


def unpack(data: bytes, hook: Any) -> Any:
    return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)


def read(data: bytes, callables: set[tuple[str, str, str | None]] | None = None) -> Any:
    """Msgpack as inert values. The callables that it names are added to `callables`."""

    def extension(code: int, payload: bytes) -> Any:
        parts = unpack(payload, extension)
        if code >= ARRAY:
            return parts
        module, name, arguments = parts[:3]
        method = parts[3] if code == METHOD_CALL else None
        if callables is not None:
            callables.add((module, name, method))
        return Call(module, name, in_set_order(arguments) if name in ("set", "frozenset") else arguments, method)

    return unpack(data, extension)


def content(value: Any) -> Any:
    kind, data = PLAIN.dumps_typed(value)
    return read(data) if kind == "msgpack" else data


def hashable(inert: Any) -> Hashable:
    """Equal for equal results of `content`."""
    if isinstance(inert, dict):
        return frozenset((key, hashable(item)) for key, item in inert.items())
    plain: Hashable = (type(inert), *map(hashable, inert)) if isinstance(inert, list | tuple) else inert
    return plain


def keep(code: int, payload: bytes) -> Any:
    """A hook for `unpack` that leaves each object packed."""
    # The Postgres saver marks a DeltaChannel's snapshot, which it tells by its class.
    if code == compat.DELTA_SNAPSHOT and compat.knows_delta_snapshots():
        return compat.delta_snapshot(unpack(payload, keep))
    return ormsgpack.Ext(code, payload)


def pack(value: Any) -> bytes:
    return ormsgpack.packb(value, option=ormsgpack.OPT_NON_STR_KEYS)


def with_objects(value: Any, change: Callable[[str, str, Any], tuple[str, str, Any]]) -> Any:
    """Passes the module, name and arguments of each packed object through `change`, and imports nothing."""
    changes = 0

    def extension(code: int, payload: bytes) -> Any:
        nonlocal changes
        before, parts = changes, unpack(payload, extension)
        if code == compat.DELTA_SNAPSHOT:
            return compat.delta_snapshot(parts)
        if code < ARRAY and (new := list(change(*parts[:3]))) != parts[:3]:
            parts[:3], changes = new, changes + 1
        return ormsgpack.Ext(code, payload if changes == before else pack(parts))

    kind, data = PLAIN.dumps_typed(value)
    changed = unpack(data, extension) if kind == "msgpack" else value
    return changed if changes else value


def classes_in(value: Any) -> set[tuple[str, str]]:
    kind, data = PLAIN.dumps_typed(value)
    callables: set[tuple[str, str, str | None]] = set()
    if kind == "msgpack":
        read(data, callables)
    return {(module, name) for module, name, _ in callables}


def sends_in(values: Iterable[Any]) -> list[str]:
    """The node of each Send, rebuilt or packed, also in a list."""
    sends = (send for value in values for send in (value if isinstance(value, list | tuple) else [value]))
    found = (send.node if hasattr(send, "node") else content(send) for send in sends)
    return [each.arguments[0] if isinstance(each, Call) else each for each in found if isinstance(each, Call | str)]


def same(a: Any, b: Any) -> bool:
    """Whether two live values would be stored with the same content."""
    if PLAIN.dumps_typed(a) == PLAIN.dumps_typed(b):
        return True
    first, second = content(a), content(b)
    return not any(losses(first, second)) and not any(losses(second, first))


def losses(before: Any, after: Any, owner: str = "a stored value") -> Iterator[str]:
    """What `before` holds that `after` does not. Fields that a class has gained are no loss."""
    if before == after:
        return
    if isinstance(before, Call) and before[:2] == ("langgraph.types", "Interrupt") and isinstance(after, Call):
        return  # its fields differ from release to release, and a question is asked anew in any case
    if isinstance(before, Call) and before.method and before.arguments == after:
        return  # LangGraph hands a subclass of datetime back as its text, to the application too
    if isinstance(before, Call):
        name = f"{before.module}.{before.name}"
        if isinstance(after, Call) and after.name == before.name:
            yield from losses(before.arguments, after.arguments, name)
        else:
            yield f"{name} can no longer be rebuilt"
    elif isinstance(before, dict) and isinstance(after, dict):
        for key, item in before.items():
            yield from losses(item, after[key], owner) if key in after else [f"{owner} has lost its field {key!r}"]
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for old, new in zip(before, after, strict=True):
            yield from losses(old, new, owner)
    elif before == before:  # NaN differs from itself
        yield f"{owner} changes when it is loaded"
