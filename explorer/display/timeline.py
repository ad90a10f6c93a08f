"""The screen's timeline: which lines it has, and how each is drawn."""

import copy
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

from rich.text import Text

from explorer.analysis.folding import Folding, is_quiet
from explorer.analysis.summaries.phrases import NOTHING, Summary
from explorer.display import branches, cells
from explorer.display.summaries import subagent_line, subagent_mark, subagent_outcome, summary_text
from explorer.display.text import counted, duration, error_line, safe_text
from explorer.history.step import Step
from explorer.history.timeline import Timeline

if TYPE_CHECKING:
    from explorer.analysis.subagents import Subagent

_WIDE = 104
_WITH_TIMES = 84
_SUBAGENT_LINES = 6
_MEASURED_ROWS = 200


class Row(NamedTuple):
    position: int
    """Its step's index in the timeline."""
    ns: str | None = None
    """Set on the line of a subagent that one of the step's tasks called."""
    task_id: str | None = None
    more: int = 0
    """Set on the line that counts the subagents that have none."""

    @property
    def is_step(self) -> bool:
        return self.ns is None and not self.more


class TimelineLayout:
    """Grows as the timeline is read, and only at its end, so another thread may draw it meanwhile."""

    def __init__(self, timeline: Timeline, *, folds: bool, kept: Collection[str | None] = ()) -> None:
        """The `kept` checkpoints are never folded."""
        self.timeline = timeline
        self.branches = branches.BranchLayout(timeline)
        self._folding = Folding(timeline)
        self._unfolded: list[Row] = []
        self._foldable: dict[int, str] = {}
        """Checkpoint ids by position."""
        self.turns: dict[str, int] = {}
        """The number of each checkpoint that starts a chat's turn, once all have been read."""
        self._fold(folds, kept)

    @property
    def is_whole(self) -> bool:
        """Something else may have read more steps than are laid out."""
        return self.timeline.is_loaded and len(self.branches.rows) == len(self.timeline.steps)

    def refolded(self, *, folds: bool, kept: Collection[str | None]) -> Self:
        """Another layout of the same steps, which is quick to make. This one must be whole."""
        twin = copy.copy(self)
        twin._fold(folds, kept)
        return twin

    def _fold(self, folds: bool, kept: Collection[str | None]) -> None:
        self.folds, self._kept = folds, kept
        self.rows: list[Row] = []
        self.folded = 0
        self._widest = {"step": 4, "ran": 7, "next": 4, "tasks": 5}
        self._show(self._unfolded)

    def _show(self, rows: list[Row]) -> None:
        foldable, kept = self._foldable if self.folds else {}, self._kept
        shown = [row for row in rows if row.position not in foldable or foldable[row.position] in kept]
        for row in shown[: max(_MEASURED_ROWS - len(self.rows), 0)]:
            if row.is_step:
                self._measure(self.timeline.steps[row.position])
        self.folded += len(rows) - len(shown)  # a step with subagents never folds
        self.rows += shown

    def extend(self) -> None:
        """Lays out the steps that have been read since the last call."""
        timeline, is_whole, start = self.timeline, self.timeline.is_loaded, len(self._unfolded)
        # Folding looks at a step's parent, which for the last step of a page would read the next page.
        for position in range(len(self.branches.rows), len(timeline.steps) - (not is_whole)):
            step = timeline.steps[position]
            self.branches.add(step.checkpoint_id, step.parent_checkpoint_id)
            if self._folding.add(step):
                self._foldable[position] = step.checkpoint_id
            self._unfolded += [Row(position), *_subagent_rows(position, step)]
        self._show(self._unfolded[start:])
        if is_whole and not timeline.ns:
            self.turns = self._folding.turn_numbers(timeline.steps)

    def index_of(self, checkpoint_id: str | None, task_id: str | None = None) -> int:
        """The line of a checkpoint, or of its task's subagent. For a folded one, that of the next older step."""
        steps = enumerate(self.timeline.steps) if checkpoint_id else ()
        position = next((n for n, step in steps if step.checkpoint_id == checkpoint_id), 0)
        index = bisect_left(self.rows, position, key=lambda row: row.position)
        own = enumerate(self.rows[index : index + _SUBAGENT_LINES + 1], index)
        return next((n for n, row in own if task_id and row.task_id == task_id and row.position == position), index)

    def heading(self, width: int) -> Text:
        titles = ("", "checkpoint", "step", "ran", "what happened", "next", "tasks", "writes", "took")
        return self._columns([Text(title) for title in titles], width)

    def step_line(self, row: Row, width: int, summary: Summary | None, own: "Subagent | None", tag: Text) -> Text:
        """`own` is the subagent whose timeline this is. A summary that has not been read yet is None."""
        step, lane = self.timeline.steps[row.position], self.branches.rows[row.position]
        ended = own if own and row.position == 0 and own.is_over and own.status != step.status else None
        mark = Text("○")
        if lane.is_tip:
            mark = subagent_mark(ended) if ended else Text.assemble(cells.status_mark(step.status))
            mark.stylize("bold")
        elif step.checkpoint_id in self.turns:
            mark = Text("●")
        before, _, after = branches.draw(lane, self.branches.width, "\0").partition("\0")
        room = self._widths(width)[4] - (tag.cell_len + 2 if tag else 1)
        said = Text() if summary is None else _story(step, summary, ended, room)
        turn = self.turns.get(step.checkpoint_id) if len(step.ran) < 2 else None
        line = [
            Text.assemble(before, mark, after, style="blue"),
            safe_text(self.timeline.short_id(step.checkpoint_id), "dim"),
            Text(cells.step_number(step.step), "dim"),
            Text(f"turn {turn}", "bold blue") if turn else _brief(cells.ran_cell(step)),
            Text.assemble(_fit(said, room), " ", tag),
            _brief(cells.next_cell(step), "dim"),
            subagent_mark(ended) if ended else cells.task_marks(step.all_tasks),
            Text(cells.write_count(step), "dim"),
            Text(duration(step.seconds), "dim"),
        ]
        return self._columns(line, width)

    def subagent_line(self, row: Row, width: int, subagent: "Subagent | None") -> Text:
        lane, widths = self.branches.rows[row.position], self._widths(width)
        has_parent = self.timeline.steps[row.position].parent_checkpoint_id in self.timeline
        lanes = branches.draw(lane._replace(joining=0), self.branches.width, "│" if has_parent else " ")
        indent = sum(abs(size) + 1 for size in widths[:4] if size)
        if row.more:
            said = Text(f"and {row.more:,} more", "dim")
        else:
            said = subagent_line(subagent, width - indent - 2) if subagent else Text()
        return Text.assemble((lanes.ljust(indent), "blue"), ("↳ ", "magenta"), said)

    def _measure(self, step: Step) -> None:
        shown = {
            "step": Text(cells.step_number(step.step)),
            "ran": _brief(cells.ran_cell(step)),
            "next": _brief(cells.next_cell(step)),
            "tasks": cells.task_marks(step.all_tasks),
        }
        self._widest = {column: max(widest, shown[column].cell_len) for column, widest in self._widest.items()}

    def _widths(self, width: int) -> list[int]:
        """A negative width aligns to the right, and 0 leaves the column out. The summary gets what is left."""
        widest, is_wide = self._widest, width >= _WIDE
        names = (14 if is_wide else 11) + (0 if self.folds else 2) + max(width - 130, 0) // 6
        widths = [
            2 * self.branches.width - 1,
            self.timeline.short_id_length if is_wide and not self.folds else 0,
            -widest["step"],
            min(widest["ran"], names),
            0,
            min(widest["next"], names),
            min(widest["tasks"], 9),
            -6,
            -7 if width >= _WITH_TIMES else 0,
        ]
        widths[4] = max(width - sum(abs(size) + 1 for size in widths if size), 1)
        return widths

    def _columns(self, line: Sequence[Text], width: int) -> Text:
        return Text(" ").join(_fit(cell, size) for cell, size in zip(line, self._widths(width), strict=True) if size)


