"""Where the application stops its runs. A run of ours stops there too."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from explorer.history.step import Step
from explorer.runner.served.graph import ServedGraph
from explorer.storage.server.replies import RunRecord

_EVERY_NODE = "*"
_MARK = "explorer_breakpoints"
"""In the metadata of a run of ours: the application's breakpoints, without the stops that the user added."""


class Breakpoints(NamedTuple):
    """Those that the application gave with its run. They take the place of the graph's own."""

    before: list[str] | str | None = None
    after: list[str] | str | None = None

    @classmethod
    def of(cls, run: RunRecord | None) -> "Breakpoints":
        if run is None:
            return cls()
        with suppress(KeyError, TypeError, ValueError):
            return cls(*json.loads((run.metadata or {})[_MARK]))
        return cls(run.arguments.interrupt_before, run.arguments.interrupt_after)

    def passed_at(self, step: Step, graph: ServedGraph) -> list[str]:
        before, after = self.before or graph.breakpoints("before"), self.after or graph.breakpoints("after")
        passed = [f"before {name}" for name in step.next or () if before == _EVERY_NODE or name in before]
        passed += [f"after {name}" for name in step.ran if step.next and (after == _EVERY_NODE or name in after)]
        return list(dict.fromkeys(passed))

    def for_request(self, graph: ServedGraph, stops: list[str], *, step: bool) -> dict[str, Any]:
        before = self.before
        if stops and before != _EVERY_NODE:
            before = sorted({*stops, *(before or graph.breakpoints("before"))})
        given = {"interrupt_before": before, "interrupt_after": _EVERY_NODE if step else self.after}
        mark = {_MARK: json.dumps(self)} if stops or step else {}  # Aegra takes no list there
        return {key: value for key, value in given.items() if value} | {"metadata": mark}
