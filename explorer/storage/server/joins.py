"""The Agent Server leaves a join's task (`add_edge([a, b], c)`) out of every state that it reports.

The task is put back where the thread's record or its next checkpoint proves it. Elsewhere, what is due is unknown.
"""

from typing import NamedTuple

from explorer.storage.server.replies import TaskRecord, ThreadRecord
from explorer.storage.server.snapshots import Snapshot, Snapshots
from explorer.worker.conventions import join_ends

_LOOK_BACK = 100


class Due(NamedTuple):
    tasks: list[TaskRecord]
    complete: bool


def due_at(snapshot: Snapshot, history: Snapshots, record: ThreadRecord, joins: list[str] | None) -> Due:
    tasks = snapshot.tasks
    is_head = snapshot is history.head and not history.ns
    if joins == [] or (is_head and record.status == "idle" and snapshot.source == "loop"):
        return Due(tasks, True)
    listed = {task.name for task in tasks}
    ready = [ends[-1] for ends in map(join_ends, joins or ()) if _may_be_ready(ends[:-1], snapshot, history, joins)]
    ready = [name for name in dict.fromkeys(ready) if name not in listed]
    name = ready[0] if len(ready) == 1 else None
    # After an edit, the record may still have the questions of the checkpoint that was edited.
    has_run = is_head and snapshot.source != "update" and (bool(ready) or joins is None)
    asked = (record.interrupts or {}) if has_run and record.status != "busy" else {}
    known = {task.id for task in tasks}
    if not known.issuperset(asked):
        known = {task.id for each in history.whole().values() for task in each.tasks}
    if askers := [TaskRecord(key, name, interrupts=value) for key, value in asked.items() if key not in known]:
        return Due([*tasks, *askers], name is not None)
    has_work = snapshot.id in history.continued or (has_run and record.status in ("interrupted", "error"))
    if tasks or not has_work:
        return Due(tasks, not ready)
    if name is None:
        return Due(tasks, False)
    return Due([TaskRecord(None, name, error=_error_of_a_task(record) if is_head else None)], True)


def _may_be_ready(sources: list[str], snapshot: Snapshot, history: Snapshots, joins: list[str] | None) -> bool:
    """Whether one of the sources has just run, and each of the others has at some time."""
    unseen = {ends[-1] for ends in map(join_ends, joins or ())}  # a join's own node may have run unlisted
    missing, has_arrived = set(sources), False
    for _ in range(_LOOK_BACK):
        if (parent := history.parent_of(snapshot)) is None:
            return has_arrived and snapshot.parent_id is not None
        ran = {task.name for task in parent.tasks} or unseen
        if snapshot.source == "input" and not has_arrived:
            return False
        if snapshot.source == "loop" and not (has_arrived or missing & ran or not snapshot.follows(parent)):
            return False
        has_arrived |= snapshot.source == "loop" or bool(missing & ran)
        if not (missing := missing - ran) or (snapshot.source == "loop" and not snapshot.follows(parent)):
            return True
        snapshot = parent
    return True


def _error_of_a_task(record: ThreadRecord) -> str | None:
    error = record.error if record.status == "error" and isinstance(record.error, dict) else {}
    if error.get("error") in (None, "GraphRecursionError"):
        return None
    return f"{error['error']}({error.get('message', '')!r})"
