"""Sends a reply a page at a time. A cursor goes on in the same reading, so a writer cannot shift what follows."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from explorer.display.text import visible
from explorer.errors import Cancelled, NotFound, Refusal
from explorer.mcp.calls import Call, Reply
from explorer.mcp.fence import escaped, fenced

PAGE, LARGEST_PAGE = 4000, 20_000
"""In characters."""
_KEPT = 8
_MINUTES = 15


class Page(NamedTuple):
    text: str
    is_error: bool = False


class _Reading:
    def __init__(self, call: Call, reply: Reply) -> None:
        self.call, self.lock = call, threading.Lock()
        self.cursor = ""
        """Names the next page. Empty after the last."""
        self.last: tuple[str, Page] | None = None
        """The page that was sent last, for a client that lost it and asks again."""
        self.timer: threading.Timer | None = None
        self.if_cut = reply.if_cut
        self._pieces, self._unsent = _pieces(call, reply), ""

    def take(self, size: int) -> str:
        while len(self._unsent) <= size and (piece := next(self._pieces, None)) is not None:
            self._unsent += escaped(piece)
        text = escaped(self._unsent)  # a tag may span two pieces
        end = len(text) if len(text) <= size else text.rfind("\n", size // 2, size) + 1 or size
        self._unsent = text[end:]
        self.cursor = secrets.token_hex(4) if self._unsent else ""
        return text[:end]

    def close(self) -> None:
        self._pieces, self._unsent = iter(()), ""
        self.call.close()


def _lines(call: Call, body: Iterable[str]) -> Iterator[str]:
    """What was read before a refusal is still sent."""
    has_begun = False
    try:
        for line in body:
            has_begun = True
            yield line
    except Refusal as refusal:
        if not has_begun or isinstance(refusal, Cancelled):
            raise
        yield f"INCOMPLETE, since the rest cannot be read: {call.masker.text(refusal.cause)}"


def _pieces(call: Call, reply: Reply) -> Iterator[str]:
    is_text = isinstance(reply.body, str)
    for text in [reply.body] if isinstance(reply.body, str) else _lines(call, reply.body):
        for start in range(0, len(text), PAGE):
            piece = text[start : start + PAGE]
            yield piece if is_text else visible(piece)  # stored text cannot start a line of its own
        if not is_text:
            yield "\n"


class Pages:
    """The readings that have more to send. Each holds its database open, so they are few and they expire."""

    def __init__(self) -> None:
        self._readings: list[_Reading] = []
        self._lock = threading.Lock()

    def first(self, call: Call, reply: Reply) -> Page:
        """Takes the call over, and closes it."""
        reading = _Reading(call, reply)
        body = reading.take(PAGE)
        caveats = "".join(f"Mind: {escaped(visible(caveat[:400]))}\n" for caveat in call.caveats())
        page = self._page(reading, caveats + body, reply.note, reply.is_error)
        if reading.cursor:
            self._keep(reading)
        return page

    def more(self, cursor: str, chars: int = 2 * PAGE) -> Page:
        """A cancelled call still finishes its page, which the same cursor then gives."""
        with self._lock:
            readings = list(self._readings)
        for reading in readings:
            if cursor and cursor in (reading.cursor, reading.last and reading.last[0]):
                with reading.lock:
                    if cursor == reading.cursor:
                        reading.last = cursor, self._next(reading, chars)
                    if reading.last and reading.last[0] == cursor:
                        return reading.last[1]
        raise NotFound(
            f"That cursor is unknown, used or expired: the last {_KEPT} results are kept for {_MINUTES} minutes."
            " Call the tool again."
        )

    def _next(self, reading: _Reading, chars: int) -> Page:
        try:
            page = self._page(reading, reading.take(chars))
        except Exception:
            self._drop(reading)  # what is left of it would pass for the end
            raise
        self._keep(reading)
        return page

    def _page(self, reading: _Reading, body: str, note: str = "", is_error: bool = False) -> Page:
        if not reading.cursor:
            reading.close()
        if reading.if_cut and "…" in body:
            note, reading.if_cut = f"{note} {reading.if_cut}".strip(), ""
        rest = f'There is more: more(cursor="{reading.cursor}")' if reading.cursor else ""
        return Page("\n".join(filter(None, (body and fenced(body), note, rest))) or "Empty.", is_error)

    def _keep(self, reading: _Reading) -> None:
        if reading.timer:
            reading.timer.cancel()
        reading.timer = threading.Timer(_MINUTES * 60, self._drop_if_idle, [reading])
        reading.timer.daemon = True
        reading.timer.start()
        with self._lock:
            self._readings = [*(each for each in self._readings if each is not reading), reading]
            oldest = self._readings[:-_KEPT]
        for each in oldest:
            self._drop_if_idle(each)

    def _drop_if_idle(self, reading: _Reading) -> None:
        if reading.lock.acquire(blocking=False):
            try:
                self._drop(reading)
            finally:
                reading.lock.release()

    def _drop(self, reading: _Reading) -> None:
        with self._lock:
            self._readings = [each for each in self._readings if each is not reading]
        if reading.timer:
            reading.timer.cancel()
        reading.cursor = ""
        reading.close()

    def close(self) -> None:
        for reading in list(self._readings):
            reading.call.cancel()
            with reading.lock:
                self._drop(reading)
