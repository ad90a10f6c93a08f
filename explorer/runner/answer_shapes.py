"""Refuses an answer that its question cannot take. The node would fail on it, and the thread would keep it."""

import json
from typing import Any

from explorer.errors import Rejected
from explorer.worker.approvals import Approval, Call, approval_in, either


def check_answer(name: str, question: Any, schema: Any, answer: Any) -> None:
    """All values are plain JSON."""
    if problem := _problem(question, schema, answer):
        raise Rejected(f"{name} cannot take this answer: {problem}.")


def _problem(question: Any, schema: Any, answer: Any) -> str | None:
    if isinstance(schema, dict):
        return _against_schema(schema, answer)
    if (approval := approval_in(question)) is None:
        return None
    if approval.shape == "batched":
        return _against_batch(approval, answer)
    if approval.shape == "per_call":
        return _against_call(approval.calls[0], answer)
    # Applications differ on whether the reply to a lone request is in a list.
    return _against_inbox(approval, [answer] if isinstance(answer, dict) and isinstance(question, dict) else answer)


def _against_schema(schema: dict[str, Any], answer: Any) -> str | None:
    import jsonschema  # slow to import, and rarely needed
    import referencing.exceptions

    validator = jsonschema.Draft202012Validator
    try:
        validator.check_schema(schema)
        # With a registry of its own, it fetches no URL that the schema names.
        errors = list(validator(schema, registry=referencing.Registry()).iter_errors(answer))
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable):
        return None
    if not errors:
        return None
    kinds = schema.get("discriminator", {}).get("mapping", {})
    key = schema.get("discriminator", {}).get("propertyName")
    chosen = answer.get(key) if isinstance(answer, dict) else None
    if kinds and chosen not in list(kinds):
        return f"it takes an object such as {json.dumps({key: next(iter(kinds))})}, whose {key} is {either(kinds)}"
    if kinds:
        return _against_schema({"$defs": schema.get("$defs", {}), "$ref": kinds[chosen]}, answer)
    error = jsonschema.exceptions.best_match(errors)
    place = ".".join(map(str, error.absolute_path))
    fields = f". Its fields are {', '.join(schema['properties'])}" if not place and "properties" in schema else ""
    return f"{place and f'{place}: '}{error.message[:300]}{fields}"


def _against_batch(approval: Approval, answer: Any) -> str | None:
    example = json.dumps({"decisions": [{"type": call.allowed[0]} for call in approval.calls]})
    decisions = answer.get("decisions") if isinstance(answer, dict) else None
    if not _has_one_each(approval, decisions):
        return f"it takes one decision for each tool call, as in {example}"
    return next(filter(None, map(_against_call, approval.calls, decisions or ())), None)


def _against_call(call: Call, decision: Any) -> str | None:
    if (kind := decision.get("type") if isinstance(decision, dict) else None) not in call.allowed:
        return f"the type of the decision on {call.name} must be {either(call.allowed)}"
    if kind == "respond" and not isinstance(decision.get("message"), str):
        return "a decision to respond needs message, as text"
    action = decision.get("edited_action")
    if kind == "edit" and not isinstance(action, dict):
        return "a decision to edit needs edited_action, as an object"
    if kind == "edit" and not (isinstance(action.get("name"), str) and isinstance(action.get("args"), dict)):
        return 'edited_action needs the name of the tool and its args, as in {"name": "mail", "args": {}}'
    return None


def _against_inbox(approval: Approval, replies: Any) -> str | None:
    allowed = [list(map(approval.type_of, call.allowed)) for call in approval.calls]
    if not _has_one_each(approval, replies):
        example = json.dumps([{"type": kinds[0], "args": None} for kinds in allowed])
        return f"it takes one reply for each request, as in {example}"
    wrong = (kinds for kinds, reply in zip(allowed, replies, strict=True) if reply.get("type") not in kinds)
    return next((f"the type of the reply must be {either(kinds)}" for kinds in wrong), None)


def _has_one_each(approval: Approval, items: Any) -> bool:
    return isinstance(items, list) and len(items) == len(approval.calls) and all(isinstance(i, dict) for i in items)
