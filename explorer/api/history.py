"""A thread's checkpoints in one namespace, and all that can be asked about them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self, overload

from explorer.api.outlines import read_outlines
from explorer.api.parallel import Readers
from explorer.errors import NotFound
from explorer.history.checkpoint import Checkpoint
from explorer.history.state import State
from explorer.history.step import Status, Step
from explorer.history.subgraphs import subgraphs_of
from explorer.history.tasks import Interrupt, Task
from explorer.history.timeline import Timeline, outermost_namespace
from explorer.storage.store import CheckpointRow, Store
from explorer.values.paths import Path, parse_path
from explorer.worker.conventions import MASK, node_names

if TYPE_CHECKING:
    from explorer.analysis.blame import Change
    from explorer.analysis.comparison import Comparison
    from explorer.analysis.diff import Difference
    from explorer.analysis.findings.finding import Finding
    from explorer.analysis.flow import FlowNode
    from explorer.analysis.stats.tokens import SubagentTokens
    from explorer.analysis.subagents import Subagent
    from explorer.analysis.summaries.phrases import Summary
    from explorer.analysis.summaries.reading import Summaries
    from explorer.history.state_reader import StateReader

__all__ = ["History", "Interrupt", "Location", "State", "Step", "Task"]


class Location(NamedTuple):
    """A thread, and perhaps a place in it."""

    thread_id: str
    ns: str = ""
    checkpoint_id: str | None = None
    path: Path | None = None
    """A value in the state."""
    task_id: str | None = None


class History(Timeline):
    """Steps, newest first, as they were when it was made. They are read a page at a time, as they are needed."""

    def __init__(self, store: Store, thread_id: str, ns: str = "", readers: Readers | None = None) -> None:
        super().__init__(store, thread_id, ns)
        self._readers = readers
        if ns and store.pages_history:  # reading the root brings the thread's status and its subgraphs up to date
            store.page_of_ids(thread_id, "", None, 1)
        self._subgraphs = subgraphs_of(store, thread_id)
        self.has_root = "" in self._subgraphs
        """False if the thread has checkpoints only in subgraphs."""
        self._headlines: dict[bool, str] = {}

    @classmethod
    def or_outermost(cls, store: Store, thread_id: str, ns: str = "") -> Self:
        """For a thread without root checkpoints, the newest of its outermost namespaces takes the root's place."""
        try:
            return cls(store, thread_id, ns)
        except NotFound:
            if ns or not (outermost := outermost_namespace(store, thread_id)):
                raise
        return cls(store, thread_id, outermost)

    def __len__(self) -> int:
        return len(self.ids)

    def __bool__(self) -> bool:
        """It is never empty, and counting it may take many requests."""
        return True

    def __iter__(self) -> Iterator[Step]:
        position = 0
        while position < len(ids := self.listed.first(position + 1)):
            if step := self.settled(ids[position]):
                yield step
            position += 1

    @overload
    def __getitem__(self, index: int) -> Step: ...

    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...

    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if not isinstance(index, slice):
            return self.find(self.listed.first(index + 1 if index >= 0 else None)[index])
        is_from_the_head = min(index.start or 0, index.stop or 0, index.step or 0) >= 0
        return list(map(self.find, self.listed.first(index.stop if is_from_the_head else None)[index]))

    def __contains__(self, step: object) -> bool:
        """A `Step`, or a whole checkpoint id."""
        if isinstance(step, Step):
            return (step.thread_id, step.ns) == (self.thread_id, self.ns) and step.checkpoint_id in self
        return super().__contains__(step)

    def index(self, step: Step | str) -> int:
        return self.position(self._step(step).checkpoint_id)

    def __repr__(self) -> str:
        return f"<History of {' › '.join(self.breadcrumbs)}, {len(self)} checkpoints>"

    @property
    def breadcrumbs(self) -> list[str]:
        """The thread's id, then the nodes around this namespace."""
        return [self.thread_id, *node_names(self.ns)]

    @cached_property
    def subagent_path(self) -> "list[Subagent]":
        """The subagents around this namespace, outermost first, and then its own."""
        from explorer.analysis.subagents import subagent_path

        return subagent_path(self, self._subgraphs)

    def refreshed(self) -> Self:
        fresh = super().refreshed()
        for step in fresh.steps:
            step.history = fresh  # or every earlier history would stay in memory
        return fresh

    def _outlines(self, ids: list[str]) -> Iterable[CheckpointRow]:
        return read_outlines(self._readers, self.thread_id, self.ns, ids) if self._readers else ()

    def _add(self, checkpoint: Checkpoint) -> Step:
        step = super()._add(checkpoint)
        step.history = self
        for task in step.all_tasks:
            task.subgraphs = self._subgraphs.of(self.ns, task)
        return step

    @cached_property
    def reader(self) -> "StateReader":
        from explorer.history.state_reader import StateReader

        return StateReader(self)

    @cached_property
    def subagent_tokens(self) -> "SubagentTokens":
        from explorer.analysis.stats.tokens import SubagentTokens

        return SubagentTokens(self, has_subgraphs=self._subgraphs.exist)

    def state_of(self, step: Step) -> State:
        return self.reader.read(step)

    @cached_property
    def _summaries(self) -> "Summaries":
        from explorer.analysis.summaries.reading import Summaries

        return Summaries(self, self._subgraphs)

    def phrases_of(self, step: Step) -> "Summary":
        """A step's summary in parts, each with its kind."""
        return self._summaries.of(step)

    def summary_of(self, step: Step) -> str:
        from explorer.analysis.summaries.phrases import as_line

        return as_line(self.phrases_of(step))

    def _step(self, step: Step | str | None) -> Step:
        return self.head if step is None else self.find(step if isinstance(step, str) else step.checkpoint_id)

    @cached_property
    def findings(self) -> "list[Finding]":
        """What is wrong here and in the subgraphs, the likeliest cause first."""
        return self.examine()

    @cached_property
    def recent_findings(self) -> "list[Finding]":
        """Those that the newest steps show. It costs the same however long the history is."""
        return self.examine(quick=True)

    def findings_at(self, step: Step) -> "list[Finding]":
        return self.recent_findings if step.checkpoint_id == self.head.checkpoint_id else []

    def examine(self, *, quick: bool = False, on_step: Callable[[], object] = lambda: None) -> "list[Finding]":
        """Looks anew. `on_step` may raise to cancel."""
        from explorer.analysis.findings.examine import examine

        is_over = bool(self.subagent and self.subagent.is_over)
        return examine(self.reader, self._subgraphs, quick=quick, is_over=is_over, on_step=on_step)

    @cached_property
    def cause(self) -> "Finding | None":
        """The recent finding that says more than the head's own error or question does."""
        from explorer.analysis.findings.finding import leading

        return leading(self.recent_findings, self.status)

    @property
    def status(self) -> Status:
        """The head's. A subgraph that handed off, or whose caller went on, is done whatever its rows say."""
        return "done" if self.subagent and self.subagent.is_over else self.head.status

    def headline(self, *, reveal: bool = False) -> str:
        """Why the thread stands where it does, in one sentence. With `reveal`, no secret in an error is masked."""
        return self.cause.message if self.cause else self.standing(reveal=reveal)

    def standing(self, *, reveal: bool = False) -> str:
        """The headline from the head's tasks alone, without looking for findings."""
        from explorer.analysis.diagnosis import diagnose, ending_of

        if reveal and MASK not in self.standing():
            return self.standing()
        if reveal not in self._headlines:
            ending = self.subagent and ending_of(self.subagent)
            self._headlines[reveal] = ending or diagnose(self, self._subgraphs, reveal=reveal)
        return self._headlines[reveal]

    @property
    def failed_in_router(self) -> bool:
        """Whether the stuck task's node finished and its router raised, so that a resume asks only the router."""
        from explorer.analysis.diagnosis import failed_in_router

        return bool((culprit := self.head.culprit) and failed_in_router(culprit))

    @cached_property
    def last_words(self) -> str:
        """The first line of a finished conversation's last message, or nothing."""
        from explorer.analysis.diagnosis import last_words

        return last_words(self.head.state) if self.head.status == "done" and not self.head.joins else ""

    @cached_property
    def flow(self) -> "dict[str, FlowNode]":
        """The nodes and the edges that the thread took."""
        from explorer.analysis.flow import read_flow

        return read_flow(self)

    def compare(self, a: Step | str, b: Step | str | None = None) -> "Comparison":
        """From step `a` to `b`; with `a` alone, from its parent to it. A `Step` may be of another thread."""
        from explorer.analysis.comparison import compare, compare_with_parent

        first = self._with_reader(a)
        return compare(*first, *self._with_reader(b)) if b else compare_with_parent(*first)

    def _with_reader(self, step: Step | str) -> "tuple[StateReader, Step]":
        home = step.history if isinstance(step, Step) else None
        if isinstance(home, History) and (home.store, home.thread_id, home.ns) != (self.store, self.thread_id, self.ns):
            return home._with_reader(step)
        return self.reader, self._step(step)

    def diff(self, a: Step | str, b: Step | str | None = None) -> "list[Difference]":
        """The differences that `compare` finds."""
        return list(self.compare(a, b).differences)

    def blame(
        self, path: Path | str, at: Step | str | None = None, on_step: Callable[[], object] = lambda: None
    ) -> "Iterator[Change]":
        """The steps that changed a value, newest first, on the branch of `at`. `on_step` may raise to cancel."""
        from explorer.analysis.blame import blame

        return blame(self.reader, self._step(at), parse_path(path) if isinstance(path, str) else path, on_step)

    def change_near(self, step: Step, path: Path, *, later: bool) -> Location | None:
        """The next or the previous step that changed the value."""
        from explorer.analysis.blame import next_change, previous_change

        found = (next_change if later else previous_change)(self.reader, step, path)
        return found and Location(self.thread_id, self.ns, found[0].checkpoint_id, found[1])

    def first_change(self, step: Step) -> Path | None:
        """What the step wrote, apart from messages if it can: the likeliest thing to correct in a fork."""
        from explorer.analysis.comparison import first_change

        parent = self.get(step.parent_checkpoint_id)
        return first_change(parent.state if parent else State(), step.state)

    @cached_property
    def subagent(self) -> "Subagent | None":
        """This namespace's name and how it ended. None for the root graph."""
        if not self.ns:
            return None
        from explorer.analysis.subagents import read_subagent

        return read_subagent(self, self._subgraphs)

    def subagents(self, task: Task) -> "list[Subagent]":
        """The subgraphs that a task called, in order."""
        from explorer.analysis.subagents import subagents_of

        return subagents_of(self.reader, self._subgraphs, task)

    def subagent_in(self, ns: str) -> "Subagent":
        """The subgraph that ran in one of a task's `subgraphs`."""
        from explorer.analysis.subagents import read_subagent

        return read_subagent(Timeline(self.store, self.thread_id, ns), self._subgraphs, self.reader)

    def turn_near(self, step: Step, *, later: bool = False) -> Step | None:
        """Where the next turn starts, or the nearest one before the step, on its branch."""
        from explorer.analysis.folding import turn_near

        return turn_near(self, step, later=later)

    def caller(self, step: Step) -> Location:
        """The task that called this subgraph."""
        ns, checkpoint_id = self._subgraphs.parent_of(self.ns, step.state.metadata)
        task_id = self.ns.removeprefix(ns).lstrip("|").partition("|")[0].partition(":")[2]
        return Location(self.thread_id, ns, checkpoint_id, task_id=task_id or None)

    def origin(self, step: Step, task: Task | None = None) -> Location:
        """Where a task's error or question arose, also inside its subgraphs. By default, that of the stuck task."""
        task = task or step.culprit or self.head.culprit
        if task is None or task.status not in ("failed", "interrupted", "unknown"):
            raise NotFound("No task has failed or waits here.")
        if inside := self._subgraphs.origin(self, task):
            culprit = inside[-1].head.culprit
            return Location(self.thread_id, inside[-1].ns, task_id=culprit.id if culprit else None)
        holder = step if task in step.all_tasks else self.head
        return Location(self.thread_id, self.ns, holder.checkpoint_id, task_id=task.id)

    def previous_head(self) -> Step | None:
        """The end of another branch, or the head before a fork or a send. Restoring it undoes the last action."""
        continued: set[str | None] = set()
        is_last_turn = True
        for step in self:
            if continued and step.checkpoint_id not in continued:
                return step
            is_branch = step.source in ("update", "fork") and step.parent_checkpoint_id in self
            if is_last_turn and is_branch and step.state.metadata.get("explorer_action") == "fork":
                # The checkpoint before it was the head, also where the fork continues that one.
                return self[self.position(step.checkpoint_id) + 1]
            if is_last_turn and step.source == "input":
                is_last_turn = False
                if step.state.metadata.get("explorer_action") == "send" and step.parent_checkpoint_id:
                    return self.get(step.parent_checkpoint_id)
            continued.add(step.parent_checkpoint_id)
        return None
