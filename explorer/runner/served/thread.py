"""A server's thread as an action finds it: the tasks that are left, and the questions that wait."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.errors import ThreadBusy, Unsupported
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.subgraphs import subgraphs_of
from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.storage.server.replies import RunRecord, ThreadRecord
from explorer.storage.server.store import ServerStore
from explorer.values.plain import to_json

_LOOK_BACK = 40


class PlacedTask(NamedTuple):
    label: str
    """Its node's name, after those of the subgraphs around it: `review/ask`."""
    task: Task
    """Not masked."""
    step: Step

    @property
    def name(self) -> str:
        return str(self.task.name)


@dataclass(eq=False)
class Question:
    id: str
    value: Any
    schema: Any
    task: PlacedTask
    is_waiting: bool = True


class ServedThread:
    def __init__(self, store: ServerStore, thread_id: str) -> None:
        self.store, self.thread_id = store, thread_id
        self.root = Timeline(store, thread_id)
        self.head = self.root.head
        if self.head.problem:
            raise Unsupported(f"The server cannot read this thread: {self.head.problem.detail}")
        self.subgraphs = subgraphs_of(store, thread_id)
        self.tasks = self._innermost(self.root, "")
        """The head's, with each subgraph's own tasks in place of the task that waits for it."""

    @property
    def record(self) -> ThreadRecord:
        record = self.store.thread(self.thread_id).record
        assert record is not None
        return record

    def _innermost(self, timeline: Timeline, around: str) -> list[PlacedTask]:
        step, found = timeline.head.revealed(), []
        for task in step.all_tasks:
            label = f"{around}{task.name or '(unknown)'}"
            called = [] if task.writes else self.subgraphs.of(timeline.ns, task)[-1:]
            inner = [
                each for ns in called for each in self._innermost(Timeline(self.store, self.thread_id, ns), f"{label}/")
            ]
            # After its subgraph has ended, the node may ask or fail by itself.
            is_inside = any(each.task.status == task.status for each in inner)
            found += inner if is_inside else [PlacedTask(label, task, step)]
        return found

    @property
    def questions(self) -> list[Question]:
        asking = (each for each in self.tasks if each.task.status == "interrupted")
        found = {
            asked.id: Question(str(asked.id), to_json(asked.value), to_json(asked.schema), each)
            for each in asking
            for asked in each.task.interrupts
        }
        return list(found.values())

    @property
    def fingerprint(self) -> object:
        """Differs once anything has happened that a rehearsal rests on."""
        return self.head.checkpoint_id, [(each.step.checkpoint_id, each.task) for each in self.tasks]

    def values_at(self, step: Step) -> dict[str, Any]:
        return dict(to_json(StateReader(self.root).readable(step).tree))

    def run_behind(self, step: Step) -> RunRecord | None:
        """The one that wrote the step. An edit has none, so there it is the run before it."""
        for distance, ancestor in enumerate(self.root.ancestors(step)):
            if run := self.store.run_record((self.thread_id, "", ancestor.checkpoint_id)):
                return run
            if ancestor.source not in ("update", "fork") or distance == _LOOK_BACK:
                break
        return None

    def require_no_run(self) -> None:
        active = (self.store.runs(self.thread_id, 1, status=status) for status in ("running", "pending"))
        if self.record.status == "busy" or any(active):
            raise ThreadBusy(f"The server is running {self.thread_id}. Wait for that run, or cancel it there.")
