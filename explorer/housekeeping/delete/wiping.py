"""Deleted rows are zeroed, but only a vacuum reaches the copies that SQLite left in free space as it moved them."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.errors import Refusal
from explorer.housekeeping.prune.vacuum import VacuumPlan, plan_vacuum, run_vacuum
from explorer.progress import ProgressCallback
from explorer.storage.maintenance import Eraser
from explorer.storage.store import Capability, Store

QUICK_BYTES = 2**25
"""A file that keeps no more than this is rewritten well within the 5 seconds that LangGraph's saver waits."""

_FREE_SPACE = "Older copies of their rows may remain in the file's free space"


class Wiping(NamedTuple):
    vacuum: VacuumPlan | None
    obstacle: str | None = None
    """Why bytes will remain."""


def plan_wiping(store: Store, going_bytes: int, vacuum: bool | None, is_in_use: Callable[[], bool]) -> Wiping:
    """Unless `vacuum` decides, the file is rewritten where that keeps no application waiting."""
    if Capability.VACUUM not in store.capabilities:
        return Wiping(None, "The server keeps deleted rows on its disk until it reuses the space, and in its backups.")
    if vacuum:
        return Wiping(plan_vacuum(store, going_bytes))
    if vacuum is False:
        return Wiping(None, f"{_FREE_SPACE}, until it is vacuumed.")
    if store.vacuum().used_bytes() - going_bytes > QUICK_BYTES and is_in_use():
        return Wiping(None, f"{_FREE_SPACE}: it is in use, and a vacuum of this size would block the application.")
    try:
        return Wiping(plan_vacuum(store, going_bytes))
    except Refusal:
        return Wiping(None, f"{_FREE_SPACE}: the disk has no room for a vacuum.")


def wipe(store: Store, eraser: Eraser, wiping: Wiping, progress: ProgressCallback) -> str | None:
    """Returns why bytes remain, if any may."""
    try:
        if wiping.vacuum:
            run_vacuum(store, progress)
        if eraser.empty_log() or wiping.obstacle:
            return wiping.obstacle
    except Refusal as refusal:
        return f"{_FREE_SPACE}, since the vacuum failed. {refusal}"
    return "Their bytes are still in the file or its -wal, because another connection is in the middle of a read."
