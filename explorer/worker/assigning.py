"""Which answer goes to which question. It needs no LangGraph, since actions on a server's thread use it too."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from .approvals import WORDS, Decision, approval_in, either
from .errors import Refused
from .protocol import GivenValue
from .remedies import Remedy


class Asked(Protocol):
    id: str
    value: Any
    schema: Any

    @property
    def task(self) -> Any:
        """It has a `name` and a `label`."""

    @property
    def is_waiting(self) -> bool: ...


Q = TypeVar("Q", bound=Asked)


def begins(full_id: str, beginning: str | None) -> bool:
    """A shorter beginning is more likely a node's name, and would match by chance."""
    return beginning is not None and len(beginning) >= 4 and full_id.startswith(beginning)


def assign(answers: list[GivenValue], questions: Sequence[Q]) -> dict[Q, Any]:
    assigned: dict[Q, Any] = {}
    listed = ", ".join(f"{question.id[:8]} ({question.task.label})" for question in questions)
    # A word for all approvals comes last, so that it leaves out those that have an answer of their own.
    for answer in sorted(answers, key=lambda each: (each.target is None, not _names_an_id(each, questions))):
        target = answer.target
        named = [q for q in questions if target in (None, q.task.name, q.task.label)]
        found = named or [q for q in questions if begins(q.id, target)]
        found = found or [q for q in questions if q.task.label.startswith(f"{target}/")]
        if target is None:
            found = [q for q in found if q.is_waiting] or found
        if not questions:
            raise Refused("No question was asked at this checkpoint, so there is nothing to answer.")
        if not found:
            raise Refused(
                f"No question {target!r} waits here. These do: {listed}.",
                Remedy.NAME_QUESTION,
                kind="NotFound",
            )
        if len(found) > 1 and answer.value in WORDS:
            rest = [q for q in found if q not in assigned and (q.is_waiting or not any(o.is_waiting for o in found))]
            if rest and all(approval_in(q.value, q.schema) for q in rest):
                assigned |= {q: _spelled_out(q, answer.value) for q in rest}
                continue
        if len(found) > 1:
            raise Refused(f"Several questions wait: {listed}.", Remedy.ANSWER_EACH, kind="BadInput")
        if found[0] in assigned:
            raise Refused(f"The question of {found[0].task.label} is answered twice.", kind="BadInput")
        assigned[found[0]] = _spelled_out(found[0], answer.value)
    return assigned


def _names_an_id(answer: GivenValue, questions: Sequence[Q]) -> bool:
    return any(begins(question.id, answer.target) for question in questions)


def _spelled_out(question: Asked, answer: Any) -> Any:
    """To an approval, `approve` or `reject` is that decision on each of its calls."""
    if answer not in WORDS or not (approval := approval_in(question.value, question.schema)):
        return answer
    for call in approval.calls:
        if answer not in call.allowed:
            raise Refused(
                f"{question.task.label} cannot take this answer: {call.name} allows only {either(call.allowed)}."
            )
    return approval.answer([Decision(answer)] * len(approval.calls))
