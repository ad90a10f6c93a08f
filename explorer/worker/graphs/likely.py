"""Guesses the new name of a node, key or class. A guess is only ever suggested, and never applied."""

import re
import sys
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from types import FunctionType
from typing import Any, get_origin

from ..conventions import JOIN, START, join_ends
from ..saving.serializers import data_class
from .loading import Graph
from .parts import is_users, parts_of

_ALIKE = 0.7
_HOOKS = (".before_agent", ".before_model", ".after_model", ".after_agent")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")


def _words(name: str) -> set[str]:
    """Those of `bear_case`, `BearCase` and `Bear Case` are the same."""
    return {word.lower() for word in _WORD.findall(name)} or {name}


def is_alike(old: str, new: str) -> bool:
    words = [_words(name) for name in (old, new)]
    return _likeness(old, new) >= _ALIKE or words[0] <= words[1] or words[1] <= words[0]


def lacks_namesake(old: str, fresh: list[str]) -> bool:
    """Such a name is guessed last, so that it cannot take another's namesake."""
    return not any(is_alike(old, name) for name in fresh)


def _likeness(old: str, new: str) -> float:
    return SequenceMatcher(None, old.lower(), new.lower()).ratio()


def _nearest(old: str, names: Iterable[str]) -> str | None:
    return max(sorted(names), key=lambda name: _likeness(old, name), default=None)


def last_to_run(checkpoint: Any) -> list[str]:
    seen = {
        node: max(versions.values())
        for node, versions in checkpoint["versions_seen"].items()
        if versions and (node == START or not node.startswith("__"))
    }
    return [node for node, version in seen.items() if version == max(seen.values())]


def nodes_for(
    old: str, graph: Graph, fresh: list[str], before: list[str], joins: list[str], *, asks: bool
) -> list[str]:
    """What the old node may be called now. There are several where nothing tells them apart.

    `fresh` are the nodes that the thread has never met, and `before` those that led to the old one.
    """
    fresh = [name for name in fresh if _hook(name) == _hook(old)]
    if asks and _hook(old):  # the names of all middleware are alike, and another one would skip the approval
        fresh = [name for name in fresh if _may_ask(graph.nodes[name])]
    joining = [name for name in fresh if _joins_instead(graph, old, name, joins)]
    in_place = joining or [name for name in fresh if name in following(graph, before)]
    for names in (in_place, fresh):
        if len(kept := [name for name in names if _has_function_of(old, name, graph)]) == 1:
            return kept
        if alike := _nearest(old, (name for name in names if is_alike(old, name))):
            # A name that only looks alike may be a sibling's, as "Bear Researcher" is to "Bull Researcher".
            rivals = _sharing_most(old, [name for name in names if not asks or _may_ask(graph.nodes[name])])
            return sorted({alike, *rivals})
    # After a node is removed, its successor stands in its place. An answer must not go to that one.
    others = in_place or (fresh if len(fresh) == 1 else [])
    others = [name for name in others if not asks or _may_ask(graph.nodes[name])]
    return _sharing_most(old, others) or sorted(others)


def _sharing_most(old: str, names: list[str]) -> list[str]:
    """Whole words count. By letters, "Research Manager" is nearer to "Bear Researcher" than "Bear Analyst" is."""
    shared = {name: len(_words(old) & _words(name)) for name in names}
    return sorted(name for name, count in shared.items() if count and count == max(shared.values()))


def _has_function_of(old: str, name: str, graph: Graph) -> bool:
    """Whether the node's function is named after the old node, and not after this one."""
    bound = graph.nodes[name].bound
    function = getattr(bound, "func", None) or getattr(bound, "afunc", None)
    words = _words(function.__qualname__) if function and is_users(function) else set()
    return _words(old) <= words and not _words(name) <= words


def asks_in_place_of(old: str, new: str, graph: Graph) -> bool:
    return _hook(old) == _hook(new) and _may_ask(graph.nodes[new])


def _hook(node: str) -> str | None:
    """Which hook of an agent's middleware the node is. A rename of the class keeps that."""
    return next((hook for hook in _HOOKS if node.endswith(hook)), None)


def following(graph: Graph, nodes: list[str]) -> set[str]:
    if (builder := getattr(graph, "builder", None)) is None:
        return set()
    found = {end for start, end in builder.edges if start in nodes}
    found |= {end for starts, end in builder.waiting_edges if set(starts) & set(nodes)}
    for node in nodes:
        found.update(builder.nodes[node].ends or () if node in builder.nodes else ())
        for router in builder.branches.get(node, {}).values():
            found.update(router.ends.values() if router.ends else builder.nodes)
    return found


def _joins_instead(graph: Graph, old: str, new: str, joins: list[str]) -> bool:
    today = [set(join_ends(name)) for name in graph.channels if name.startswith(JOIN)]
    return any(old in join_ends(name) and {*join_ends(name), new} - {old} in today for name in joins)


def _may_ask(node: Any) -> bool:
    functions = (part for part in parts_of(node, loosely=True) if type(part) is FunctionType)
    return any("interrupt" in function.__code__.co_names for function in functions)


def key_for(old: str, value: Any, graph: Graph, fresh: list[str], required: Collection[str]) -> str | None:
    """`fresh` are the keys that the thread has never written."""
    if alike := _nearest(old, (name for name in fresh if is_alike(old, name))):
        return alike
    typed = [name for name in fresh if _holds(graph.channels[name], value)]
    return _nearest(old, [name for name in typed if name in required] or (typed if len(typed) == 1 else []))


def _holds(channel: Any, value: Any) -> bool:
    hint = getattr(channel, "ValueType", None)
    return (get_origin(hint) or hint) is type(value)


def class_for(module: str, name: str, fields: Collection[str]) -> str | None:
    """A class of the same name in another module, or one with the same fields in the same module."""
    moved = [
        other
        for other, loaded in list(sys.modules.items())
        if name in getattr(loaded, "__dict__", ()) and getattr(data_class(other, name), "__module__", None) == other
    ]
    if home := _nearest(module, [each for each in moved if _has(data_class(each, name), fields)] or moved):
        return f"{home}.{name}"
    neighbours = [each for each in getattr(sys.modules.get(module), "__dict__", ()) if data_class(module, each)]
    renamed = _nearest(name, (each for each in neighbours if fields and _has(data_class(module, each), fields)))
    return renamed and f"{module}.{renamed}"


def field_names(kind: Any) -> Collection[str]:
    """Empty for a class that has none, such as an enum."""
    declared = ("model_fields", "__dataclass_fields__", "_fields", "__fields__")
    return next((found for name in declared if (found := getattr(kind, name, None))), ())


def _has(kind: Any, fields: Collection[str]) -> bool:
    return set(fields) <= set(field_names(kind))
