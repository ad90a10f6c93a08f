"""A list of messages, reduced to what the checks compare."""

from bisect import bisect_left
from typing import TYPE_CHECKING, NamedTuple

from explorer.history.state import State
from explorer.history.step import Step
from explorer.values.messages import ToolCall, blocks_of, is_conversation, role_of, text_of, tool_calls_of
from explorer.values.model import Value, is_unreadable
from explorer.values.paths import format_path

if TYPE_CHECKING:
    from explorer.analysis.findings.scope import Scope


class Said(NamedTuple):
    message: Value
    role: str | None
    calls: list[ToolCall]
    answers: str | None
    """The id of the call whose result this is."""

    @classmethod
    def of(cls, message: Value) -> "Said":
        role = role_of(message)
        call_id = message.get("tool_call_id") if role == "tool" else None
        return cls(message, role, tool_calls_of(message) if role == "ai" else [], call_id and str(call_id))

    @property
    def text(self) -> str:
        return text_of(self.message) if self.role else ""

    @property
    def failed(self) -> bool:
        return self.role == "tool" and self.message.get("status") == "error"

    @property
    def content(self) -> Value:
        """All that makes it the same message, apart from its id."""
        return (self.role, blocks_of(self.message), self.calls, self.answers) if self.role else self.message


class Transcript(NamedTuple):
    key: str
    said: list[Said]
    is_guessed: bool
    """A DeltaChannel, folded without its reducer."""

    def path(self, index: int, *inside: str | int) -> str:
        return format_path((self.key, index, *inside))

    def last(self, role: str) -> int:
        """The index of the last message in that role, or -1."""
        return next((index for index in reversed(range(len(self.said))) if self.said[index].role == role), -1)

    def step_that_added(self, index: int, scope: "Scope") -> Step:
        """The head, unless the list has only grown since."""
        if scope.reach is not None:
            return scope.head
        steps, wanted = scope.branch[::-1], self.said[index].content

        def holds(step: Step) -> bool:
            items = next((value for _, value in scope.reader.channel_at([step], self.key)), None)
            return isinstance(items, list) and len(items) > index and Said.of(items[index]).content == wanted

        return steps[min(bisect_left(steps, True, key=holds), len(steps) - 1)]


def transcripts_of(state: State) -> list[Transcript]:
    """A list of tool results alone is never sent to a model, and one that is partly unreadable cannot be judged."""
    found = (
        Transcript(key, list(map(Said.of, value)), key in state.guessed)
        for key, value in state.values.items()
        if is_conversation(value) and not any(map(is_unreadable, value))
    )
    return [each for each in found if any(said.role in ("human", "ai") for said in each.said)]
