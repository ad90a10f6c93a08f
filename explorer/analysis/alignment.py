"""Which items of two sequences correspond. difflib alone would take minutes over a few thousand items."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_FEW = 50 * 50  # pairs of items; difflib is cubic at worst
_Pairs = list[tuple[int, int]]


class Run(NamedTuple):
    is_equal: bool
    old: range
    new: range


def runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Run]:
    """Equal and unequal stretches in turn, which together cover both sequences."""
    pairs = _pairs(old, new, 0, 0, by_unique=True)
    a = b = position = 0
    while position < len(pairs):
        x, y = pairs[position]
        length = 1
        while position + length < len(pairs) and pairs[position + length] == (x + length, y + length):
            length += 1
        if (a, b) != (x, y):
            yield Run(False, range(a, x), range(b, y))
        a, b, position = x + length, y + length, position + length
        yield Run(True, range(x, a), range(y, b))
    if (a, b) != (len(old), len(new)):
        yield Run(False, range(a, len(old)), range(b, len(new)))


def _pairs(old: Sequence[Hashable], new: Sequence[Hashable], a: int, b: int, *, by_unique: bool) -> _Pairs:
    """`a` and `b` are where the two parts begin in the whole. Items that occur once are paired first."""
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    while start + end < shorter and old[-1 - end] == new[-1 - end]:
        end += 1
    pairs = [(a + n, b + n) for n in range(start)]
    tail = [(a + len(old) - n, b + len(new) - n) for n in range(end, 0, -1)]
    old, new, a, b = old[start : len(old) - end], new[start : len(new) - end], a + start, b + start
    if not old or not new:
        return pairs + tail
    if len(old) * len(new) <= _FEW:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        pairs += [(a + x + n, b + y + n) for x, y, length in blocks for n in range(length)]
    elif by_unique:
        in_old, in_new = Counter(old), Counter(new)
        unique = [(x, y) for x, y in _by_occurrence(old, new) if in_old[old[x]] == in_new[old[x]] == 1]
        left = right = 0
        for x, y in [*_in_order(unique), (len(old), len(new))]:
            pairs += _pairs(old[left:x], new[right:y], a + left, b + right, by_unique=False)
            pairs.append((a + x, b + y))
            left, right = x + 1, y + 1
        pairs.pop()  # the end is no pair
    else:
        by_place = [(n, n) for n, (one, other) in enumerate(zip(old, new, strict=False)) if one == other]
        pairs += [(a + x, b + y) for x, y in max(by_place, _in_order(_by_occurrence(old, new)), key=len)]
    return pairs + tail


def _by_occurrence(old: Sequence[Hashable], new: Sequence[Hashable]) -> _Pairs:
    """Pairs the first of each item with its first, the second with its second, and so on."""
    places: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for y, item in enumerate(new):
        places[item].append(y)
    return [(x, places[item].popleft()) for x, item in enumerate(old) if places.get(item)]


def _in_order(pairs: _Pairs) -> _Pairs:
    """The most pairs that do not cross: a longest increasing subsequence."""
    ends: list[int] = []
    lengths = []
    for _, y in pairs:
        lengths.append(length := bisect_left(ends, y))
        ends[length : length + 1] = [y]
    kept: _Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(kept):
            kept.append(pair)
    return kept[::-1]
