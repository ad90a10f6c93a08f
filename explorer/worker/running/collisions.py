"""Keeps a run from storing over what another writer, usually the application, stores in the thread meanwhile."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple

from ..conventions import NULL_TASK
from ..saving.address import checkpoint_in, namespace_in
from ..saving.database import Database, Saver
from ..saving.forwarding import ForwardingSaver, Writes
from ..saving.rows import Rows, TaskKey, rows_of
from ..saving.staging import StagedSaver
from .pausing import Paused


class SoleWriter(ForwardingSaver):
    """Each write checks, in its own transaction, that all that is new in the thread is ours."""

    def __init__(self, base: Saver, database: Database, thread_id: str, head_id: str) -> None:
        """Call it in the transaction that goes on to check `head_id`. What the thread holds now is taken as known."""
        super().__init__(base)
        self._database, self._rows, self.thread_id, self._head_id = database, rows_of(database), thread_id, head_id
        self._known = {link[1] for link in self._rows.links(thread_id, head_id)}
        self._stored: set[str] = set()
        self._tasks = self._rows.with_results(thread_id, head_id)
        """Those that had a result before the run, and those that it has written for."""
        self.has_collided = False

    def adopt(self, staged: StagedSaver) -> None:
        """Takes the rehearsal's rows as ours."""
        self._known.update(row.id for row in staged.checkpoints)
        for row in staged.writes:
            if row.task_id == NULL_TASK or any(channel not in WRITES_IDX_MAP for channel, _ in row.blobs):
                self._tasks.add((row.ns, row.checkpoint_id, row.task_id))
        self._check_again()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self._database.transaction():  # only there is a lock named, and not waited for without end
            return super().get_tuple(config)

    def may_start(self, config: RunnableConfig) -> bool:
        """Whether the task with this config may start. The other writer stores a result before its checkpoint."""
        around = config["configurable"].get("checkpoint_map") or {"": None}
        with self._database.transaction():
            found = self._rows.with_results(self.thread_id, self._head_id, around)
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
                stored = super().put(config, checkpoint, metadata, new_versions)
                self._check_again(namespace_in(config))
        if self.has_collided:
            raise Paused
        return stored

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        # Even a task's result must not be stored late: a DeltaChannel would fold it into the other writer's branch.
        with self._database.transaction():
            task = namespace_in(config), checkpoint_in(config), task_id
            if task not in self._tasks:
                self.has_collided |= bool(self._rows.with_results(self.thread_id, self._head_id, task=task))
            if self._is_alone(namespace_in(config)):
                self._check_again(namespace_in(config), None if task in self._tasks else task)
                self._tasks.add(task)
                super().put_writes(config, writes, task_id, task_path)

    def _check_again(self, ns: str | None = None, new_task: TaskKey | None = None) -> None:
        """For a database in which another writer can come between our look and our write. None is every namespace."""

        def was_alone(earlier: Rows) -> bool:
            place = self.thread_id, self._head_id
            found = {link[1] for link in earlier.links(*place, () if ns is None else {"", ns})}
            is_late = bool(
                found - self._known - self._stored
                or (new_task and earlier.with_results(*place, task=new_task))
                or (ns is None and earlier.with_results(*place) - self._tasks)
                or (self._head_id and self._head_id not in found and self._head_id not in self._parents(""))
            )
            self.has_collided |= is_late
            return not is_late

        if check_again := getattr(self._database, "check_again", None):
            check_again(was_alone)

    def _is_alone(self, ns: str) -> bool:
        if not self.has_collided:
            found = self._parents(ns).keys()
            was_deleted = bool(self._head_id) and self._head_id not in found  # a new thread has no head
            self.has_collided = was_deleted or bool(found - self._known - self._stored)
        return not self.has_collided

    def _parents(self, ns: str) -> dict[str, str | None]:
        return {link[1]: link[2] for link in self._rows.links(self.thread_id, self._head_id, {"", ns})}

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
                self._rows.delete_root_checkpoint(self.thread_id, checkpoint_id)
