"""`Rows`, asked of MongoDB."""

from collections.abc import Collection
from typing import Any

from ..conventions import NULL_TASK
from .rows import Link, TaskKey

_TASK = ("checkpoint_ns", "checkpoint_id", "task_id")


class MongoRows:
    def __init__(self, checkpoints: Any, writes: Any, before: object = None) -> None:
        """With `before`, an `_id`, `links` and `with_results` see only the documents that were stored earlier."""
        self._checkpoints, self._writes = checkpoints, writes
        self._earlier = {} if before is None else {"_id": {"$lt": before}}

    def links(self, thread_id: str, since: str = "", namespaces: Collection[str] = ()) -> list[Link]:
        fields = ["checkpoint_ns", "checkpoint_id", "parent_checkpoint_id"]
        found = self._checkpoints.find(_since(thread_id, since, namespaces) | self._earlier, fields)
        return [tuple(map(one.get, fields)) for one in found]

    def with_results(
        self, thread_id: str, since: str, namespaces: Collection[str] = (), task: TaskKey | None = None
    ) -> set[TaskKey]:
        is_result = {"$or": [{"idx": {"$gte": 0}}, {"task_id": NULL_TASK}]}
        wanted = [_since(thread_id, since, namespaces), is_result, _of_task(task) if task else {}, self._earlier]
        return {tuple(map(one.get, _TASK)) for one in self._writes.find({"$and": wanted}, _TASK)}

    def first_output_index(self, thread_id: str, task: TaskKey) -> int | None:
        found = self._writes.find({"thread_id": thread_id, **_of_task(task), "idx": {"$gte": 0}}, ["idx"])
        return min((one["idx"] for one in found), default=None)

    def root_writes(self, thread_id: str, checkpoint_id: str) -> list[tuple[str, bytes]]:
        return [(one["type"], one["value"]) for one in self._writes.find(_at_root(thread_id, checkpoint_id))]

    def delete_root_checkpoint(self, thread_id: str, checkpoint_id: str) -> None:
        for collection in (self._checkpoints, self._writes):  # cut short, it leaves only writes that nothing reads
            collection.delete_many(_at_root(thread_id, checkpoint_id))


def _since(thread_id: str, since: str, namespaces: Collection[str]) -> dict[str, Any]:
    among = {"checkpoint_ns": {"$in": list(namespaces)}} if namespaces else {}
    return {"thread_id": thread_id, "checkpoint_id": {"$gte": since}, **among}


def _of_task(task: TaskKey) -> dict[str, Any]:
    return dict(zip(_TASK, task, strict=True))


def _at_root(thread_id: str, checkpoint_id: str) -> dict[str, Any]:
    return {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": checkpoint_id}
