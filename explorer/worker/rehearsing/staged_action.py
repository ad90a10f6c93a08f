"""The result of a rehearsal: what is staged in memory, and what the run needs to go on from there."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..graphs.snapshot import Snapshot, Task
from ..protocol import Action
from ..remedies import Advice
from .questions import Question


@dataclass
class StagedAction:
    action: Action
    start: Snapshot
    """The checkpoint that the user chose."""
    head: Snapshot
    """The root checkpoint from which the run goes on. What it needs is staged in the thread's saver."""
    root_id: str
    """The root checkpoint at or within which `start` lies."""
    edited: Snapshot | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    as_node: str | None = None
    origins: dict[str, Task] = field(default_factory=dict)
    answers: dict[Question, Any] = field(default_factory=dict)
    due: dict[str, Question] = field(default_factory=dict)
    """The answered questions that the first tasks will ask, by the ids that they will have."""
    later: dict[tuple[Any, ...], Question] = field(default_factory=dict)
    """Those whose ids are known only once they have been asked again, by their places."""
    inner_before: dict[str, Any] = field(default_factory=dict)
    inner_after: dict[str, Any] = field(default_factory=dict)
    """Like `inner_before`, the edited keys of running subgraphs, such as `review/tenant`."""
    supplied: list[str] = field(default_factory=list)
    """The ids of the tasks whose results the user gave."""
    input: Any = None
    """What a send invokes the graph with. It stages nothing, and its `head` is only a preview."""
    notes: list[Advice] = field(default_factory=list)

    @cached_property
    def callers(self) -> dict[str, Task]:
        """For each subgraph under way, by its namespace, the task whose Send started it. Read it once all is staged."""
        return {ns: task for task in self.head.all_tasks() if task.send and not task.output for ns in task.namespaces}

    @property
    def runs(self) -> bool:
        return self.input is not None or bool(self.action.run and self.head.tasks)
