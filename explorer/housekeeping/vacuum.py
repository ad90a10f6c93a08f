"""Gives the space that a prune freed back to the disk."""

import shutil
from collections import Counter

import msgspec

from explorer.errors import Refusal
from explorer.housekeeping.progress import Progress, unwatched
from explorer.housekeeping.units import byte_size
from explorer.storage.sqlite import vacuum as sqlite
from explorer.storage.sqlite.store import SqliteStore
from explorer.storage.store import Store
from explorer.storage.upkeep import POSTGRES_VACUUM, open_scales


class Room(msgspec.Struct):
    folder: str
    needed_bytes: int
    free_bytes: int


class VacuumPlan(msgspec.Struct):
    rooms: list[Room]
    """For a SQLite file: what each disk must hold meanwhile."""
    command: str | None = None
    """For Postgres: what its administrator can run. It locks the tables, so it is never run from here."""


def plan_vacuum(store: Store, pruned_bytes: int = 0) -> VacuumPlan:
    """Refuses where a disk lacks the room."""
    if not isinstance(store, SqliteStore):
        return VacuumPlan([], POSTGRES_VACUUM)
    remaining = max(sqlite.used_bytes(store.file) - pruned_bytes, 0)
    folders = sqlite.scratch_folders(store.file)
    copies = Counter(folder.stat().st_dev for folder in folders)
    disks = {folder.stat().st_dev: str(folder) for folder in folders}
    rooms = [Room(folder, copies[disk] * remaining, shutil.disk_usage(folder).free) for disk, folder in disks.items()]
    for room in rooms:
        if room.needed_bytes > room.free_bytes:
            raise Refusal(
                f"The vacuum needs {byte_size(room.needed_bytes)} in {room.folder}, where {byte_size(room.free_bytes)}"
                " is free. Make room, or prune without it: the application then reuses the freed pages."
            )
    return VacuumPlan(rooms)


def vacuum(store: Store, progress: Progress = unwatched) -> int:
    """Rewrites a SQLite file, during which no one can write to it. Returns its new size."""
    if not isinstance(store, SqliteStore):
        raise Refusal(f"On Postgres, run this yourself: {POSTGRES_VACUUM}")
    plan_vacuum(store)
    sqlite.vacuum(store.file, lambda: progress(0, 0))
    return open_scales(store).on_disk()
