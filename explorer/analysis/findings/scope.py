"""One namespace of a thread, as the checks see it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

from explorer.analysis.findings.finding import Code, Finding
from explorer.history.state import State
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.values.calls import call_text, one_line
from explorer.values.error_text import error_line
from explorer.values.masking import without
from explorer.values.messages import ToolCall
from explorer.values.model import Value
from explorer.values.preview import preview
from explorer.worker.conventions import node_names

if TYPE_CHECKING:
    from explorer.analysis.findings.transcript import Transcript

_QUOTED = 160


@dataclass
class Scope:
    reader: StateReader
    subgraphs: Subgraphs
    reach: int | None = None
    """How many steps back a check may look. None is the whole history."""
    caller: Task | None = None
    is_over: bool = False
    """A subgraph whose caller went on. Nothing in it can be resumed or repaired."""

    @property
    def timeline(self) -> Timeline:
        return self.reader.timeline

    @cached_property
    def head(self) -> Step:
        return self.timeline.head

    @cached_property
    def state(self) -> State:
        return self.reader.read(self.head)

    @cached_property
    def branch(self) -> list[Step]:
        """The head and its ancestors, newest first."""
        return list(islice(self.timeline.ancestors(self.head), self.reach))

    @cached_property
    def run(self) -> list[Step]:
        """The steps since the last input or edit, newest first."""
        steps = takewhile(lambda step: step.source in ("loop", "fork"), self.timeline.ancestors(self.head))
        return list(islice(steps, self.reach))

    @cached_property
    def transcripts(self) -> "list[Transcript]":
        from explorer.analysis.findings.transcript import transcripts_of

        return transcripts_of(self.state)

    @cached_property
    def error(self) -> str:
        """Why the head failed, or nothing."""
        culprit = self.head.culprit
        return error_line(culprit.error) if culprit and culprit.status == "failed" and not self.is_over else ""

    def place_of(self, name: str | None) -> str:
        """`researcher › search`."""
        return " › ".join((*node_names(self.timeline.ns), name or "a task"))

    def quote(self, value: Value, width: int = _QUOTED) -> str:
        """Masked before it is cut, or the start of a secret could be left."""
        value = without(self.timeline.secrets.known(), value)
        return one_line(value, width) if isinstance(value, str) else preview(value, width)

    def quote_call(self, call: ToolCall) -> str:
        return call_text(call._replace(arguments=without(self.timeline.secrets.known(), call.arguments)))

    def found(self, code: Code, message: str, at: Step | None = None, /, **details: Any) -> Finding:
        if self.is_over:
            details |= {"repair": None, "mends": (), "rerun": False, "blocks": False}
        return Finding(
            thread_id=self.timeline.thread_id,
            ns=self.timeline.ns,
            checkpoint_id=(at or self.head).checkpoint_id,
            code=code,
            message=f"Likely: {message}" if details.get("likely") else message,
            **details,
        )
