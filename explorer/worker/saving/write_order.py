"""The order in which a task's rows were written. A saver does not hand it out, so this asks its database."""

from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from .database import Saver

_SQLITE = """
    SELECT channel FROM writes WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ?
    ORDER BY rowid
"""
_POSTGRES = """
    SELECT channel FROM checkpoint_writes
    WHERE thread_id = %s AND checkpoint_ns = %s AND checkpoint_id = %s AND task_id = %s
    ORDER BY age(xmin) DESC, cmin::text::bigint, ctid
"""


def channels_as_written(saver: Saver, thread_id: str, ns: str, checkpoint_id: str, task_id: str) -> list[str]:
    place = thread_id, ns, checkpoint_id, task_id
    if isinstance(saver, InMemorySaver):
        return [write[1] for write in saver.writes.get(place[:3], {}).values() if write[0] == task_id]
    either: Any = saver  # only one of the savers may be installed
    if hasattr(either, "writes_collection"):
        task = dict(zip(("thread_id", "checkpoint_ns", "checkpoint_id", "task_id"), place, strict=True))
        return [one["channel"] for one in either.writes_collection.find(task, ["channel"], sort=[("_id", 1)])]
    if hasattr(either, "cursor"):
        with either.cursor(transaction=False) as cursor:
            return [channel for (channel,) in cursor.execute(_SQLITE, place)]
    with either.lock:
        return [row["channel"] for row in either.conn.execute(_POSTGRES, place)]
