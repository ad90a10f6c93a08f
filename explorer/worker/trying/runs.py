"""What became of each task of a try."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage

from .record import Matcher, RecordedTask, Rows, parts_in


class Stopped(BaseException):
    """Ends a try. It is no `Exception`, so that no `except`, retry or fallback in the user's code takes it."""


@dataclass
class ModelCall:
    node: str
    model: str
    messages: list[BaseMessage]
    tools: list[Any]
    options: dict[str, Any]
    source: Literal["live", "recorded", "none"] = "none"
    reply: BaseMessage | None = None
    error: str | None = None


@dataclass
class ToolCall:
    node: str
    name: str
    arguments: Any
    source: Literal["live", "recorded", "none"] = "none"


@dataclass(eq=False)
class TaskRun:
    id: str
    name: str
    ns: str
    """The namespace of the graph whose node it is."""
    label: str
    recorded: RecordedTask | None
    caller: "TaskRun | None"
    task: Any = field(repr=False)
    """LangGraph's `PregelExecutableTask`."""
    is_tried: bool = False
    """False for a task within a tried one, and for one that only leads to the tried step."""
    encloses: bool = False
    """Whether it called the subgraph in which the try starts."""
    is_sent: bool = False
    """Whether a Send made it."""
    step: int = 0
    status: Literal["running", "finished", "failed", "asks", "stopped"] = "running"
    error: BaseException | None = None
    reason: str | None = None
    """Why it was stopped."""
    lacks_reply: bool = False
    """Whether that was for a model call with no reply on record."""
    questions: list[Any] = field(default_factory=list)
    rows: Rows = field(default_factory=list)
    next_id: str | None = None
    """The checkpoint that followed its step, if the step ended."""
    seconds: float = 0
    model_calls: list[ModelCall] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    """Both lists include the calls of the tasks within it."""

    def __post_init__(self) -> None:
        self.inner = Matcher(self.recorded.inner if self.recorded else [])
        self.replies = iter(self.recorded.replies if self.recorded else ())

    @property
    def reported(self) -> "TaskRun":
        """The tried task that it belongs to."""
        return self.caller.reported if self.caller and not (self.is_tried or self.encloses) else self

    @property
    def is_tool_node(self) -> bool:
        node = getattr(self.task.proc, "steps", [self.task.proc])[0]
        return any(kind.__name__ == "ToolNode" for kind in type(node).__mro__)

    @property
    def calls_several_tools(self) -> bool:
        """Whether it is a ToolNode that runs all of a message's calls at once, and not one that a Send names."""
        given = self.task.input
        if isinstance(given, list) and all(isinstance(call, dict) for call in given):
            return self.is_tool_node and len(given) > 1
        if not self.is_tool_node or (isinstance(given, dict) and "tool_call" in given):
            return False
        asking = [found for found in parts_in(given) if isinstance(found, AIMessage)]
        return bool(asking) and len(asking[-1].tool_calls) > 1

    def stop(self, reason: str) -> Stopped:
        self.reported.reason = self.reported.reason or reason
        return Stopped(reason)

    def check(self) -> None:
        """Once stopped, a task stays so, even if its code has caught that."""
        if self.reported.reason:
            raise Stopped(self.reported.reason)


current_run: ContextVar[TaskRun | None] = ContextVar("current_run", default=None)
