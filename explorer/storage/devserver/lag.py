"""Tells when the files lag behind the server, which goes on saving its runs after it stops saving checkpoints."""

from explorer.errors import CannotRead
from explorer.storage.devserver.folder import Folder
from explorer.worker.dev_folder import files

_CLOCK_SLACK = 0.05  # seconds: a file's time comes from a coarser clock than a run's
_REMEDY = (
    "If langgraph dev is running, open its URL instead, such as http://127.0.0.1:2024. "
    "Or stop it with Ctrl-C: it then saves everything."
)


def lag_of(folder: Folder) -> str | None:
    threads = folder.tables().ids
    try:
        runs = folder.table(files.RUNS).values()
    except CannotRead:
        return f"These files may lag behind the server: {files.RUNS.name}, which would tell, cannot be read. {_REMEDY}"
    stamps = [folder.stamp(file) for file in (files.CHECKPOINTS, files.WRITES, files.BLOBS)]
    saved_at = min(stamp[0] if stamp else 0 for stamp in stamps)
    behind = {
        run.thread_id
        for run in runs
        if run.status == "running"
        or (run.status != "pending" and run.updated_at > saved_at + _CLOCK_SLACK)
        or (run.status == "success" and run.thread_id not in threads)
    }
    if behind:
        which = f"thread {min(behind)}" + (f" and {len(behind) - 1:,} more" if len(behind) > 1 else "")
        return f"These files lag behind the server: they lack the latest steps of {which}. {_REMEDY}"
    if not all(stamps):
        return f"The server has not saved {'all of its' if any(stamps) else 'any'} checkpoint files yet. {_REMEDY}"
    return None
