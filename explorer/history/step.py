"""One checkpoint as a timeline shows it: what `get_state_history` returns, without the values."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec
from msgspec.structs import replace

from explorer.history.checkpoint import Checkpoint
from explorer.history.matching import Rows, entry_in_rows, match_tasks
from explorer.history.runs import Run, run_of
from explorer.history.schedule import Fired, GraphFacts, Schedule, WaitingJoin, entry_node, read_schedule
from explorer.history.tasks import Task
from explorer.storage.store import Store
from explorer.values.masking import without
from explorer.values.model import ABSENT, Opaque, Value
from explorer.worker.conventions import CONTROL, ERROR_HANDLED, NULL_TASK, START

if TYPE_CHECKING:
    from explorer.history.state import State

Status = Literal["failed", "interrupted", "pending", "done", "unknown"]
STATUSES: tuple[Status, ...] = ("failed", "interrupted", "pending", "done", "unknown")
_STUCK = ("failed", "unknown", "interrupted")


class StepSource(Protocol):
    """The history that a step belongs to."""

    store: Store
    thread_id: str
    ns: str

    def state_of(self, step: "Step") -> "State": ...

    def findings_at(self, step: "Step") -> Sequence[Any]: ...

    def summary_of(self, step: "Step") -> str: ...


class Step(msgspec.Struct):
    checkpoint_id: str
    parent_checkpoint_id: str | None
    step: int | None
    source: str | None
    created_at: str | None
    tasks: list[Task]
    complete: bool
    """False where the file cannot tell whether `tasks` is all that was due."""
    unmatched_tasks: list[Task]
    """Rows that belong to none of `tasks`: a functional-API call, an error handler, a task with an underivable id."""
    pending_edits: tuple[str, ...]
    """Channels written by a `Command` and not yet applied."""
    joins: list[WaitingJoin]
    problem: Opaque | None
    is_javascript: bool
    has_input: bool
    """Input waits here, so work is left even where no task can be named."""
    filled: Collection[str] = ()
    ran: tuple[str, ...] = ()
    """The nodes whose output made this checkpoint."""
    seconds: float | None = None
    """The time since the parent checkpoint, waiting included."""
    changed: tuple[str, ...] | None = None
    """The keys that were written since the parent checkpoint. None where either cannot be read."""
    secrets: Sequence[str] = ()
    """The known secrets, which have been masked in the errors and questions of its tasks."""
    history: StepSource | None = None
    """Set for each step that the library hands out."""
    is_revealed: bool = False

    @property
    def _source(self) -> StepSource:
        assert self.history is not None
        return self.history

    @property
    def thread_id(self) -> str:
        return self._source.thread_id

    @property
    def ns(self) -> str:
        return self._source.ns

    @property
    def state(self) -> "State":
        """Read from the database when it is asked for. Values are shared between steps, so never change one."""
        return self._source.state_of(self)

    @property
    def summary(self) -> str:
        """What the step that made this checkpoint did, in one line. Read from the database when it is asked for."""
        return self._source.summary_of(self)

    @property
    def values(self) -> dict[str, Value]:
        return self.state.values

    @property
    def input(self) -> Value:
        """What the run was started with, at an input checkpoint. Otherwise None."""
        return None if (given := self.state.input) is ABSENT else given

    @property
    def findings(self) -> Sequence[Any]:
        """At the head, its history's recent findings."""
        return self._source.findings_at(self)

    @property
    def guessed(self) -> list[str]:
        """The keys whose values were folded without their reducer."""
        return list(self.state.guessed)

    @property
    def metadata(self) -> Value:
        """With its secrets masked, unless the step is `revealed`."""
        from explorer.values.secrets import masked  # most commands never need it

        return self.state.metadata if self.is_revealed else masked(self.state.metadata, self.secrets)

    @property
    def server_run(self) -> "Run | None":
        """What a server's own tables hold of the run that wrote it. Masked like `metadata`."""
        if (history := self.history) is None:
            return None
        return run_of(history.store, (history.thread_id, history.ns, self.checkpoint_id), reveal=self.is_revealed)

    def __eq__(self, other: object) -> bool:
        """Two readings of a checkpoint are equal, unless its tasks have stored more in between."""
        return isinstance(other, Step) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.checkpoint_id)

    @property
    def _identity(self) -> tuple[object, ...]:
        place = None if self.history is None else (self.thread_id, self.ns)
        return self.checkpoint_id, place, self.tasks, self.unmatched_tasks, self.pending_edits

    def __repr__(self) -> str:
        return f"<Step {self.step} {self.checkpoint_id} ran={list(self.ran)} next={self.next}>"

    def mask(self, secrets: Sequence[str]) -> None:
        self.secrets = secrets
        for task in self.all_tasks:
            task.mask(secrets)

    def masked(self, value: Value) -> Value:
        return value if self.is_revealed else without(self.secrets, value)

    def revealed(self) -> "Step":
        """A copy in which no secret is masked."""
        tasks, unmatched = ([task.unmasked or task for task in group] for group in (self.tasks, self.unmatched_tasks))
        return replace(self, tasks=tasks, unmatched_tasks=unmatched, secrets=(), is_revealed=True)

    @property
    def next(self) -> list[str] | None:
        return [str(task.name) for task in self.tasks] if self.complete else None

    @property
    def all_tasks(self) -> list[Task]:
        return self.tasks + self.unmatched_tasks

    @property
    def unfinished(self) -> list[str] | None:
        """What `get_state` calls `next`."""
        unreported = any(task.status == "pending" and task.send_index is None for task in self.tasks)
        if not self.complete or (unreported and any(task.may_be_any_node for task in self.unmatched_tasks)):
            return None
        return [str(task.name) for task in self.tasks if not task.writes]

    @property
    def culprit(self) -> Task | None:
        """The task that best explains why the run stands here."""
        stuck = [task for status in _STUCK for task in self.tasks if task.status == status]
        if self.has_input:  # an entrypoint reports after its calls, and may have caught their errors
            stuck += [task for task in reversed(self.unmatched_tasks) if task.status in _STUCK]
        stuck += [task for status in _STUCK for task in self.unmatched_tasks if task.status == status]
        return next(iter(stuck), None)

    @property
    def status(self) -> Status:
        """The thread's status, if this is its head."""
        if culprit := self.culprit:
            return culprit.status
        if self.tasks or self.has_input:
            return "pending"
        return "done" if self.complete else "unknown"


