"""Finds text in a value, ignoring case."""

import re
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
_TRANSCRIPT = re.compile(rb"(\xc7.|[\xd4-\xd8])\x08", re.DOTALL)  # a msgpack extension that only points to the text


class Match(NamedTuple):
    path: Path
    text: str
    position: int
    """In the case-folded text."""


class Needle:
    def __init__(self, text: str) -> None:
        self.text = text.casefold()
        self._in_bytes = not _NOT_STORED_AS_TEXT.fullmatch(self.text) and "/" not in self.text
        self.unread: set[Opaque] = set()
        """What it was asked to look into, and could not."""

    def note(self, value: Value) -> None:
        if is_unreadable(value):
            self.unread.add(value)

    def may_be_in(self, wire: str, data: Bytes | None) -> bool:
        """A cheap test that spares most values their decoding."""
        if data is None or wire not in ("msgpack", "json") or _TRANSCRIPT.match(memoryview(data)):
            self.note(decode(wire, data))
            return False
        if len(data) > _LARGE:
            return True  # the test would need two more copies of it
        stored = str(memoryview(data), "utf-8", "ignore")
        return not self._in_bytes or (wire == "json" and "\\" in stored) or self.text in stored.casefold()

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
