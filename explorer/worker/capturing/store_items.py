"""Chooses the items of the long-term Store that a step could read. Those of other users must stay out of its test."""

import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

from langgraph.store.base import BaseStore

from ..errors import refusing
from ..graphs.loading import Graph
from ..graphs.parts import globals_of, is_users, parts_of
from ..graphs.run_config import plain
from ..graphs.snapshot import Snapshot
from ..graphs.thread import LoadedThread
from ..scripts.persistence import is_in_memory

_ITEMS, _NAMESPACES = 200, 100_000
_LIBRARIES_OWN = {"filesystem", "memories"}
"""The namespaces of Deep Agents and LangMem."""


def texts_in_code(graph: Graph) -> set[str]:
    """The constants of the user's functions, and the globals that they name."""
    found: set[str] = set()
    for function in filter(is_users, parts_of(graph, loosely=True)):
        named = [function.__globals__.get(name) for name in globals_of(function.__code__)]
        found.update(_texts((function.__code__, function.__defaults__, *named)))
    return found


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.co_consts if isinstance(value, CodeType) else value if isinstance(value, tuple) else ():
        yield from _texts(item)


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, str | int):
        yield str(value)
    for item in value.values() if isinstance(value, dict) else ():
        yield from _scalars(item)


def store_items(
    thread: LoadedThread, levels: list[Snapshot], in_code: set[str]
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    """The items, and notes for the user. None if the graph has no Store."""
    store: BaseStore | None = thread.graph.store
    if store is None:
        return None, []
    if is_in_memory(store):  # it holds only what the code puts there, and the code does so in the test too
        return [], []
    given = [thread.thread_id, thread.configurable, thread.metadata, thread.context, *(each.values for each in levels)]
    given += [task.send.arg for level in levels for task in level.tasks if task.send]
    known = {text for value in given for text in _scalars(plain(value))} | in_code | _LIBRARIES_OWN

    def is_known(part: str) -> bool:
        """Also `user_42`, from the code's `user_` and the thread's 42."""
        cuts = (found.end() for found in re.finditer(r"[\W_]", part))
        return part in known or any(part[:cut] in in_code and part[cut:] in known for cut in cuts)

    def read(method: str, *arguments: Any, **options: Any) -> Any:
        if thread.loop:
            return thread.loop.run_until_complete(getattr(store, f"a{method}")(*arguments, **options))
        return getattr(store, method)(*arguments, **options)

    items: list[Any] = []
    with refusing("The Store cannot be read", kind="CannotRead"):
        namespaces = list(map(tuple, read("list_namespaces", limit=_NAMESPACES)))
        chosen = [each for each in namespaces if all(map(is_known, each))]
        for namespace in chosen:
            if len(items) <= _ITEMS:
                found = read("search", namespace, limit=_ITEMS + 1, refresh_ttl=False)
                items += [item for item in found if tuple(item.namespace) == namespace]
    notes = [f"Of the Store, the data file holds only the first {_ITEMS} items."] if len(items) > _ITEMS else []
    if left := len(namespaces) - len(chosen):
        notes.append(f"Namespaces of the Store that neither the thread nor the code names were left out: {left:,}.")
    kept = [{"namespace": list(item.namespace), "name": item.key, "value": item.value} for item in items[:_ITEMS]]
    return kept, notes
