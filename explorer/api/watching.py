"""What `Database.watch` returns."""

from explorer.history.details import ShelvedDetails, ThreadDetails
from explorer.history.feed import Listing, ThreadFeed
from explorer.history.listed import ListedThreads

__all__ = ["ListedThreads", "Listing", "ShelvedDetails", "ThreadDetails", "ThreadFeed"]
