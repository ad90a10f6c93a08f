"""Stages a new branch. A task's id depends on its checkpoint, so all that is to be kept must move to the new ids."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint

from ..conventions import ERROR, ERROR_HANDLED, INTERRUPT, NO_WRITES, NULL_TASK, RESUME, node_names
from ..deploys.transplanting import Transplanting
from ..errors import Refused
from ..graphs.snapshot import Snapshot, Task, interrupt_id, read_snapshot
from ..graphs.stand_in import is_stand_in
from ..graphs.thread import LoadedThread
from ..graphs.tool_agents import AGENT_NAME, all_subgraphs
from ..saving.content import content, hashable, same
from .deriving import Derived, derive
from .questions import questions_of
from .routers import completed_output
from .siblings import independent_calls


@dataclass
class Branching:
    thread: LoadedThread
    action: str
    origins: dict[str, Task] = field(default_factory=dict)
    """For each new task, by its id, the one that it takes the place of."""
    edit_inside: Callable[[Snapshot], Derived | None] = lambda call: None
    """The edit, if any, of a subgraph whose progress is handed on."""

    def __post_init__(self) -> None:
        self._transplanting = Transplanting(self.thread, self.action)
        self._interrupt_ids = self._transplanting.moves.questions

    def place(self, old: Snapshot, owner: Task | None = None, edit: Derived | None = None, **marks: Any) -> Snapshot:
        """Stages the successor of `old`, with the edit if any. In a subgraph, `owner` is the new task around it."""
        ns = old.ns
        if owner and ns.startswith(former := self.origins[owner.id].ns):  # not so where a subgraph has a memory
            ns = owner.ns + ns.removeprefix(former)
        parents = (
            {**owner.snapshot.saved.metadata.get("parents", {}), owner.snapshot.ns: owner.snapshot.id} if owner else {}
        )
        marks |= {"source": "update" if edit else "fork", "parents": parents, "explorer_action": self.action}
        marks |= {key: value for key, value in old.saved.metadata.items() if key == AGENT_NAME}
        if empty_checkpoint()["id"] <= (self.thread.heads.head_id(ns) or ""):
            raise Refused(
                "This machine's clock is behind the thread's last checkpoint, so no branch would be its head.",
                kind="CannotWrite",
            )
        if is_stand_in(old.graph):
            stored = self.thread.heads.saver.get_tuple(self.thread.at(old.ns, old.id))
            self._transplanting.place_unstarted(stored or old.saved, ns, parents)
        else:
            self._stage(old, ns, edit or derive(old, {}, None), marks)
        if old.ns in self.thread.agents:
            self.thread.agents[ns] = self.thread.agents[old.ns]
        new = read_snapshot(self.thread, ns)
        self.find_origins(old, new)
        return new

    def _stage(self, old: Snapshot, ns: str, derived: Derived, marks: dict[str, Any]) -> None:
        metadata: Any = {**derived.metadata, **marks}
        # An edit is derived before a memory is rewound, and must still get the higher id.
        derived.checkpoint["id"] = empty_checkpoint()["id"]
        self.thread.saver.put(self.thread.at(ns, old.id if ns == old.ns else None), derived.checkpoint, metadata, {})
        routing = [row for row in old.pending_edits if row[0] not in old.values]
        if routing and "explorer_as_node" not in marks:
            self.thread.saver.put_writes(self.thread.at(ns, derived.checkpoint["id"]), routing, NULL_TASK)

    def find_origins(self, old: Snapshot, new: Snapshot) -> None:
        left = {(task.name, task.path): task for task in old.tasks}
        by_input: dict[Hashable, deque[Task]] = defaultdict(deque)
        for task in old.tasks:
            by_input[task.name, hashable(content(task.send))].append(task)
        for task in new.tasks:
            alike, origin = by_input[task.name, hashable(content(task.send))], None
            while alike and not origin:
                first = alike.popleft()
                origin = left.pop((first.name, first.path), None)
            # `same` also takes a NaN for itself, but is too slow to try on every pair of a wide fan-out.
            if not origin and (twin := left.get((task.name, task.path))) and same(twin.send, task.send):
                origin = left.pop((task.name, task.path))
            if origin:
                self.origins[task.id] = origin

    def carry(self, new: Snapshot, *, exactly: bool = False, skip: Collection[Task] = ()) -> None:
        """Hands results and subgraphs' progress to the new tasks. `exactly` adds errors, questions and answers."""
        for task in new.tasks:
            old = self.origins.get(task.id)
            if old is None or old in skip:
                continue
            if old.output:
                task.write([*_for_graph(completed_output(old, task), new), *_for_handler(old)])
                continue
            for call in old.calls:
                self.carry(self.place(call, task, self.edit_inside(call)), exactly=exactly, skip=skip)
            if exactly or not old.stored(ERROR):
                self._carry_unreachable(old, task)
            if exactly and (rows := self._status_rows(old, task)):
                task.write(rows)
            else:
                self.carry_answers(task)

    def _carry_unreachable(self, old: Task, new: Task) -> None:
        """A subgraph that cannot even be read is copied as it is stored, with all its rows."""
        namespaces, snapshot = old.namespaces[len(old.calls) :], new.snapshot
        if not all(map(self._transplanting.is_whole, namespaces)):
            return
        parents = {**snapshot.saved.metadata.get("parents", {}), snapshot.ns: snapshot.id}
        for ns in namespaces:
            if saved := self.thread.heads.head(ns):
                self._transplanting.place(saved, new.ns + ns.removeprefix(old.ns), parents)

    def carry_answers(self, task: Task) -> None:
        """A task that goes on inside a subgraph must get past the questions that it asked before it."""
        old = self.origins[task.id]
        if old.inner and (answers := old.stored(RESUME)):
            task.write([(RESUME, answers)])

    def carry_questions(self, new: Snapshot, ask_again: Collection[str], *, every_answer: bool) -> list[Any]:
        """Hands on the questions that wait, which it returns, and the answers that led to them.

        With `every_answer`, a task that failed keeps its answers too, but those in `ask_again` lose the last one.
        """
        waiting = []
        for task in new.tasks:
            old = self.origins.get(task.id)
            if old is None or task.output or _for_handler(old):
                continue
            inner = (self.carry_questions(call, ask_again, every_answer=every_answer) for call in task.calls)
            questions = [asked for found in inner for asked in found]
            moved = self._interrupt_ids  # by now, only those of the agents that tools call
            known = {asked.id for asked in questions}
            passed_on = (asked for asked in old.stored(INTERRUPT) if moved.get(asked.id) not in (None, *known))
            questions += [replace(asked, id=moved[asked.id]) for asked in passed_on]
            answers = old.stored(RESUME)[: -1 if old.id in ask_again else None]
            if old.id in ask_again or _is_asking(old):
                own = {interrupt_id(old.ns, n): interrupt_id(task.ns, n) for n in range(len(answers) + 1)}
                questions += [replace(asked, id=own[asked.id]) for asked in old.stored(INTERRUPT) if asked.id in own]
            if not (questions or every_answer):
                continue
            if rows := [row for row in ((INTERRUPT, questions), (RESUME, answers)) if row[1]]:
                task.write(rows)
            waiting += questions
        return waiting

    def carry_other_calls(self, ns: str, owner: Task, *, later_too: bool) -> None:
        """The subgraphs that a task called before this one, or beside it, do not run again."""
        old = self.origins[owner.id]
        for call in independent_calls(old, ns) if later_too else old.calls[: old.call_number(ns)]:
            self.carry(self.place(call, owner))

    def _status_rows(self, old: Task, new: Task) -> list[tuple[str, Any]]:
        answers = old.stored(RESUME)
        for answered in range(len(answers) + 1):
            self._interrupt_ids[interrupt_id(old.ns, answered)] = interrupt_id(new.ns, answered)
        questions = [
            replace(question, id=self._interrupt_ids[question.id])
            for question in old.stored(INTERRUPT)
            if question.id in self._interrupt_ids
        ]
        rows = {INTERRUPT: questions, RESUME: answers, ERROR: next(iter(old.stored(ERROR)), None)}
        rows |= _for_handler(old)
        return [(channel, value) for channel, value in rows.items() if value]

    def rewind_memories(self, root: Snapshot, *, always: bool, reused: Collection[Task] = ()) -> None:
        """Rewinds each subgraph with `checkpointer=True`, which would otherwise keep the old branch's later state.

        One that ran within a `reused` task goes back to the end of that run.
        """
        saver = self.thread.heads.saver
        for name in sorted({name for name, graph in all_subgraphs(root.graph) if graph.checkpointer is True}):
            head_id = self.thread.heads.head_id(name)
            if head_id is None or (head_id < root.id and not always):
                continue
            place = self.thread.at(name)
            around = {
                (task.snapshot.ns, task.snapshot.id)
                for task in reused
                if f"{name}|".startswith("|".join([*node_names(task.ns), ""]))
            }
            if not around:
                stored = list(saver.list(place, before=self.thread.at(name, root.id), limit=1))
            else:
                stored = [
                    saved
                    for saved in saver.list(place)
                    if around & saved.metadata.get("parents", {}).items() or saved.checkpoint["id"] < root.id
                ]
            if stored:
                self.place(read_snapshot(self.thread, name, stored[0].checkpoint["id"]))
            else:
                self.thread.saver.put(place, empty_checkpoint(), {"source": "fork", "step": -2, "parents": {}}, {})


