"""What `Database.watch` returns."""

from explorer.history.details import ThreadDetails
from explorer.history.feed import Listing, ThreadFeed

__all__ = ["Listing", "ThreadDetails", "ThreadFeed"]
