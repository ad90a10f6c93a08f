"""Finds the first recorded step of a thread that today's reducers and routers would take another way."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple

from ..conventions import config_in
from ..errors import refusing
from ..graphs.thread import LoadedThread
from ..protocol import Target
from ..saving.database import Database
from ..saving.rows import rows_of
from .gaps import Gaps
from .stepping import Stepper
from .verdicts import FITS, Judgment


class History:
    def __init__(
        self,
        thread: LoadedThread,
        database: Database,
        target: Target,
        loop: asyncio.AbstractEventLoop,
        on_step: Callable[[], None],
    ) -> None:
        self._thread, self._target, self._loop, self._on_step = thread, target, loop, on_step
        self._parents: dict[str, dict[str, str | None]] = {}
        for ns, checkpoint_id, parent_id in rows_of(database).links(thread.thread_id):
            self._parents.setdefault(ns, {})[checkpoint_id] = parent_id
        self._gaps: Gaps | None = None
        self._lines: dict[str, set[str]] = {}
        thread.serde.losses = None

    def judge(self) -> Judgment:
        """A step that surely differs counts for more than an earlier one that cannot be told."""
        found = [each for ns in sorted(self._parents, key=len) for each in self._namespace(ns)]
        ranks = ("reroutes", "unknown", "fits")
        return min(found, key=lambda each: (ranks.index(each[1].verdict), each[0]), default=("", FITS))[1]

    def _line(self, ns: str) -> list[str]:
        """The head's ancestors, oldest first. Abandoned branches decide nothing any more."""
        parents = self._parents[ns]
        line: dict[str, None] = {}
        at = max(parents)
        while at in parents and at not in line:
            line[at], at = None, parents[at] or ""
        return list(line)[::-1]

    def _namespace(self, ns: str) -> Iterator[tuple[str, Judgment]]:
        """Each judgment comes with the id of the checkpoint that ended its step, which orders them in time."""
        line = self._line(ns)
        graph = self._thread.graph_at(ns)
        if not hasattr(graph, "builder"):  # the functional API has no routers, and a tool's agent cannot be reached
            return
        saved: CheckpointTuple | None = self._read(ns, line[0])
        assert saved
        outer = saved.metadata.get("parents", {}).items() if ":" in ns else ()
        if any(at in self._parents.get(each, ()) and at not in self._lines.get(each, ()) for each, at in outer):
            return
        self._lines[ns] = set(line)
        children = Counter(self._parents[ns].values())
        stepper = Stepper(self._thread, graph, ns, self._loop)
        for following in [*line[1:], None]:
            assert saved
            self._on_step()
            child = self._read(ns, following) if following else None
            gaps = self._settings(config_in((child or saved).metadata))
            if found := stepper.step(saved, child, gaps, ran_once=children[saved.checkpoint["id"]] == 1):
                yield following or "~", found._replace(ns=ns, checkpoint_id=saved.checkpoint["id"])
                if found.verdict == "reroutes":
                    return
            saved = child

    def _read(self, ns: str, checkpoint_id: str) -> CheckpointTuple:
        with refusing("an earlier checkpoint cannot be loaded"):
            saved = self._thread.saver.get_tuple(self._thread.at(ns, checkpoint_id))
            if saved is None:
                raise LookupError("it was deleted meanwhile")
        return saved

    def _settings(self, stored: dict[str, Any]) -> Gaps:
        """Each turn of a thread may have had another config."""
        if self._gaps is None or self._gaps.stored != stored:
            self._gaps = Gaps(self._thread, self._target, stored)
        return self._gaps
