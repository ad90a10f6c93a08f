"""What the user asks to try."""

from dataclasses import KW_ONLY, dataclass
from typing import get_args

from explorer.errors import BadInput
from explorer.runner.actions import Edit, Fork, Replay
from explorer.worker.protocol import ModelMode, ToolMode, TryOptions

MODELS, TOOLS = get_args(ModelMode), get_args(ToolMode)


@dataclass(frozen=True)
class Try:
    thread_id: str
    checkpoint: str | None = None
    """None stands for the head."""
    _: KW_ONLY
    ns: str = ""
    task: str | None = None
    """A node's name, or the beginning of a task's id."""
    edits: tuple[Edit, ...] = ()
    model: ModelMode = "live"
    tools: ToolMode = "live"
    steps: int = 1
    repeat: int = 1

    def __post_init__(self) -> None:
        for what, given, known in (("model", self.model, MODELS), ("tools", self.tools, TOOLS)):
            if given not in known:
                raise BadInput(f"The {what} can be {', '.join(known[:-1])} or {known[-1]}, but not {given!r}.")
        check_counts(steps=self.steps, repeat=self.repeat)

    def branch(self) -> Fork | Replay:
        """The action that is staged in memory for the try to run on."""
        if self.edits:
            return Fork(self.thread_id, self.checkpoint, ns=self.ns, edits=self.edits, rerun=True, run=True)
        return Replay(self.thread_id, self.checkpoint, ns=self.ns)  # type: ignore[arg-type]

    def options(self) -> TryOptions:
        return TryOptions(self.task, self.model, self.tools, self.steps)


def check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 1:
            raise BadInput(f"{name} must be a whole number, 1 or more.")
