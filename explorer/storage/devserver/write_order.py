"""A task's error or question takes the place of its last one. How the thread's last run ended tells their order."""

from contextlib import suppress

from msgspec.structs import replace

from explorer.errors import CannotRead
from explorer.storage.devserver.folder import Folder
from explorer.storage.store import CheckpointRow
from explorer.worker.conventions import ERROR, INTERRUPT
from explorer.worker.dev_folder import files


def in_order(folder: Folder, row: CheckpointRow) -> CheckpointRow:
    failed = {write.task_id for write in row.writes if write.channel == ERROR}
    if not failed:
        return row
    failed -= {write.task_id for write in row.writes if write.idx >= 0}
    if not (both := failed & {write.task_id for write in row.writes if write.channel == INTERRUPT}):
        return row
    is_head = folder.tables().ids[row.thread_id][row.ns][0] == row.checkpoint_id
    ending = _last_ending(folder, row.thread_id) if is_head else None
    if ending == "success" or (ending == "error" and len(failed) == 1):  # a run that asks is a success
        last = INTERRUPT if ending == "success" else ERROR
        return replace(
            row, writes=sorted(row.writes, key=lambda write: write.task_id in both and write.channel == last)
        )
    return replace(row, writes=[replace(write, is_unordered=write.channel == ERROR) for write in row.writes])


def _last_ending(folder: Folder, thread_id: str) -> str | None:
    with suppress(CannotRead, ValueError):
        runs = (run for run in folder.table(files.RUNS).values() if run.thread_id == thread_id)
        return max(runs, key=lambda run: run.updated_at).status
    return None
