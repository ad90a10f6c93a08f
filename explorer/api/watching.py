"""What `Database.watch` returns."""

from explorer.history.feed import Listing, ThreadFeed

__all__ = ["Listing", "ThreadFeed"]
