"""Loads the thread list, then follows the database, in a thread of its own."""

import threading
from dataclasses import dataclass

from textual.message import Message
from textual.message_pump import MessagePump

from explorer.api.database import Database
from explorer.api.watching import Listing, ThreadFeed
from explorer.tui.background import describe_failure

_POLL_SECONDS = 0.3
_RETRY_SECONDS = 2.0


@dataclass
class Listed(Message):
    listing: Listing


@dataclass
class Disconnected(Message):
    reason: str


class Watcher(threading.Thread):
    def __init__(self, database: Database, feed: ThreadFeed, receiver: MessagePump) -> None:
        super().__init__(daemon=True)
        self._database, self._feed, self._receiver = database, feed, receiver
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._follow(self._feed)
            except Exception as error:
                self._receiver.post_message(Disconnected(describe_failure(error)))
                self._feed = self._database.watch()
                self._stopped.wait(_RETRY_SECONDS)

    def _follow(self, feed: ThreadFeed) -> None:
        for page in feed.load():
            if self._stopped.is_set():
                return
            self._receiver.post_message(Listed(page))
        while not self._stopped.wait(_POLL_SECONDS):
            if listing := feed.poll():
                self._receiver.post_message(Listed(listing))