def _subagent_rows(position: int, step: Step) -> Iterator[Row]:
    """A node that is simply a subgraph needs no line: its name and what it did are on its step's."""
    callers = [task for task in step.all_tasks if task.subgraphs]
    if len(callers) == 1 and len(callers[0].subgraphs) == 1 and callers[0].send_index is None:
        callers = [task for task in callers if task.name == "tools"]
    total = sum(len(task.subgraphs) for task in callers)
    shown = total if total <= _SUBAGENT_LINES else _SUBAGENT_LINES - 1
    if shown < total:
        callers.sort(key=lambda task: task.status == "done")
    yield from islice((Row(position, ns, task.id) for task in callers for ns in task.subgraphs), shown)
    if shown < total:
        yield Row(position, more=total - shown)


def _story(step: Step, summary: Summary, ended: "Subagent | None", width: int) -> Text:
    """A step that changed nothing is shown for what happened next, so it says that."""
    if ended:
        said = summary_text(summary, width)
        said.truncate(max(width - len(ended.outcome) - 3, 1), overflow="ellipsis")
        return Text.assemble(said, (" · ", "dim"), subagent_outcome(ended))
    if is_quiet(step) and all(phrase is NOTHING or phrase.kind == "keys" for phrase in summary):
        if called := sum(len(task.subgraphs) for task in step.all_tasks):
            return Text(f"starts {counted(called, 'subagent')}", "dim")
        if failed := next((task for task in step.all_tasks if task.error is not None), None):
            return safe_text(f"next: {error_line(failed.error)}", "red")
        if any(task.interrupts for task in step.all_tasks):
            return Text("waits for an answer" if step.status == "interrupted" else "stopped to ask", "yellow")
        if step.status == "done":
            return Text("the run ended", "dim")
    return summary_text(summary, width)


def _brief(names: Text, style: str = "") -> Text:
    """`TodoList.after_model` for `TodoListMiddleware.after_model`."""
    if "Middleware" in names.plain:
        return Text(names.plain.replace("Middleware.", ".").replace("Middleware[", "["), "dim")
    return Text.assemble(names, style=style)


def _fit(text: Text, width: int) -> Text:
    cell = Text.assemble(text)
    cell.truncate(max(abs(width), 1), overflow="ellipsis")
    cell.align("right" if width < 0 else "left", max(abs(width), 1))
    return cell
