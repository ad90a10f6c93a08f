"""Applies one edit at a path inside a value."""

from typing import Any, NamedTuple

from pydantic import RootModel

from ..conventions import TYPE
from ..errors import Refused
from ..protocol import Edit
from .locating import after_append, comparable, locate
from .objects import MISSING, SEQUENCES, SETS, construct, fields_of, hint_of_item
from .rebuilding import new_key, parse, rebuild
from .shown import resembles, shown


class Edited(NamedTuple):
    value: Any
    seen: Any
    """What was shown, with the same edit, by which a later edit's path is read."""


def edit_value(old: Any, seen: Any, hint: Any, path: list[Any], edit: Edit) -> Edited:
    """A changed copy of `old`, which itself stays as it is."""
    if not path and edit.operation == "append":
        return appended(old, seen, _append(old, hint, edit.text))
    if not path:
        new = rebuild(parse(edit.text, old, hint), old, hint)
        return Edited(new, seen if new is old or seen is MISSING else shown(new))
    if isinstance(old, RootModel) and (path[0] != "root" or isinstance(old.root, dict)):
        return _edit_root(old, seen, path, edit)
    seen, is_last = comparable(seen, old), len(path) == 1
    if is_last and (edit.span or edit.operation == "insert"):
        return _splice(old, seen, hint, path[0], edit)
    key, seen_key = locate(old, seen, path[0], may_add=is_last and edit.operation == "set")
    fields = fields_of(old)
    items = fields if fields is not None else _items(old)
    if key not in items:
        key = new_key(key, hint)
    seen_items = _items(seen) if seen is not MISSING else {}
    was_seen = seen_items.get(seen_key, MISSING)
    if is_last and edit.operation == "remove":
        if fields is not None and key not in (getattr(old, "model_extra", None) or ()):
            raise Refused(f"a {type(old).__name__} cannot lose a field. Set it to an empty value.")
        del items[key]
        seen_items.pop(seen_key, None)
    else:
        inner = edit_value(items.get(key, MISSING), was_seen, hint_of_item(hint, old, key), path[1:], edit)
        items[key], seen_items[seen_key] = inner
    if seen is not MISSING:
        seen = seen_items if isinstance(seen, dict) else list(seen_items.values())
    if fields is not None:
        return Edited(construct(type(old), items, items), seen)
    if isinstance(old, SETS) and was_seen in seen:  # an earlier edit gave another place the same item
        return Edited(type(old)([*items.values(), key]), seen)
    return Edited(items if isinstance(old, dict) else type(old)(items.values()), seen)


def _splice(old: Any, seen: Any, hint: Any, index: int, edit: Edit) -> Edited:
    """Inserts before an item, or removes or replaces a range. As with `append`, a list gives several items."""
    if not isinstance(old, SEQUENCES) or isinstance(old, SETS) or fields_of(old) is not None:
        raise Refused("only a list has places to insert at, or ranges")
    items = list(old)
    if seen is not MISSING and len(seen) != len(items):
        raise Refused(f"the graph loads {len(items)} items there, and {len(seen)} are shown. Set the list as a whole")
    start, stop, _ = slice(*(edit.span or (index, index))).indices(len(items))
    if edit.span and start >= stop:
        raise Refused(f"that range is empty. The list has {len(items)} items")
    if abs(index) > len(items) and not edit.span:
        raise Refused(f"the list has only {len(items)} items")
    for position in {start, max(start, stop - 1)} - {len(items)}:
        locate(old, seen, position, may_add=False)
    added = [] if edit.operation == "remove" else _new_items(old, hint, edit.text)
    items[start:stop] = added
    return Edited(type(old)(items), seen if seen is MISSING else [*seen[:start], *map(shown, added), *seen[stop:]])


def _items(container: Any) -> dict[Any, Any]:
    if isinstance(container, SETS):
        return {item: item for item in container}
    return dict(container if isinstance(container, dict) else enumerate(container))


def _edit_root(old: Any, seen: Any, path: list[Any], edit: Edit) -> Edited:
    """A RootModel is shown as its bare root if that is a dict, or if it is inside another model."""
    if isinstance(seen, dict) and TYPE in seen and not isinstance(old.root, dict):
        seen = seen.get("root", seen)
    root, seen = edit_value(old.root, seen, hint_of_item(Any, old, "root"), path, edit)
    return Edited(type(old)(root), seen)


def appended(old: Any, seen: Any, new: Any) -> Edited:
    is_current = seen is not MISSING and resembles(seen, shown(old))
    return Edited(new, after_append(seen, shown(new)) if is_current else seen)


def _append(old: Any, hint: Any, text: str) -> Any:
    if isinstance(old, RootModel):
        return type(old)(_append(old.root, hint_of_item(Any, old, "root"), text))
    if not isinstance(old, SEQUENCES):
        raise Refused("it is not a list, and has no reducer")
    return type(old)([*old, *_new_items(old, hint, text)])


def _new_items(old: Any, hint: Any, text: str) -> list[Any]:
    data = parse(text, next(iter(old), MISSING), hint_of_item(hint, old, 0))
    return list(rebuild(data if isinstance(data, list) else [data], old, hint))
