"""Reads the summaries and the subagents of the timeline's lines in sight, off the screen's thread."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from textual.dom import DOMNode

from explorer.api.history import History
from explorer.display.timeline import Row
from explorer.errors import Refusal
from explorer.tui.background import Loader, batches

if TYPE_CHECKING:
    from explorer.api.summaries import Subagent, Summary


class StepTexts:
    def __init__(self, owner: DOMNode, redraw: Callable[[], object]) -> None:
        self.summaries: dict[str, Summary] = {}
        """By checkpoint id. After a reload the old ones stay until they are read again, so that nothing flickers."""
        self.subagents: dict[str | None, Subagent] = {}
        """By namespace."""
        self._loader, self._redraw = Loader(owner, gives_way=True), redraw
        self._history: History | None = None
        self._read: set[Row] = set()

    def read(self, history: History, in_sight: Sequence[Row], near: Sequence[Row]) -> None:
        if (earlier := self._history) is not history:
            if earlier is None or (earlier.thread_id, earlier.ns) != (history.thread_id, history.ns):
                self.summaries, self.subagents = {}, {}
            self._history, self._read = history, set()
        summaries, subagents, done = self.summaries, self.subagents, self._read

        def read_rows(rows: Sequence[Row]) -> Iterator[Row]:
            for row in rows:
                if row in done:
                    continue
                step = history.steps[row.position]
                try:
                    if row.ns is not None:
                        subagents[row.ns] = history.subagent_in(row.ns)
                    elif row.is_step:
                        summaries[step.checkpoint_id] = history.phrases_of(step)
                except Refusal:  # the database is away, or the rows are gone: the watcher reports it, and reloads
                    return
                done.add(row)
                yield row

        def work() -> Iterator[object]:
            yield from batches(read_rows(in_sight))
            yield from batches(read_rows(near))

        if not done.issuperset(in_sight):
            self._loader.stream(work, lambda _: self._redraw())
