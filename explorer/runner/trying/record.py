"""Which stored tasks a try is compared with and answered from. The rows name them, so no graph is needed."""

from itertools import islice

from explorer.history.step import Step
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.runner.stored_config import metadata_of
from explorer.storage.store import Store
from explorer.worker.protocol import RecordedStep, StoredTask

_SLACK = 20  # today's code may take fewer steps than the record to reach the same call


def read_record(store: Store, thread_id: str, ns: str, checkpoint_id: str, steps: int) -> list[RecordedStep]:
    """The root graph's steps from the one that holds the checkpoint, each with those of its subgraphs."""
    timeline = Timeline(store, thread_id, ns)
    parents = metadata_of(timeline, timeline.find(checkpoint_id)).get("parents") if ns else None
    cuts = {**(parents or {}), ns: checkpoint_id}
    reader = _Reader(store, thread_id, cuts, 1 if steps == 1 else 2 * steps + _SLACK)
    return reader.from_cut("") if "" in cuts else []


class _Reader:
    def __init__(self, store: Store, thread_id: str, cuts: dict[str, str], length: int) -> None:
        self._store, self._thread_id, self._cuts, self._length = store, thread_id, cuts, length
        self._subgraphs = Subgraphs(store.namespaces(thread_id))

    def from_cut(self, ns: str) -> list[RecordedStep]:
        timeline = Timeline(self._store, self._thread_id, ns)
        chain = [timeline.find(self._cuts[ns])]
        children: dict[str | None, list[Step]] = {}
        for step in timeline.steps:  # all that are newer have been loaded
            children.setdefault(step.parent_checkpoint_id, []).append(step)
        while len(chain) < self._length and (later := children.get(chain[-1].checkpoint_id)):
            # The step that its tasks' results made comes before any branch, and new input ends the record.
            following = max(later, key=lambda step: (step.source == "loop", step.checkpoint_id))
            if following.source == "input":
                break
            chain.append(following)
        return [self._step(ns, step) for step in chain]

    def _step(self, ns: str, step: Step) -> RecordedStep:
        tasks = [
            StoredTask(task.id, task.name, task.send_index, self._inside(ns, step, task))
            for task in step.all_tasks
            if task.id and task.name
        ]
        return RecordedStep(ns, step.checkpoint_id, tasks)

    def _inside(self, ns: str, step: Step, task: Task) -> list[RecordedStep]:
        called, found = self._subgraphs.of(ns, task), list[RecordedStep]()
        for inner in called:
            if inner in self._cuts and self._cuts.get(ns) == step.checkpoint_id:
                found = self.from_cut(inner)  # the calls before it have finished, and do not run again
            else:
                found += self._whole(inner, ns, step)
        return found

    def _whole(self, ns: str, outer_ns: str, outer: Step) -> list[RecordedStep]:
        timeline = Timeline(self._store, self._thread_id, ns)
        steps = timeline.load()
        if ":" not in ns:  # a subgraph with a memory of its own has all its calls in one namespace
            parents = (metadata_of(timeline, step).get("parents") or {} for step in steps)
            steps = [step for step, at in zip(steps, parents, strict=True) if at.get(outer_ns) == outer.checkpoint_id]
        branch = list(islice(timeline.ancestors(steps[0]), len(steps))) if steps else []
        return [self._step(ns, step) for step in reversed(branch)]