def read_step(
    checkpoint: Checkpoint, facts: GraphFacts | None = None, fired: Fired | None = None, *, went_on: bool = False
) -> Step:
    """The other arguments come from the rest of the thread; without them, less may be known."""
    row = checkpoint.row
    rows: Rows = {}
    for write in row.writes:
        rows.setdefault(write.task_id, []).append(write)
    edits = tuple(w.channel for w in rows.pop(NULL_TASK, ()) if w.channel not in CONTROL)
    tasks: list[Task] = []
    unmatched: list[Task] = []
    if row.reported:
        schedule = Schedule([], {}, [], row.reported.complete)
        for task in (Task(*reported) for reported in row.reported.tasks):
            task.absorb(rows.get(str(task.id), ()))
            (tasks if task.name else unmatched).append(task)
    else:
        entry = entry_node(checkpoint) or (facts and facts.entry) or entry_in_rows(checkpoint, rows)
        schedule = read_schedule(checkpoint, entry, fired, edits)
        if rows or schedule.sends or schedule.triggered:
            if facts is None:
                facts = GraphFacts()
                facts.learn(checkpoint)
            tasks, unmatched = match_tasks(checkpoint, schedule, facts, rows, edits)
    if went_on:
        _mark_done(tasks, rows)
    return Step(
        row.checkpoint_id,
        row.parent_id or None,
        checkpoint.step,
        checkpoint.source,
        checkpoint.ts,
        tasks,
        schedule.complete,
        unmatched,
        edits,
        schedule.joins,
        checkpoint.problem,
        checkpoint.is_javascript,
        checkpoint.blob(START) is not None,
    )


def _mark_done(tasks: list[Task], rows: Rows) -> None:
    """The run went on from here, so these finished, though a cached task or `durability="exit"` stores no output."""
    for task in tasks:
        if not task.writes and all(row.channel != ERROR_HANDLED for row in rows.get(str(task.id), ())):
            task.status = "done"
