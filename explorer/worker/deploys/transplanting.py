"""Stages a copy of a checkpoint just as it is stored, with its tasks' rows and its unfinished subgraphs.

Today's graph takes no part, so nothing that it does not know is lost.
"""

from typing import Any

from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint

from .. import compat
from ..conventions import NULL_TASK, RESUME, node_names
from ..graphs.channels import unstored_deltas
from ..graphs.thread import LoadedThread
from ..saving.address import checkpoint_in, namespace_in
from ..saving.copying import writes_by_task
from .task_moves import StoredTask, TaskMoves, calls_of, is_finished, stored_tasks

CURRENT_FORMAT = 4
"""Earlier ones keep their Sends elsewhere."""


class Transplanting:
    def __init__(self, thread: LoadedThread, action: str) -> None:
        self.thread, self._action, self.moves = thread, action, TaskMoves()

    def is_whole(self, ns: str) -> bool:
        """Whether each row at that head can be told to its task, unlike those of a `@task`."""
        saved = self.thread.heads.head(ns)
        if saved is None or saved.checkpoint["v"] < CURRENT_FORMAT:
            return False
        moves, tasks = TaskMoves(), stored_tasks(saved)
        for task in tasks:
            moves.add(task, saved, task, saved)
        inner = (ns + call for ns in (task.ns_at(saved) for task in tasks) for call in self._calls(ns))
        known = {NULL_TASK, *moves.tasks}
        return all(row[0] in known for row in saved.pending_writes or []) and all(map(self.is_whole, inner))

    def place(self, old: CheckpointTuple, ns: str, parents: dict[str, str]) -> CheckpointTuple:
        """The copy becomes the head of `ns`. `parents` are the checkpoints around it, by their namespaces."""
        new = self._place_checkpoint(old, ns, parents)
        tasks = stored_tasks(old)
        for task in tasks:
            self.moves.add(task, old, task, new)
            if not is_finished(old, task.id_at(old)):
                self._place_calls(task, old, new)
        self._put_rows(old, new, {task.id_at(new): compat.task_path_text(task.path) for task in tasks})
        return new

    def place_unstarted(self, old: CheckpointTuple, ns: str, parents: dict[str, str]) -> None:
        """Like `place`, but as it was before any of its tasks ran."""
        new = self._place_checkpoint(old, ns, parents)
        edits = [row[1:] for row in old.pending_writes or [] if row[0] == NULL_TASK and row[1] != RESUME]
        if edits:
            self.thread.saver.put_writes(new.config, edits, NULL_TASK)

    def _place_checkpoint(self, old: CheckpointTuple, ns: str, parents: dict[str, str]) -> CheckpointTuple:
        fresh, is_same_ns = empty_checkpoint(), ns == namespace_in(old.config)
        # A DeltaChannel's value lies in the ancestors' writes, to which the old checkpoint's own must not be added.
        is_sibling = bool(unstored_deltas(old)) or not is_same_ns
        parent_id = checkpoint_in(old.parent_config) if is_sibling else old.checkpoint["id"]
        if not is_same_ns:
            parent_id = self._copy_ancestors(old, ns, parents)
        step = old.metadata.get("step", -1) + (not is_sibling)
        marks = {"source": "fork", "step": step, "parents": parents, "explorer_action": self._action}
        return self._put(old, ns, parent_id, {"id": fresh["id"], "ts": fresh["ts"]}, marks)

    def rewind_memory(self, ns: str, root_id: str) -> None:
        """Takes a subgraph with `checkpointer=True` back to where it stood at that checkpoint of the root."""
        thread = self.thread
        if (thread.heads.head_id(ns) or "") < root_id:
            return
        if earlier := list(thread.heads.saver.list(thread.at(ns), before=thread.at(ns, root_id), limit=1)):
            self.place(earlier[0], ns, {})
        else:
            thread.saver.put(thread.at(ns), empty_checkpoint(), {"source": "fork", "step": -2, "parents": {}}, {})

    def _calls(self, ns: str) -> list[str]:
        return list(calls_of(ns, self.thread.heads.head))

    def _place_calls(self, task: StoredTask, old: CheckpointTuple, new: CheckpointTuple) -> None:
        thread, old_ns = self.thread, task.ns_at(old)
        parents = {**new.metadata["parents"], namespace_in(new.config): new.checkpoint["id"]}
        for call in self._calls(old_ns):
            self.place(thread.heads.head(old_ns + call), task.ns_at(new) + call, parents)  # type: ignore[arg-type]
        if thread.heads.head(memory := "|".join(node_names(old_ns))):
            for saved in list(thread.heads.saver.list(thread.at(memory))):
                if saved.metadata.get("parents", {}).get(namespace_in(old.config)) == old.checkpoint["id"]:
                    self.place(saved, memory, parents)
                    break

    def _copy_ancestors(self, old: CheckpointTuple, ns: str, parents: dict[str, str]) -> str | None:
        """Only those that a DeltaChannel needs. Returns the id of the newest."""
        lacking, chain, saved = set(unstored_deltas(old)), [], old
        while lacking and saved.parent_config and (parent := self.thread.heads.saver.get_tuple(saved.parent_config)):
            chain.append(saved := parent)
            lacking -= saved.checkpoint["channel_values"].keys()
        parent_id = None
        for saved in reversed(chain):
            copy = self._put(saved, ns, parent_id, {}, {"parents": parents})
            for task in stored_tasks(saved):
                self.moves.add(task, saved, task, copy)
            self._put_rows(saved, copy, {})
            parent_id = saved.checkpoint["id"]
        return parent_id

    def _put(self, old: CheckpointTuple, ns: str, parent_id: str | None, fields: Any, marks: Any) -> CheckpointTuple:
        checkpoint: Any = {**old.checkpoint, **fields}
        metadata: Any = {**old.metadata, **marks}
        config = self.thread.saver.put(self.thread.at(ns, parent_id), checkpoint, metadata, {})
        return CheckpointTuple(config, checkpoint, metadata)

    def _put_rows(self, old: CheckpointTuple, new: CheckpointTuple, paths: dict[str, str]) -> None:
        rows = self.moves.moved(old.pending_writes or [])
        for task_id, path, writes in writes_by_task(new._replace(pending_writes=rows), paths):
            self.thread.saver.put_writes(new.config, writes, task_id, path)
