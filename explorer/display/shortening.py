"""Shortens ids and names so that what tells them apart stays."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from os.path import commonprefix

from rich.cells import cell_len, set_cell_size

_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W_]+")
_START = 4
_LONGEST = 500


class Namesakes:
    """Names that are shown together. Pass them through `visible` first, since that changes their width."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(set(names))

    def shorten(self, name: str, width: int) -> str:
        """At most `width` cells: `3VERSES_1919_batch_07:taweel` may become `3VERSES_1…07:taweel`."""
        if cell_len(name) <= width:
            return name
        forks = [fork for fork in self._forks(name) if fork < _LONGEST]
        if not forks or forks[-1] < len(cut(name, width)) - 1:
            return cut(name, width)
        name, kept = name[:_LONGEST], set[int]()

        def keep(positions: Iterable[int]) -> None:
            for position in positions:
                if cell_len(_with_gaps(name, kept | {position})) > width:
                    return
                kept.add(position)

        # A name that another one begins with differs by ending.
        words = [(fork, *_word_at(name, fork)) for fork in (min(fork, len(name) - 1) for fork in reversed(forks))]
        keep(fork for fork, _, _ in words)
        for fork, start, end in words:
            if end - start <= width // 2:
                keep([*range(fork, end), *range(fork, start - 1, -1)])
        keep(range(min(_START, width // 4)))
        fork, start, _ = words[0]
        keep(range(fork, max(start, fork - width // 2) - 1, -1))
        keep(range(fork, len(name)))
        keep(range(len(name)))
        return _with_gaps(name, kept) if kept else cut(name, width)

    def shorten_sentence(self, text: str, width: int) -> str:
        """For prose, which bears only one gap: where a template's words end, and this text's own begin."""
        plain = cut(text, width)
        if plain == text or not self._is_shared(plain[:-1]):
            return plain
        fork = next((fork for fork in self._forks(text) if fork >= len(plain) - 1), None)
        if fork is None or fork == len(text):
            return plain
        start = max(_word_at(text, fork)[0], fork - width // 4)
        opening = cut(text, max(width // 2, width - cell_len(text[start:])))
        if text[len(opening) - 1] != " " and (space := opening.rfind(" ")) >= width // 4:
            opening = opening[:space] + "…"
        # If the opening would hide an earlier difference, the gap would make more namesakes than it parts.
        if sum(len(opening) - 1 <= each < len(plain) - 1 for each in self._forks(text)) > 1:
            return plain
        return opening + cut(text[start:], width - cell_len(opening))

    def _is_shared(self, start: str) -> bool:
        second = bisect_left(self._names, start) + 1
        return second < len(self._names) and self._names[second].startswith(start)

    def _forks(self, name: str) -> Iterator[int]:
        """Each position at which some other name parts from this one, in rising order."""
        names, low, high = self._names, 0, len(self._names)
        while low < high and not (names[low] == name == names[high - 1]):
            fork = len(commonprefix([names[low], names[high - 1], name]))  # noqa: RUF071 (these are no paths)
            yield fork
            if fork == len(name):
                return
            start = name[: fork + 1]
            low = bisect_left(names, start, low, high)
            high = bisect_right(names, start, low, high, key=lambda other: other[: len(start)])


def cut(text: str, width: int) -> str:
    """The start of the text, in at most `width` cells."""
    if (start := text[: width + 1]).isascii():  # Rich would measure all the rest, character by character
        text = start
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)).rstrip() + "…"


def _word_at(name: str, position: int) -> tuple[int, int]:
    spans = (word.span() for word in _WORD.finditer(name))
    return next(((start, end) for start, end in spans if start <= position < end), (position, position + 1))


def _with_gaps(name: str, kept: set[int]) -> str:
    runs = ((is_kept, "".join(name[n] for n in run)) for is_kept, run in groupby(range(len(name)), kept.__contains__))
    return "".join(text if is_kept or cell_len(text) == 1 else "…" for is_kept, text in runs)
