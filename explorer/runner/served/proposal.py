"""What a rehearsal leaves for its run: the requests to make, and what to show first."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.errors import Advice, Unsupported
from explorer.worker.protocol import Mark, TaskReport

COPY = "__copy__"
"""As the node of an update: LangGraph stores a copy of the checkpoint."""


class Update(NamedTuple):
    """One `update_state`, and what the new checkpoint must hold. If it does not, the old head is put back."""

    checkpoint_id: str
    as_node: str
    values: dict[str, Any] | None = None
    expected: dict[str, Any] | None = None
    next: list[str] | None = None
    """None where a router decides."""
    may_end: bool = True


@dataclass
class Proposal:
    update: Update | None = None
    run: dict[str, Any] | None = None
    """The run's input, command or checkpoint. It starts after the update."""
    tasks: list[TaskReport] = field(default_factory=list)
    reused: list[TaskReport] = field(default_factory=list)
    answers: list[tuple[str, Any, Any]] = field(default_factory=list)
    """Each with its task and its question."""
    before: dict[str, Any] = field(default_factory=dict)
    after: dict[str, Any] = field(default_factory=dict)
    next_after: list[str] = field(default_factory=list)
    notes: list[Advice] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Each completes "It could not check …"."""

    def note(self, text: str) -> None:
        self.notes.append(Advice(text))


def planned(name: str, mark: Mark | None = None, task_id: str | None = None) -> TaskReport:
    return TaskReport(task_id or "", name, None, mark)


def not_through_api(what: str, instead: str) -> Unsupported:
    return Unsupported(f"{what} cannot be done safely through a server's API. {instead}")
