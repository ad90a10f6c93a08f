"""The shapes in which agents ask for a tool call to be approved, and the answers that each takes.

The forms, the check of an answer and the words `approve` and `reject` all rest on this. The worker shares it, so it
needs only the standard library.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

DECISIONS = ("approve", "edit", "reject", "respond")
WORDS = ("approve", "reject")
"""The decisions that need nothing more, and so can stand for a whole answer."""

_INBOX = {
    "approve": ("accept", "allow_accept"),
    "edit": ("edit", "allow_edit"),
    "reject": ("ignore", "allow_ignore"),
    "respond": ("response", "allow_respond"),
}
"""Agent Inbox's name for each decision, and the flag that allows it."""


class Call(NamedTuple):
    name: str
    args: Any
    description: str
    allowed: tuple[str, ...]


class Decision(NamedTuple):
    kind: str
    args: Any = None
    """For an edit: all arguments, changed or not."""
    message: str = ""


class Approval(NamedTuple):
    shape: Literal["batched", "per_call", "inbox"]
    calls: list[Call]

    def type_of(self, kind: str) -> str:
        """What this shape calls a decision."""
        return _INBOX[kind][0] if self.shape == "inbox" else kind

    def answer(self, decisions: Sequence[Decision]) -> Any:
        """One decision for each call, in order."""
        pairs = list(zip(self.calls, decisions, strict=True))
        if self.shape == "inbox":
            return [{"type": self.type_of(each.kind), "args": _inbox_args(call, each)} for call, each in pairs]
        written = [_for_middleware(call, each) for call, each in pairs]
        return {"decisions": written} if self.shape == "batched" else written[0]


def _for_middleware(call: Call, decision: Decision) -> dict[str, Any]:
    if decision.kind == "edit":
        return {"type": "edit", "edited_action": {"name": call.name, "args": decision.args}}
    has_message = decision.kind == "respond" or (decision.kind == "reject" and decision.message)
    return {"type": decision.kind, **({"message": decision.message} if has_message else {})}


def _inbox_args(call: Call, decision: Decision) -> Any:
    if decision.kind in ("approve", "edit"):
        return {"action": call.name, "args": decision.args if decision.kind == "edit" else call.args}
    return decision.message if decision.kind == "respond" else None


def approval_in(question: Any, schema: Any = None) -> Approval | None:
    """None if the question is not an approval. `schema` is its `response_schema`."""
    match question:
        case {"action_requests": list(requests), "review_configs": list(configs)} if (
            requests and len(requests) == len(configs) and all(isinstance(i, dict) for i in (*requests, *configs))
        ):
            allowed = (config.get("allowed_decisions") for config in configs)
            return Approval("batched", list(map(_middleware_call, requests, allowed)))
        case {"type": "tool_approval", "name": str(), "args": _}:
            return Approval("per_call", [_middleware_call(question, _decisions_in(schema))])
    found = [_inbox_call(request) for request in (question if isinstance(question, list) else [question])]
    calls = [call for call in found if call and call.allowed]
    return Approval("inbox", calls) if calls and len(calls) == len(found) else None


def _middleware_call(request: dict[str, Any], allowed: Any) -> Call:
    kinds = tuple(map(str, allowed)) if allowed and isinstance(allowed, list | tuple) else DECISIONS
    args = request.get("args")
    return Call(str(request.get("name")), args, str(request.get("description") or ""), tuple(dict.fromkeys(kinds)))


def _decisions_in(schema: Any) -> list[str]:
    match schema:
        case {"discriminator": {"mapping": dict(kinds)}}:
            return list(kinds)
        case {"properties": {"type": {"const": str(kind)}}}:
            return [kind]
    return []


def _inbox_call(request: Any) -> Call | None:
    match request:
        case {"action_request": dict(action), "config": dict(config)}:
            allowed = tuple(kind for kind, (_, flag) in _INBOX.items() if config.get(flag))
            return Call(str(action.get("action")), action.get("args"), str(request.get("description") or ""), allowed)
    return None


def either(names: Any) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} or {last}" if others else last
