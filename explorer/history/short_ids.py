"""Finds a thread by the start of its UUID."""

from explorer.errors import BadInput
from explorer.storage.store import Store

_UUID_LENGTH = 36
_LISTED = 5


def complete_id(store: Store, start: str) -> str | None:
    """None if no thread has such an id. One whose whole id is `start` comes first."""
    if store.thread_keys([start]):
        return start
    found = sorted(each for each in store.thread_ids() if each.startswith(start) and len(each) == _UUID_LENGTH)
    if len(found) > 1:
        listed = ", ".join(found[:_LISTED]) + (", …" if len(found) > _LISTED else ".")
        raise BadInput(f"{len(found):,} threads begin with {start!r}: {listed} Give more of the id.")
    return found[0] if found else None
