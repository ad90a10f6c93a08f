"""A thread's runs of nodes, which of them failed, and the times that the rows prove.

Only checkpoints have times. So a run is timed only where it was the one task between two of them, in one invocation.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from explorer.analysis.stats.facts import Fact, digest
from explorer.history.checkpoint import Checkpoint, Versions
from explorer.history.schedule import GraphFacts, fired_between
from explorer.history.sends import sent_calls, sent_inputs, sent_nodes
from explorer.history.step import read_step
from explorer.history.tasks import EDIT, Task
from explorer.history.times import parse_time
from explorer.worker.conventions import CONTROL, INTERRUPT, START

_COPIED = ("fork", "update")
_NOT_NODES = (START, EDIT, None)


class Before(NamedTuple):
    """What the next checkpoint needs of this one. It holds none of the state."""

    checkpoint_id: str
    step: int | None
    source: str | None
    ts: str | None
    seen: dict[str, Versions]
    sends: Sequence[str]
    has_trouble: bool

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Before":
        row, blob = checkpoint.row, checkpoint.sends_blob()
        has_trouble = bool(row.writes) and any(write.channel in CONTROL for write in row.writes)
        sends = (blob and sent_nodes(blob)) or ()
        return cls(
            row.checkpoint_id, checkpoint.step, checkpoint.source, checkpoint.ts, checkpoint.seen, sends, has_trouble
        )


class Failure(NamedTuple):
    ns: str
    checkpoint_id: str
    step: int | None
    task: Task
    """Not masked."""
    tool: str | None
    """The tool that the task was sent to call."""


class Runs:
    def __init__(self) -> None:
        self.has_unstored_steps = False
        self.continued: set[str] = set()
        """The checkpoints from which a run went on."""
        self.raised: list[Failure] = []
        self._runs: dict[tuple[str, str, int | None], str] = {}
        """The namespace, by checkpoint, node and Send."""
        self._times: list[tuple[str, str, str, float]] = []
        self._edited: set[str] = set()
        self._unapplied: set[int] = set()
        self._unfinished: set[str | None] = set()

    def add(self, checkpoint: Checkpoint, before: Before | None) -> list[str]:
        """Counts the nodes that made the checkpoint, and returns them."""
        row = checkpoint.row
        if checkpoint.source == "update" and row.parent_id:
            self._edited.add(row.parent_id)
        if checkpoint.source != "loop":
            return []
        is_next = before is not None and (before.step is None or checkpoint.step == before.step + 1)
        fired = fired_between(before.seen if before else {}, checkpoint.seen)
        ran: list[tuple[str, int | None]] = [(node, None) for node in fired]
        if before and before.sends and (is_next or START not in fired):
            ran += [(node, index) for index, node in enumerate(before.sends)]
        # An older release replays from the checkpoint itself, so its second child is a second run.
        at = before.checkpoint_id if before and before.checkpoint_id not in self.continued else row.checkpoint_id
        for node, index in ran:
            if node != START:
                self._runs[at, node, index] = row.ns
        if before:
            self.continued.add(before.checkpoint_id)
        if not (before and is_next):
            self.has_unstored_steps = True
        elif len(ran) == 1 and ran[0][0] != START and (seconds := _seconds(before, checkpoint)) is not None:
            self._times.append((row.checkpoint_id, row.ns, ran[0][0], seconds))
        return [node for node, _ in ran]

    def add_tasks(self, checkpoint: Checkpoint, facts: GraphFacts) -> None:
        """Looks at the tasks of a whole row: one that has trouble, is a copy, or was not continued. Oldest first."""
        row = checkpoint.row
        at, is_continued = row.checkpoint_id, row.checkpoint_id in self.continued
        step = read_step(checkpoint, facts)
        failed = [task for task in step.all_tasks if task.error and not task.error.startswith("ParentCommand(")]
        failed = [task for task in failed if not _was_cancelled(task)] or failed
        if not is_continued:
            self._unfinished.update(task.id for task in step.all_tasks if not task.writes)
        self._unfinished.update(task.id for task in failed if not task.writes)
        for task in step.all_tasks:
            if task.name in _NOT_NODES:
                continue
            run = (at, str(task.name), task.send_index)
            output = digest(row.ns, run[1:], [(w.channel, w.data) for w in row.writes if w.task_id == task.id])
            if task.writes and checkpoint.source in _COPIED and output in self._unapplied:
                self._runs.pop(run, None)  # a fork kept the result of a task that had finished
            elif task.error or task.interrupts or (task.writes and not (at in self._edited and len(step.tasks) == 1)):
                self._runs[run] = row.ns  # `update_state` stores its values as the output of the one due task
            elif not task.writes and not is_continued and self._has_handed_off(row.ns):
                self._runs[run] = row.ns
            if task.writes and not is_continued:
                self._unapplied.add(output)
            if task in failed:
                self.raised.append(Failure(row.ns, at, checkpoint.step, task, _tool_sent(checkpoint, task)))

    def _has_handed_off(self, ns: str) -> bool:
        """A subgraph that ends with `Command(graph=PARENT)` stores nothing of its last task, yet its caller ends."""
        callers = [part.partition(":")[2] for part in ns.split("|") if not part.isdigit()]
        return bool(callers[-1]) and callers[-1] not in self._unfinished

    def facts(self, inside: Callable[[str], tuple[str, ...]]) -> Iterator[Fact]:
        for run, ns in self._runs.items():
            yield Fact("run", digest(run), run[1], inside(ns))
        for checkpoint_id, ns, node, seconds in self._times:
            yield Fact("time", digest(checkpoint_id), node, inside(ns), seconds)
        for ns, checkpoint_id, _, task, _ in self.raised:
            yield Fact("failure", digest("failure", checkpoint_id, task.id), str(task.name), inside(ns))


def _seconds(before: Before, after: Checkpoint) -> float | None:
    # Each resume notes the channels' versions under `__interrupt__`, whether it follows a question, a breakpoint, an
    # error or a kill. A copy has them noted already, so a resume from there would not show.
    was_resumed = before.seen.get(INTERRUPT) != after.seen.get(INTERRUPT)
    if was_resumed or before.has_trouble or before.source in _COPIED:
        return None
    began, ended = parse_time(before.ts), parse_time(after.ts)
    return (ended - began).total_seconds() if began and ended and ended >= began else None


def _was_cancelled(task: Task) -> bool:
    """In an async run, one task's failure cancels the others."""
    return str(task.error).startswith("CancelledError(")


def _tool_sent(checkpoint: Checkpoint, task: Task) -> str | None:
    blob = checkpoint.sends_blob()
    sent = sent_inputs(blob)[task.send_index :][:1] if blob and task.send_index is not None else []
    calls = [call for one in sent for call in sent_calls(one)]
    return calls[0].name if len(calls) == 1 else None
