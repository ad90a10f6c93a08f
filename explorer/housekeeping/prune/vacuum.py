"""Gives the space that a prune freed back to the disk."""

import shutil
from collections import Counter

import msgspec

from explorer.errors import CannotWrite
from explorer.housekeeping.units import byte_size
from explorer.progress import ProgressCallback
from explorer.storage.store import Store


class DiskSpace(msgspec.Struct):
    folder: str
    needed_bytes: int
    free_bytes: int


class VacuumPlan(msgspec.Struct):
    rooms: list[DiskSpace]
    """For a SQLite file: what each disk must hold meanwhile."""
    command: str | None = None
    """For Postgres: what its administrator can run. It locks the tables, so it is never run from here."""


def plan_vacuum(store: Store, pruned_bytes: int = 0) -> VacuumPlan:
    """Refuses where a disk lacks the room."""
    if store.vacuum_command:
        return VacuumPlan([], store.vacuum_command)
    rewriter = store.vacuum()
    remaining = max(rewriter.used_bytes() - pruned_bytes, 0)
    folders = rewriter.scratch_folders()
    copies = Counter(folder.stat().st_dev for folder in folders)
    disks = {folder.stat().st_dev: str(folder) for folder in folders}
    rooms = [
        DiskSpace(folder, copies[disk] * remaining, shutil.disk_usage(folder).free) for disk, folder in disks.items()
    ]
    for room in rooms:
        if room.needed_bytes > room.free_bytes:
            raise CannotWrite(
                f"The vacuum needs {byte_size(room.needed_bytes)} in {room.folder}, where {byte_size(room.free_bytes)}"
                " is free. Make room, or prune without it: the application then reuses the freed pages."
            )
    return VacuumPlan(rooms)


def run_vacuum(store: Store, progress: ProgressCallback) -> int:
    """Rewrites a SQLite file, during which no one can write to it. Returns its new size."""
    plan_vacuum(store)
    store.vacuum().run(lambda: progress(0, 0))
    return store.sizes().on_disk()
