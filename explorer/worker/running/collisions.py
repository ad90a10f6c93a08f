"""Keeps a run from storing over what another writer, usually the application, stores in the thread meanwhile."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple

from ..conventions import NULL_TASK
from ..saving.address import checkpoint_in, namespace_in
from ..saving.database import Database, Saver
from ..saving.forwarding import ForwardingSaver, Writes
from .pausing import Paused

_IN_THREAD = "thread_id = ? AND checkpoint_id >= ?"


class SoleWriter(ForwardingSaver):
    """Each write checks, in its own transaction, that all that is new in the thread is ours."""

    def __init__(self, base: Saver, database: Database, thread_id: str, head_id: str) -> None:
        """Call it in the transaction that has checked `head_id`. What the thread holds then is taken as known."""
        super().__init__(base)
        self._database, self.thread_id, self._head_id = database, thread_id, head_id
        rows = database.query(f"SELECT checkpoint_id FROM checkpoints WHERE {_IN_THREAD}", thread_id, head_id)
        self._known = {checkpoint_id for (checkpoint_id,) in rows}
        self._stored: set[str] = set()
        self._tasks = self._with_results()
        """Those that had a result before the run, and those that it has written for."""
        self.has_collided = False

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self._database.transaction():  # only there is a lock named, and not waited for without end
            return super().get_tuple(config)

    def may_start(self, config: RunnableConfig) -> bool:
        """Whether the task with this config may start. The other writer stores a result before its checkpoint."""
        around = config["configurable"].get("checkpoint_map") or {"": None}
        with self._database.transaction():
            found = self._with_results(f"AND checkpoint_ns IN ({', '.join('?' * len(around))})", *around)
            self.has_collided |= not found <= self._tasks
            return self._is_alone(max(around, key=len))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Any:
        with self._database.transaction():
            if self._is_alone(namespace_in(config)):
                self._stored.add(checkpoint["id"])
                return super().put(config, checkpoint, metadata, new_versions)
        raise Paused

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        # Even a task's result must not be stored late: a DeltaChannel would fold it into the other writer's branch.
        with self._database.transaction():
            task = namespace_in(config), checkpoint_in(config), task_id
            if task not in self._tasks:
                where = "AND checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ?"
                self.has_collided |= bool(self._with_results(where, *task))
            if self._is_alone(namespace_in(config)):
                self._tasks.add(task)
                super().put_writes(config, writes, task_id, task_path)

    def _with_results(self, condition: str = "", *parameters: object) -> set[tuple[Any, ...]]:
        """An error or a question has a negative index. An answer of the application's counts, since a run follows."""
        sql = f"SELECT DISTINCT checkpoint_ns, checkpoint_id, task_id FROM {self._database.writes_table}"
        sql += f" WHERE {_IN_THREAD} AND (idx >= 0 OR task_id = '{NULL_TASK}') {condition}"
        return set(self._database.query(sql, self.thread_id, self._head_id, *parameters))

    def _is_alone(self, ns: str) -> bool:
        if not self.has_collided:
            found = self._parents(ns).keys()
            was_deleted = bool(self._head_id) and self._head_id not in found  # a new thread has no head
            self.has_collided = was_deleted or bool(found - self._known - self._stored)
        return not self.has_collided

    def _parents(self, ns: str) -> dict[str, str | None]:
        sql = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_IN_THREAD}"
        return dict(self._database.query(f"{sql} AND checkpoint_ns IN ('', ?)", self.thread_id, self._head_id, ns))

    def yield_the_head(self) -> None:
        """Takes back those of our checkpoints that would hide the other writer's.

        The highest id is the head. An id is made before its row is stored, and by the writer's own clock, so
        a checkpoint that was stored after ours can still have a lower one.
        """
        with self._database.transaction():
            parents = self._parents("")
            if not (theirs := max(parents.keys() - self._known - self._stored, default=None)):
                return
            self.has_collided = True
            hiding = {checkpoint_id for checkpoint_id in parents if checkpoint_id > theirs}
            ancestor: str | None = theirs
            while ancestor:
                hiding.discard(ancestor)
                ancestor = parents.pop(ancestor, None)
            for checkpoint_id in hiding:
                for table in ("checkpoints", self._database.writes_table):
                    where = "thread_id = ? AND checkpoint_ns = '' AND checkpoint_id = ?"
                    self._database.query(f"DELETE FROM {table} WHERE {where}", self.thread_id, checkpoint_id)
