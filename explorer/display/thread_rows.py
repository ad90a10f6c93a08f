"""A thread in the screen's list: on one line where there is room, and on two beside the timeline."""

import re
from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text

from explorer.display import cells
from explorer.display.shortening import Namesakes, cut
from explorer.display.text import age, counted, error_line, visible
from explorer.history.choosing import ThreadFilter
from explorer.history.threads import ThreadSummary

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UUID_WIDTH, _TIMED_UUID_WIDTH = 9, 14
_AGE_WIDTH = 5
_ERROR_WIDTH = 12


class ThreadRows:
    """Draws threads that are listed near each other, so that their columns align and their names differ."""

    def __init__(
        self, threads: Sequence[ThreadSummary], titles: Mapping[str, str | None], findings: Mapping[str, str]
    ) -> None:
        self._titles, self._findings = titles, findings
        ids = [visible(thread.thread_id) for thread in threads]
        known = {visible(title) for thread in threads if (title := titles.get(thread.thread_id))}
        places = {self._place(thread) for thread in threads}
        self._ids, self._known, self._places = Namesakes(ids), Namesakes(known), Namesakes(places)
        # A UUID is known by its start, unless that is a time which others share.
        uuids = set(filter(_UUID.fullmatch, ids))
        self._uuid_width = _UUID_WIDTH if len({each[:8] for each in uuids}) == len(uuids) else _TIMED_UUID_WIDTH
        self._id_width = max((self._uuid_width if each in uuids else cell_len(each) for each in ids), default=0)
        self._title_width = max(map(cell_len, known), default=0)
        self._place_width = max(map(cell_len, places), default=0)
        self._has_errors = any(thread.error for thread in threads)

    def one_line(self, thread: ThreadSummary, width: int, *, with_place: bool = True) -> Text:
        """Status, id, title, where it stands, age. A title may take the room of a place that is empty."""
        room = width - 2 - _AGE_WIDTH
        id_width = min(self._id_width, max(room // 4, room * 2 // 3 - self._title_width))
        room -= id_width + 2
        place_width = min(room if self._has_errors else self._place_width, max(room // 3, room - self._title_width - 2))
        if place_width < self._place_width + 2 + _ERROR_WIDTH:
            place_width = min(place_width, self._place_width)  # no error would fit
        if not (with_place and (self._place(thread) or thread.error)):
            place_width = 0
        title_width = room - place_width - (2 if place_width else 0)
        title = _padded(Text(self._title(thread, title_width)), room - place_width)
        short_id = Text(self._id(thread, id_width), "dim" if self._titles.get(thread.thread_id, "…") else "")
        start = Text.assemble(cells.status_mark(thread.status), " ", _padded(short_id, id_width + 2), title)
        return _with_age(start + self._state(thread, place_width) if place_width else start, thread, width)

    def title_line(self, thread: ThreadSummary, width: int) -> Text:
        """The first of two lines. A thread without a title goes by its id."""
        name = self._ids.shorten(visible(thread.thread_id), width - 2) if self._is_untitled(thread) else None
        return Text.assemble(cells.status_mark(thread.status), " ", name or self._title(thread, width - 2))

    def detail_line(self, thread: ThreadSummary, width: int) -> Text:
        room = width - 2 - _AGE_WIDTH
        place_width = min(cell_len(self._place(thread)), room // 2)
        id_width = room - place_width - 2 if place_width else room
        short_id = "" if self._is_untitled(thread) else f"{self._id(thread, id_width)}  "
        line = Text.assemble("  ", (short_id, "dim"), self._state(thread, room - cell_len(short_id)))
        return _with_age(line, thread, width)

    def _is_untitled(self, thread: ThreadSummary) -> bool:
        """Not if its title has yet to be read."""
        return self._titles.get(thread.thread_id, "") is None

    def _id(self, thread: ThreadSummary, width: int) -> str:
        is_uuid = _UUID.fullmatch(thread.thread_id)
        return self._ids.shorten(visible(thread.thread_id), min(width, self._uuid_width) if is_uuid else width)

    def _title(self, thread: ThreadSummary, width: int) -> str:
        return self._known.shorten_sentence(visible(self._titles.get(thread.thread_id) or ""), width)

    def _place(self, thread: ThreadSummary) -> str:
        """A finding says more than a node. Every hook of an agent is named `…Middleware.hook`, which tells nothing."""
        if finding := self._findings.get(thread.thread_id):
            return f"⚠ {finding}"
        return visible(cells.thread_place(thread)).replace("Middleware.", ".")

    def _state(self, thread: ThreadSummary, width: int) -> Text:
        place = self._places.shorten(self._place(thread), width)
        left = width - cell_len(place) - 2
        error = f"  {cut(visible(error_line(thread.error)), left)}" if thread.error and left >= _ERROR_WIDTH else ""
        is_flawed = thread.status != "failed" and self._findings.get(thread.thread_id)
        return Text.assemble((place, "yellow" if is_flawed else cells.COLOURS[thread.status]), (error, "dim"))


def titled(action: str, chosen: ThreadFilter) -> str:
    """The title of a dialog that acts on many threads."""
    return action if chosen.ids is None else f"{action} · only the {counted(len(chosen.ids), 'filtered thread')}"


def _padded(text: Text, width: int) -> Text:
    cell = Text.assemble(text)
    cell.truncate(max(width, 0), overflow="crop", pad=True)
    return cell


def _with_age(line: Text, thread: ThreadSummary, width: int) -> Text:
    return _padded(line, width - _AGE_WIDTH).append(age(thread.updated_at).rjust(_AGE_WIDTH), "dim")
