"""Loads the thread list, then follows the database, in a thread of its own."""

import threading
import time

from textual.dom import DOMNode
from textual.message import Message

from explorer.api.database import Database
from explorer.api.watching import Listing, ThreadFeed
from explorer.tui.background import describe_failure
from explorer.tui.pace import pace_of

_POLL_SECONDS = 0.3
_RETRY_SECONDS = 2.0
_FIRST_PAGE_SECONDS = 0.05
_REDRAW_SECONDS = 0.25


class Listed(Message):
    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self.listing = listing


class Disconnected(Message):
    def __init__(self, reason: str) -> None:
        super().__init__()
        self.reason = reason


class Watcher(threading.Thread):
    def __init__(self, database: Database, feed: ThreadFeed, receiver: DOMNode) -> None:
        super().__init__(daemon=True)
        self._database, self._feed, self._receiver = database, feed, receiver
        self._pace = pace_of(receiver)
        self._stopped, self._has_answered = threading.Event(), threading.Event()
        self._first_page: Listing | None = None

    def first_page(self) -> Listing | None:
        """Waits a moment for it, so that the first frame has the threads. It is posted too, like every page."""
        self._has_answered.wait(_FIRST_PAGE_SECONDS)
        return self._first_page

    def stop(self) -> None:
        self._stopped.set()

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._follow(self._feed)
            except Exception as error:
                self._receiver.post_message(Disconnected(describe_failure(error)))
                self._has_answered.set()
                self._feed = self._database.watch()
                self._stopped.wait(_RETRY_SECONDS)

    def _follow(self, feed: ThreadFeed) -> None:
        due = 0.0
        for page in feed.load():
            if self._stopped.is_set():
                return
            self._first_page = self._first_page or page
            self._has_answered.set()
            self._pace.wait_for_first_frame()
            is_one_of_many = page.changed == () and len(page.threads) < (page.total or 0)
            if not is_one_of_many or time.monotonic() >= due:  # each costs the screen a frame
                self._receiver.post_message(Listed(page))
                due = time.monotonic() + _REDRAW_SECONDS
            self._pace.give_way()
        while not self._stopped.wait(_POLL_SECONDS):
            if listing := feed.poll():
                self._receiver.post_message(Listed(listing))
