"""The server's list of threads, a page at a time, and the changes in it."""

import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from explorer.errors import CannotRead
from explorer.storage.server.client import Client, Declined
from explorer.storage.server.replies import ThreadRecord

_PAGE = 500
_WATCHED = 50
_POLL_SECONDS = 1.0
_FIELDS = ["thread_id", "status", "updated_at", "metadata"]
_UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)


def records(client: Client, page: int = _PAGE, **filters: Any) -> Iterator[ThreadRecord]:
    """The most recently updated first, without their values, questions and errors."""
    options = {"sort_by": "updated_at", "sort_order": "desc", **filters}
    options |= {} if client.is_aegra else {"select": _FIELDS}
    seen: set[str] = set()
    offset = 0
    while True:
        try:
            found = client.post("/threads/search", list[ThreadRecord], limit=page, offset=offset, **options)
        except Declined as declined:
            if declined.status in (404, 405):
                raise CannotRead(f"{client.address.url} is no Agent Server: it has no /threads/search.") from None
            raise
        new = [record for record in found if record.thread_id not in seen]  # an update moves the others down
        seen.update(record.thread_id for record in new)
        yield from new
        if len(found) < page or not new:
            return
        offset, page = offset + page, _PAGE


def id_at_update(record: ThreadRecord) -> str:
    """The lowest checkpoint id of the moment at which the server last updated the thread."""
    try:
        moment = datetime.fromisoformat(record.updated_at)
    except ValueError:
        moment = _UUID_EPOCH
    ticks = (moment.replace(tzinfo=moment.tzinfo or UTC) - _UUID_EPOCH) // timedelta(microseconds=1) * 10
    return f"{ticks >> 28:08x}-{ticks >> 12 & 0xFFFF:04x}-6{ticks & 0xFFF:03x}-8000-000000000000"


class ServerChanges:
    """Asks for the most recently updated threads, and for the busy ones, whose steps do not update their record."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._seen = self._survey({})
        self._due = 0.0

    def poll(self) -> Collection[str] | None:
        if time.monotonic() < self._due:
            return ()
        before, self._seen = self._seen, self._survey(self._seen)
        oldest = min((at for at, _ in self._seen.values()), default="") if len(self._seen) >= _WATCHED else ""
        deleted = {key for key, (at, _) in before.items() if key not in self._seen and at >= oldest}
        busy = {record.thread_id for record in records(self._client, status="busy")}
        self._due = time.monotonic() + _POLL_SECONDS
        return {key for key, stamp in self._seen.items() if before.get(key) != stamp} | deleted | busy

    def _survey(self, before: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
        """Reads on until it is past what has changed."""
        found: dict[str, tuple[str, str]] = {}
        newest = max((at for at, _ in before.values()), default=None)
        listed = records(self._client, _WATCHED)
        while page := list(islice(listed, _WATCHED)):
            found.update((record.thread_id, (id_at_update(record), record.status)) for record in page)
            if newest is None or id_at_update(page[-1]) <= newest:
                break
        return found
