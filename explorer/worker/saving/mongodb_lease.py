"""Keeps two explorers off one thread. MongoDB has no lock that ends with its connection, so this one runs out."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pymongo.errors import DuplicateKeyError, PyMongoError

from ..errors import Refused
from .mongodb_url import cause_of

LEASES = "forge_explorer_leases"
_SECONDS = 10
_HEARTBEAT = 1


@contextmanager
def lease(checkpoints: Any, thread_id: str) -> Iterator[None]:
    """Every time is the server's, so the explorers' clocks need not agree."""
    leases = checkpoints.database[LEASES]
    key = {"_id": {"collection": checkpoints.name, "thread_id": thread_id}}
    ours = {**key, "owner": uuid.uuid4().hex}
    renewal = [{"$set": {"until": {"$add": ["$$NOW", _SECONDS * 1000]}}}]
    try:
        leases.delete_one({**key, "$expr": {"$lt": ["$until", "$$NOW"]}})
        leases.update_one(ours, renewal, upsert=True)
    except DuplicateKeyError:
        cause = f"Another explorer is running the thread {thread_id}. If it was killed, wait {_SECONDS} seconds."
        raise Refused(cause, kind="ThreadBusy") from None
    except PyMongoError as error:
        cause = f"Nothing was written: {cause_of(error)} Actions need the role readWrite on {leases.database.name}."
        raise Refused(cause, kind="CannotWrite") from None
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(_HEARTBEAT):
            with suppress(PyMongoError):
                leases.update_one(ours, renewal)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with suppress(PyMongoError):
            leases.delete_one(ours)
