"""What only the user can say about a run: a value on which the thread and the code differ, and the context."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explorer.errors import Advice, Rejected, Remedy, SetupProblem
from explorer.values.preview import preview
from explorer.worker import protocol

if TYPE_CHECKING:
    from explorer.runner.rehearsal import Rehearsal


class Conflict(protocol.Conflict):
    def __str__(self) -> str:
        return f"{self.key} is {preview(self.stored, 80)} in the thread, and {preview(self.code, 80)} in today's code"


class ContextField(protocol.ContextField):
    def __str__(self) -> str:
        if self.name == protocol.OTHER_KEYS:
            return "any other keys, as a JSON object"
        kind = f": {self.type}" if self.type else ""
        if self.choices and "Literal[" not in kind:
            kind += f" ({' or '.join(preview(choice, 40) for choice in self.choices)})"
        default = "" if self.required or (self.default is None and not kind) else f" = {preview(self.default, 40)}"
        namesake = "" if self.suggested is None else f" (the thread's metadata has {preview(self.suggested, 40)})"
        return f"{self.name}{kind}{default}{namesake}"


class ChoicesNeeded(SetupProblem):
    """Ask the user, and try again with `Settings.config_choices` and `Settings.context`."""

    def __init__(
        self,
        conflicts: Sequence[Conflict],
        fields: Sequence[ContextField],
        rehearsal: "Rehearsal | None",
        secrets: Sequence[str] = (),
    ) -> None:
        self.conflicts, self.fields = tuple(conflicts), tuple(fields)
        self.secrets = tuple(secrets)
        """Keys to give again in `Settings.config`. None as the value runs without one."""
        self.rehearsal = rehearsal
        """What is known meanwhile, unless the graph cannot be rehearsed without these."""
        advice = [Advice(f"The config's {conflict}.", Remedy.CHOOSE_CONFIG, conflict.key) for conflict in conflicts]
        for key in secrets:
            text = f"The last run was given another {key} than the thread had, and a secret is never stored."
            advice.append(Advice(text, Remedy.GIVE_SECRET, key))
        if fields:
            text = f"The graph takes a context, which LangGraph does not store: {', '.join(map(str, fields))}."
            is_required = any(field.required for field in fields)
            remedy = Remedy.GIVE_CONTEXT if is_required else Remedy.GIVE_CONTEXT_OR_DEFAULTS
            is_undeclared = fields[-1].name == protocol.OTHER_KEYS
            advice.append(Advice(text, Remedy.GIVE_CONTEXT_OR_NONE if is_undeclared else remedy))
        super().__init__("\n".join(each.text for each in advice), advice[0].remedy)
        self.advice = tuple(advice)


class ContextRejected(Rejected):
    """The graph's context schema does not take `Settings.context`."""


def typed_value(text: str) -> Any:
    """JSON, or else the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text
