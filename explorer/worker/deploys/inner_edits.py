"""Edits such as `review/tenant`, which go to each running subgraph of that name. Its namespace differs by thread."""

from collections.abc import Iterator
from typing import Any

from ..conventions import node_names
from ..editing.edits import edited_values
from ..graphs.snapshot import Snapshot
from ..graphs.stand_in import require_real_graph
from ..protocol import Edit
from ..rehearsing.deriving import Derived, derive


class InnerEdits:
    def __init__(self, start: Snapshot, edits: list[Edit]) -> None:
        self.edits = [edit for edit in edits if "/" in str(edit.path[0]) and edit.path[0] not in start.graph.channels]
        self.before: dict[str, Any] = {}
        self.after: dict[str, Any] = {}

    def derived(self, call: Snapshot) -> Derived | None:
        within = "/".join(node_names(call.ns))
        if not (edits := list(self._for(within))):
            return None
        require_real_graph(call.graph, call.ns, "edit")
        changes = edited_values(call, edits, {})
        self.before |= {f"{within}/{key}": call.values[key] for key in changes if key in call.values}
        self.after |= {f"{within}/{key}": value for key, value in changes.items()}
        return derive(call, changes, None)

    def unused(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.path[0] not in self.after]

    def _for(self, within: str) -> Iterator[Edit]:
        for edit in self.edits:
            scope, _, key = str(edit.path[0]).rpartition("/")
            if scope == within:
                yield edit._replace(path=[key, *edit.path[1:]])