def _is_asking(task: Task) -> bool:
    """Its last question has no answer yet."""
    return any(question.task is task and question.is_waiting for question in questions_of(task))


def _for_graph(rows: list[tuple[str, Any]], snapshot: Snapshot) -> list[tuple[str, Any]]:
    """Without the writes to keys that are gone, which LangGraph would ignore."""
    return [row for row in rows if row[0] in snapshot.graph.channels or row[0].startswith("__")] or [(NO_WRITES, None)]


def _for_handler(task: Task) -> list[tuple[str, Any]]:
    """The rows that have an unfinished error handler run in the task's place."""
    rows = [row for row in task.rows if row[0] in (ERROR, ERROR_HANDLED)]
    return rows if task.stored(ERROR) and task.stored(ERROR_HANDLED) else []


def owners_of(snapshot: Snapshot) -> list[Task]:
    """The tasks, outermost first, within which a subgraph's checkpoint was stored."""
    parents = snapshot.saved.metadata.get("parents", {}) if snapshot.ns else {}
    levels = sorted(parents, key=len)
    owners = []
    for ns, inner_ns in zip(levels, [*levels[1:], snapshot.ns], strict=False):
        tasks = read_snapshot(snapshot.thread, ns, parents[ns]).tasks
        owners += [task for task in tasks if inner_ns == task.inner_ns or inner_ns.rpartition("|")[0] == task.ns][:1]
    if len(owners) != len(levels) or (snapshot.ns and not owners):
        raise Refused(
            "No task of this graph ran the subgraph's checkpoint. Act on a checkpoint of its parent.",
            kind="Unsupported",
        )
    return owners
