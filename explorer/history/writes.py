"""The values that tasks wrote, read without the checkpoints around them, which may be a thousand times larger."""

from explorer.history.timeline import Timeline
from explorer.storage.store import WriteRow

_PAGE = 64
_PAGES_KEPT = 3
_SMALL = 2**15
_LARGEST = 2**24


class WriteReader:
    """Fetches a page of neighbouring checkpoints' small writes at a time, in bounded memory."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._pages: dict[int, dict[str, dict[str, list[WriteRow]]]] = {}

    def small(self, checkpoint_id: str, channel: str) -> list[WriteRow]:
        """In the order in which they were written. A large one comes without its data."""
        if self._timeline.store.pages_history:  # the writes came with the checkpoint, and its neighbours may not have
            return self._fetch([checkpoint_id], channel, _SMALL).get(checkpoint_id, [])
        number = self._timeline.position(checkpoint_id) // _PAGE
        if number not in self._pages:
            self._pages = dict([*self._pages.items(), (number, {})][-_PAGES_KEPT:])
        page = self._pages[number]
        if channel not in page:
            page[channel] = self._fetch(self._timeline.ids[number * _PAGE : (number + 1) * _PAGE], channel, _SMALL)
        return page[channel].get(checkpoint_id, [])

    def whole(self, checkpoint_id: str, channel: str, largest: int = _LARGEST) -> list[WriteRow]:
        rows = self.small(checkpoint_id, channel)
        if all(row.data is not None for row in rows):
            return rows
        return self._fetch([checkpoint_id], channel, largest).get(checkpoint_id, [])

    def _fetch(self, ids: list[str], channel: str, largest: int) -> dict[str, list[WriteRow]]:
        timeline = self._timeline
        return timeline.store.channel_writes(timeline.thread_id, timeline.ns, ids, channel, largest)
