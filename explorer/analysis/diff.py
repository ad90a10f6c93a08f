"""What differs between two values, as paths."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from explorer.analysis.alignment import runs
from explorer.analysis.run_noise import NoiseFilter, without_shared_results
from explorer.history import delta
from explorer.values.messages import role_of, tool_calls_of
from explorer.values.model import ABSENT, Value, is_unreadable, item_id, same
from explorer.values.paths import Path
from explorer.values.preview import preview

_KEY_LENGTH = 2000  # items that begin alike, such as prompts, must still be told apart


class Difference(NamedTuple):
    path: Path
    """Into the later value; for what was removed, into the earlier one."""
    kind: Literal["added", "removed", "changed", "unknown"]
    """Unknown where what is stored differs, but one side cannot be read, or is a DeltaChannel's raw writes."""
    before: Value
    after: Value


def diff(before: Value, after: Value, path: Path = ()) -> Iterator[Difference]:
    """Every difference. List items that have an id pair by it."""
    return _diff(before, after, path, by_role=False)


def diff_runs(before: Value, after: Value) -> Iterator[Difference]:
    """What differs between the values of two runs. Messages pair by what they say; ids, timings and usage are equal."""
    noise = NoiseFilter()
    before, after = without_shared_results(before, after)
    for found in _diff(noise.quiet(before), noise.quiet(after), (), by_role=True):
        yield found._replace(before=noise.original(found.before), after=noise.original(found.after))


def _diff(before: Value, after: Value, path: Path, *, by_role: bool) -> Iterator[Difference]:
    if before is after:
        return
    if before is ABSENT or after is ABSENT:
        yield Difference(path, "added" if before is ABSENT else "removed", before, after)
    elif is_unreadable(before) or is_unreadable(after) or not delta.are_comparable(before, after):
        if not same(before, after):
            yield Difference(path, "unknown", before, after)
    elif type(before) is not type(after) or getattr(before, "type", None) != getattr(after, "type", None):
        yield Difference(path, "changed", before, after)
    elif isinstance(before, dict):
        for key in after | before:
            yield from _diff(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key), by_role=by_role)
    elif isinstance(before, list):
        for old, new in _align(before, after, by_role=by_role):
            yield from _diff(
                ABSENT if old is None else before[old],
                ABSENT if new is None else after[new],
                (*path, (old or 0) if new is None else new),
                by_role=by_role,
            )
    elif not same(before, after):
        yield Difference(path, "changed", before, after)


def _align(before: list[Value], after: list[Value], *, by_role: bool) -> Iterator[tuple[int | None, int | None]]:
    """Pairs the indexes of two lists, leaving out their common start and end."""
    start, old_end, new_end = 0, len(before), len(after)
    while start < min(old_end, new_end) and same(before[start], after[start]):
        start += 1
    while start < min(old_end, new_end) and same(before[old_end - 1], after[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    keys = (_key, _speaker_and_tools, role_of) if by_role else (_key,)
    for old_run, new_run in _stretches(before, after, range(start, old_end), range(start, new_end), keys):
        for a, b in zip_longest(old_run, new_run):
            if a is None or b is None:
                yield a, b
            elif item_id(before[a]) != item_id(after[b]) or (by_role and role_of(before[a]) != role_of(after[b])):
                yield from ((a, None), (None, b))
            else:
                yield a, b


def _stretches(
    before: list[Value], after: list[Value], old: range, new: range, keys: Sequence[Callable[[Value], Hashable]]
) -> Iterator[tuple[range, range]]:
    """Matches items by the first key, and what is left between those by the next."""
    if not (old and new and keys):
        yield old, new
        return
    for is_equal, a, b in runs([keys[0](before[n]) for n in old], [keys[0](after[n]) for n in new]):
        yield from _stretches(before, after, old[a.start : a.stop], new[b.start : b.stop], () if is_equal else keys[1:])


def _key(item: Value) -> Hashable:
    found = item_id(item)
    return preview(item, _KEY_LENGTH) if found is None else (found,)


def _speaker_and_tools(item: Value) -> Hashable:
    role = role_of(item)
    return role and (role, str(item.get("name")), *(call.name for call in tool_calls_of(item)))
