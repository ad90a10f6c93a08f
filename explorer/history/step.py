"""One checkpoint as a timeline shows it: what `get_state_history` returns, without the values."""

import functools
from collections.abc import Collection
from typing import Literal

import msgspec

from explorer.history import channels
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import Fired, GraphFacts, Schedule, WaitingJoin, entry_node, read_schedule
from explorer.history.task_ids import is_bookkeeping_id, sent_task_id, triggered_task_id
from explorer.history.tasks import Task
from explorer.storage.store import WriteRow
from explorer.values.model import Opaque

Status = Literal["failed", "interrupted", "pending", "done", "unknown"]
STATUSES: tuple[Status, ...] = ("failed", "interrupted", "pending", "done", "unknown")

_TRIGGERED_PATH = "~__pregel_pull, "
_Rows = dict[str, list[WriteRow]]


class Step(msgspec.Struct):
    checkpoint_id: str
    parent_id: str | None
    step: int | None
    source: str | None
    created_at: str | None
    tasks: list[Task]
    complete: bool
    """False where the file cannot tell whether `tasks` is all that was due."""
    unmatched: list[Task]
    """Rows that belong to none of `tasks`: a functional-API call, an error handler, a task with an underivable id."""
    edits: tuple[str, ...]
    """Channels written by a `Command` and not yet applied."""
    joins: list[WaitingJoin]
    problem: Opaque | None
    is_javascript: bool
    filled: Collection[str] = ()
    ran: tuple[str, ...] = ()
    """The nodes whose output made this checkpoint."""
    seconds: float | None = None
    """The time since the parent checkpoint, waiting included."""

    @property
    def next(self) -> list[str] | None:
        return [str(task.name) for task in self.tasks] if self.complete else None

    @property
    def all_tasks(self) -> list[Task]:
        return self.tasks + self.unmatched

    @property
    def unfinished(self) -> list[str] | None:
        """What `get_state` calls `next`."""
        unreported = any(task.status == "pending" and task.send_index is None for task in self.tasks)
        if not self.complete or (unreported and any(_may_be_a_node(task) for task in self.unmatched)):
            return None
        return [str(task.name) for task in self.tasks if not task.writes]

    @property
    def culprit(self) -> Task | None:
        """The task that best explains why the run stands here."""
        groups = (self.tasks, self.unmatched)
        stuck = (t for tasks in groups for status in ("failed", "interrupted") for t in tasks if t.status == status)
        return next(stuck, None)

    @property
    def status(self) -> Status:
        """The thread's status, if this is its head."""
        if not self.tasks and not self.unmatched:
            return "done" if self.complete else "unknown"
        if culprit := self.culprit:
            return culprit.status
        if self.tasks or self.source == "input":
            return "pending"
        return "done" if self.complete else "unknown"


def read_step(checkpoint: Checkpoint, facts: GraphFacts | None = None, fired: Fired | None = None) -> Step:
    """`facts` and `fired` come from the rest of the thread; without them, less may be known."""
    row = checkpoint.row
    rows: _Rows = {}
    for write in row.writes:
        rows.setdefault(write.task_id, []).append(write)
    edits = tuple(w.channel for w in rows.pop(channels.NULL_TASK, ()) if w.channel not in channels.CONTROL)
    entry = entry_node(checkpoint) or (facts and facts.entry) or _entry_in_rows(checkpoint, rows)
    schedule = read_schedule(checkpoint, entry, fired)
    if entry is None and schedule.triggered.pop(channels.START, ()):
        schedule.complete = False  # a StateGraph's own start, or the functional API's entrypoint
    tasks: list[Task] = []
    unmatched: list[Task] = []
    if rows or schedule.sends or schedule.triggered:
        tasks = _due_tasks(checkpoint, schedule, facts, rows)
        unmatched = _match_rows(checkpoint, tasks, rows, may_eliminate=schedule.complete)
        if fired is not None:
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
    )


