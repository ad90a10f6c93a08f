"""Finds the live item that the user saw at a path. `seen` is what was shown there, or MISSING if nothing was."""

from typing import Any, NamedTuple

from ..errors import Refused
from .objects import MISSING, SEQUENCES, SETS, field_shown_as, fields_of
from .shown import Unordered, is_label, key_names, resembles, shown, stored_key

_LISTED = 30


class Place(NamedTuple):
    key: Any
    """In the live container: a key, a field's name, an index, or a set's item itself."""
    seen_key: Any
    """In what was shown of the container."""


def comparable(seen: Any, container: Any) -> Any:
    """What was shown of a container, or how it would be shown if its items were not."""
    if isinstance(seen, dict | list) and not is_label(seen):
        return seen
    return shown(container) if isinstance(container, SETS) else MISSING


def locate(container: Any, seen: Any, part: str | int, *, may_add: bool) -> Place:
    fields = fields_of(container)
    if fields is not None and isinstance(container, tuple) and isinstance(part, int):
        position = _position(container, MISSING, part)  # inside a pydantic model, a named tuple loses its names
        return Place(list(fields)[position], position if isinstance(seen, list) else list(fields)[position])
    if fields is not None:
        if (name := field_shown_as(container, part)) not in fields:
            raise _no_such(part, ", ".join(list(fields)[:_LISTED]))
        return Place(name, list(fields).index(name) if isinstance(seen, list) else part)
    if not isinstance(container, (dict, *SEQUENCES)):
        if isinstance(seen, dict | list):
            raise Refused(f"a {type(container).__name__} can only be set as a whole")
        raise _no_such(part, "")
    if seen is not MISSING and isinstance(seen, dict) != isinstance(container, dict):
        raise Refused(f"the graph loads this as a {type(container).__name__}, unlike what is shown. Set it as a whole")
    if isinstance(container, dict):
        return _entry(container, part, may_add=may_add)
    position = _position(container, seen, part)
    if isinstance(container, SETS):
        return Place(_member(container, seen[position]), position)
    if seen is not MISSING and not _is_in_place(container, seen, position):
        raise Refused(
            "the graph loads another item there than the one that is shown, as when a pending edit or a validator "
            "changes the list. Set the list as a whole"
        )
    return Place(position, position)


def _no_such(part: str | int, contents: str) -> Refused:
    return Refused(f"there is no {part!r} in that place, which has {contents or 'nothing'}")


def _entry(container: dict[Any, Any], part: str | int, *, may_add: bool) -> Place:
    places = list(map(Place, container, key_names(container)))
    for place in places:
        if place.seen_key == part or (type(key := stored_key(place.key)) is int and key == part):
            return place
    if part in container:  # Python takes 1, 1.0 and True for one key
        return next(place for place in places if place.key == part)
    if not may_add:
        raise _no_such(part, ", ".join(place.seen_key for place in places[:_LISTED]))
    return Place(part, key_names([*container, part])[-1])


def _position(container: Any, seen: Any, part: str | int) -> int:
    count = len(container if seen is MISSING else seen)
    if not isinstance(part, int) or not -count <= part < count:
        raise _no_such(part, f"{count} items")
    return part % count


def _member(container: Any, seen: Any) -> Any:
    """A set has no order, so its item is told by what it looks like."""
    found = [item for item in container if resembles(seen, shown(item))]
    if len(found) != 1:
        raise Refused(f"the set has {len(found)} items that look like the one that is shown. Set it as a whole")
    return found[0]


def _is_in_place(container: Any, seen: list[Any], position: int) -> bool:
    is_as_long = len(seen) == len(container)
    if is_label(seen[position]):
        return is_as_long
    if position < len(container) and resembles(seen[position], shown(container[position])):
        return True
    # Loading may have changed the item where it stands, but must not have moved it.
    return is_as_long and not any(resembles(seen[position], shown(item)) for item in container)


def after_append(seen: Any, live: Any) -> Any:
    """`live`, which comes from `shown`, with the items of each set still numbered as they were in `seen`."""
    if resembles(seen, live):
        return {**live, **seen} if isinstance(seen, dict) and isinstance(live, dict) else seen
    if isinstance(seen, dict) and isinstance(live, dict):
        return {key: after_append(seen[key], item) if key in seen else item for key, item in live.items()}
    if not isinstance(seen, list) or not isinstance(live, list):
        return live
    if isinstance(live, Unordered):
        known = set(map(repr, seen))
        return seen + [item for item in live if repr(item) not in known and not any(resembles(s, item) for s in seen)]
    items, start = [], 0
    for item in live:
        found = next((n for n in range(start, len(seen)) if resembles(seen[n], item)), None)
        items.append(item if found is None else seen[found])
        start = start if found is None else found + 1
    return items
