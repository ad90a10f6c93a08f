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
    """None stands for the head or, if the work is not due there, the newest step that did it."""
    _: KW_ONLY
    ns: str = ""
    task: str | None = None
    """A node's name, or the beginning of a task's id."""
    edits: tuple[Edit, ...] = ()
    model: ModelMode = "live"
    tools: ToolMode = "live"
    steps: int = 1
    repeat: int = 1
    pdb: bool = False
    """Stops in the user's code, on this process's terminal."""
    debugpy: int | None = None
    """The port on which to wait for an IDE."""

    def __post_init__(self) -> None:
        for what, given, known in (("model", self.model, MODELS), ("tools", self.tools, TOOLS)):
            if given not in known:
                raise BadInput(f"The {what} can be {', '.join(known[:-1])} or {known[-1]}, but not {given!r}.")
        check_counts(steps=self.steps, repeat=self.repeat)
        if self.debugpy is not None and not (isinstance(self.debugpy, int) and 0 < self.debugpy < 2**16):
            raise BadInput("debugpy needs a port from 1 to 65535.")
        if self.pdb and self.debugpy:
            raise BadInput("A try runs under pdb or under debugpy, but not both.")
        if (self.pdb or self.debugpy) and self.repeat > 1:
            raise BadInput("A try under a debugger runs once, and cannot be repeated.")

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