def _entry_in_rows(checkpoint: Checkpoint, rows: _Rows) -> str | None:
    if channels.START not in checkpoint.filled:
        return None
    for task_id, writes in rows.items():
        for node in (channels.START, _node_in_path(writes[0].task_path, anywhere=True)):
            if node and triggered_task_id(checkpoint, node, [channels.START]) == task_id:
                return node
            if node and node != channels.START and writes[0].task_path.startswith("~__pregel_push"):
                return node
    return channels.START if checkpoint.format == 1 and not checkpoint.is_javascript else None


def _node_in_path(task_path: str, *, anywhere: bool = False) -> str | None:
    """A task's path names its node. That of a functional-API call holds its caller's, and two more parts for each."""
    if task_path.startswith(_TRIGGERED_PATH):
        name = task_path.removeprefix(_TRIGGERED_PATH)
        return None if name.endswith(", node_error_handler, 0000000000") else name
    callers, found, name = task_path.partition(_TRIGGERED_PATH)
    return name.rsplit(", ", 2 * callers.count("~"))[0] if anywhere and found else None


def _due_tasks(checkpoint: Checkpoint, schedule: Schedule, facts: GraphFacts | None, rows: _Rows) -> list[Task]:
    tasks = [Task(sent_task_id(checkpoint, node, n), node, send_index=n) for n, node in enumerate(schedule.sends)]
    if facts is None:
        facts = GraphFacts()
        facts.learn(checkpoint)
    for node, active in schedule.triggered.items():
        known = {*active, *facts.triggers.get(node, ())}
        if node != channels.START and channels.START not in active and checkpoint.format > 2:
            known.add(f"branch:to:{node}")
        # Python hashes all of a node's triggers. LangGraph.js and early releases hash those that woke it.
        options = (active, sorted(known), *((trigger,) for trigger in active))
        derive = functools.partial(triggered_task_id, checkpoint, node)
        task_id = derive(active if checkpoint.is_javascript else sorted(known))
        if task_id not in rows:
            unconfirmed = task_id if checkpoint.format > 2 or node == channels.START else None
            task_id = next((found for found in map(derive, options) if found in rows), unconfirmed)
        tasks.append(Task(task_id, node))
    return tasks


def _match_rows(checkpoint: Checkpoint, tasks: list[Task], rows: _Rows, *, may_eliminate: bool) -> list[Task]:
    """Gives each task its rows, and returns the rows that are left over, as tasks."""
    due = {task.id for task in tasks}
    unmatched = []
    for task_id in (found for found in rows if found not in due):
        bookkeeping = is_bookkeeping_id(checkpoint, str(task_id))
        task = Task(task_id, "(edit)" if bookkeeping else _node_in_path(str(rows[task_id][0].task_path)))
        task.absorb(rows[task_id])
        unmatched.append(task)
    # The hash also covers a join that nothing has written yet, and that the file therefore does not name.
    rowless = {task.name: task for task in tasks if task.id not in rows and task.send_index is None}
    nameless = [task for task in unmatched if _may_be_a_node(task) and not rows[str(task.id)][0].task_path]
    if may_eliminate and len(rowless) == len(nameless) == 1:
        nameless[0].name = next(iter(rowless))
    for stray in [task for task in unmatched if task.name in rowless]:
        rowless[stray.name].id = stray.id
        unmatched.remove(stray)
    for task in tasks:
        task.absorb(rows.get(str(task.id), ()))
    return unmatched


def _may_be_a_node(unmatched: Task) -> bool:
    return unmatched.name is None and channels.RETURN not in unmatched.writes


def _mark_done(tasks: list[Task], rows: _Rows) -> None:
    """The run went on from here, so these finished, though a cached task or `durability="exit"` stores no output."""
    for task in tasks:
        if not task.writes and all(row.channel != channels.ERROR_HANDLED for row in rows.get(str(task.id), ())):
            task.status = "done"
