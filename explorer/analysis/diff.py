"""What differs between two values, as paths."""

from collections.abc import Hashable, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from explorer.analysis.alignment import runs
from explorer.history import delta
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.values.model import ABSENT, Value, is_unreadable, item_id, same
from explorer.values.paths import Path
from explorer.values.preview import preview

_KEY_LENGTH = 2000  # items that begin alike, such as prompts, must still be told apart


class Difference(NamedTuple):
    path: Path
    """Into the later value; for what was removed, into the earlier one."""
    kind: Literal["added", "removed", "changed", "unknown"]
    """Unknown where what is stored differs, but one side cannot be read."""
    before: Value
    after: Value


class Comparison(NamedTuple):
    differences: Iterator[Difference]
    guessed: dict[str, str]
    """The keys whose differences rest on a guess at a DeltaChannel's reducer, each with its caveat."""


def compare(reader: StateReader, earlier: Step | None, later: Step) -> Comparison:
    before, after = reader.read_pair(earlier, later)
    old, new = reader.read(earlier).guessed if earlier else {}, reader.read(later).guessed
    guessed = {
        key: delta.caveat((after if key in new else before)[key])
        for key in old | new
        if old.get(key) != new.get(key) or not same(before[key], after[key])
    }
    return Comparison(diff(before, after), guessed)


def diff(before: Value, after: Value, path: Path = ()) -> Iterator[Difference]:
    if before is after:
        return
    if before is ABSENT or after is ABSENT:
        yield Difference(path, "added" if before is ABSENT else "removed", before, after)
    elif is_unreadable(before) or is_unreadable(after):
        if not same(before, after):
            yield Difference(path, "unknown", before, after)
    elif type(before) is not type(after) or getattr(before, "type", None) != getattr(after, "type", None):
        yield Difference(path, "changed", before, after)
    elif isinstance(before, dict):
        for key in after | before:
            yield from diff(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list):
        for old, new in _align(before, after):
            yield from diff(
                ABSENT if old is None else before[old],
                ABSENT if new is None else after[new],
                (*path, (old or 0) if new is None else new),
            )
    elif not same(before, after):
        yield Difference(path, "changed", before, after)


def _align(before: list[Value], after: list[Value]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs the indexes of two lists, leaving out their common start and end. Items that have an id pair by it."""
    start, old_end, new_end = 0, len(before), len(after)
    while start < min(old_end, new_end) and same(before[start], after[start]):
        start += 1
    while start < min(old_end, new_end) and same(before[old_end - 1], after[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    old, new = range(start, old_end), range(start, new_end)
    stretches = [(old, new)]
    if old and new:
        found = runs([_key(before[n]) for n in old], [_key(after[n]) for n in new])
        stretches = [(old[a.start : a.stop], new[b.start : b.stop]) for _, a, b in found]
    for old_run, new_run in stretches:
        for a, b in zip_longest(old_run, new_run):
            if a is not None and b is not None and item_id(before[a]) != item_id(after[b]):
                yield from ((a, None), (None, b))
            else:
                yield a, b


def _key(item: Value) -> Hashable:
    found = item_id(item)
    return preview(item, _KEY_LENGTH) if found is None else (found,)
