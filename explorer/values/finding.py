"""Finds text in a value, ignoring case."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from explorer.values.decode import decode
from explorer.values.model import ABSENT, Opaque, Scalar, Value, is_unreadable
from explorer.values.paths import Path
from explorer.values.wire import Bytes

_BEFORE, _AFTER = 14, 80
_NOT_STORED_AS_TEXT = re.compile(r"[-0-9a-f.:+/\\ t]+")  # numbers, dates and UUIDs are spelled out only when decoded
_LARGE = 2**20
FOLDS_TO_ASCII = (
    "\xdf\u0130\u0149\u017f\u01f0\u1e96\u1e97\u1e98\u1e99\u1e9a\u1e9e\u212a\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06"
)
"""Every other character whose folded form holds an ASCII letter, such as ß."""

points_elsewhere = re.compile(rb"(\xc7.|[\xd4-\xd8])\x08", re.DOTALL).match
"""Whether a value is the msgpack extension that stands for a transcript, whose text the saver keeps apart."""


class Match(NamedTuple):
    path: Path
    text: str
    position: int
    """In the case-folded text."""


class Needle:
    def __init__(self, text: str) -> None:
        self.text = text.casefold()
        self.shows_in_bytes = not _NOT_STORED_AS_TEXT.fullmatch(self.text) and "/" not in self.text
        # Letters of the category Lo, as in Chinese or Arabic, have no case.
        self._has_only_ascii_case = all(each.isascii() or unicodedata.category(each) == "Lo" for each in self.text)
        self._look_alikes = [each.encode() for each in FOLDS_TO_ASCII if _can_overlap(each.casefold(), self.text)]
        self.unread: set[Opaque] = set()
        """What it was asked to look into, and could not."""

    def note(self, value: Value) -> None:
        if is_unreadable(value):
            self.unread.add(value)

    def may_be_in(self, wire: str, data: Bytes | None) -> bool:
        """A cheap test that spares most values their decoding."""
        if data is None or wire not in ("msgpack", "json") or points_elsewhere(memoryview(data)):
            self.note(decode(wire, data))
            return False
        if len(data) > _LARGE or not self.shows_in_bytes:  # for a large one, the test would need two more copies
            return True
        stored = bytes(data)
        return (wire == "json" and b"\\" in stored) or self.is_in_bytes(stored)

    def is_in_bytes(self, data: bytes) -> bool:
        # One curly quote makes `casefold` several times slower, and `lower` is as good for most words.
        if self._has_only_ascii_case and not any(each[:1] in data and each in data for each in self._look_alikes):
            return self.text.encode() in data.lower()
        return self.text in data.decode(errors="ignore").casefold()

    def matches(self, value: Value, path: Path) -> Iterator[Match]:
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if type(item) is str:  # most items are, and need no generator of their own
                    if (position := item.casefold().find(self.text) if len(item) < _LARGE else self._find(item)) >= 0:
                        yield Match((*path, key), item, position)
                elif item or item == 0:
                    yield from self.matches(item, (*path, key))
        elif isinstance(value, Opaque):
            self.note(value)
        elif value is not None and value is not ABSENT and not isinstance(value, bytes | bool):
            text = str(value.value if isinstance(value, Scalar) else value)
            if (position := self._find(text)) >= 0:
                yield Match(path, text, position)

    def _find(self, text: str) -> int:
        """Folds a part at a time, so that a large text is never copied whole."""
        passed, folded = 0, ""
        for start in range(0, len(text) or 1, _LARGE):
            overlap = folded[-len(self.text) :]
            passed += len(folded) - len(overlap)
            folded = overlap + text[start : start + _LARGE].casefold()
            if (position := folded.find(self.text)) >= 0:
                return passed + position
        return -1

    def excerpt(self, match: Match) -> str:
        _, text, position = match
        if not text.isascii() and len(text[:position].casefold()) != position:  # ß folds to two letters
            position = bisect_right(range(position + 1), position, key=lambda n: len(text[:n].casefold())) - 1
        start, end = max(position - _BEFORE, 0), position + len(self.text) + _AFTER
        return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _can_overlap(part: str, text: str) -> bool:
    at_an_end = (text.startswith(part[cut:]) or text.endswith(part[:cut]) for cut in range(1, len(part)))
    return part in text or text in part or any(at_an_end)
