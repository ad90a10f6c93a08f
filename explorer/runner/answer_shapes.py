"""Refuses an answer that its question cannot take. The node would fail on it, and the thread would keep it."""

import json
from typing import Any

from explorer.errors import Rejected

_DECISIONS: dict[str, dict[str, type]] = {
    "approve": {},
    "edit": {"edited_action": dict},
    "reject": {},
    "respond": {"message": str},
}
_INBOX_REPLIES = {"accept": "allow_accept", "edit": "allow_edit", "response": "allow_respond", "ignore": "allow_ignore"}


def check_answer(name: str, question: Any, schema: Any, answer: Any) -> None:
    """All values are plain JSON."""
    if isinstance(schema, dict):
        problem = _against_schema(schema, answer)
    elif _has_list(question, "action_requests") and _has_list(question, "review_configs"):
        problem = _against_approvals(question["review_configs"], answer)
    else:
        problem = _against_inbox(question, answer)
    if problem:
        raise Rejected(f"{name} cannot take this answer: {problem}.")


def _has_list(value: Any, key: str) -> bool:
    return isinstance(value, dict) and isinstance(value.get(key), list) and all(isinstance(i, dict) for i in value[key])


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
        return f"it takes an object such as {json.dumps({key: next(iter(kinds))})}, whose {key} is {_either(kinds)}"
    if kinds:
        return _against_schema({"$defs": schema.get("$defs", {}), "$ref": kinds[chosen]}, answer)
    error = jsonschema.exceptions.best_match(errors)
    place = ".".join(map(str, error.absolute_path))
    fields = f". Its fields are {', '.join(schema['properties'])}" if not place and "properties" in schema else ""
    return f"{place and f'{place}: '}{error.message[:300]}{fields}"


def _against_approvals(configs: list[dict[str, Any]], answer: Any) -> str | None:
    """LangChain's HumanInTheLoopMiddleware."""
    allowed = [list(config.get("allowed_decisions") or _DECISIONS) for config in configs]
    example = json.dumps({"decisions": [{"type": kinds[0]} for kinds in allowed]})
    if not _has_list(answer, "decisions") or len(answer["decisions"]) != len(configs):
        return f"it takes one decision for each tool call, as in {example}"
    for config, kinds, decision in zip(configs, allowed, answer["decisions"], strict=True):
        if (kind := decision.get("type")) not in kinds:
            return f"the type of the decision on {config.get('action_name')} must be {_either(kinds)}"
        for key, required in _DECISIONS.get(kind, {}).items():
            if not isinstance(decision.get(key), required):
                return f"a decision to {kind} needs {key}, as {'text' if required is str else 'an object'}"
        action = decision.get("edited_action")
        if kind == "edit" and not (isinstance(action.get("name"), str) and isinstance(action.get("args"), dict)):
            return 'edited_action needs the name of the tool and its args, as in {"name": "mail", "args": {}}'
    return None


def _against_inbox(question: Any, answer: Any) -> str | None:
    """Agent Inbox. Applications differ on whether a lone request, or the reply to it, is in a list."""
    requests = question if isinstance(question, list) else [question]
    if not requests or not all(_is_inbox_request(request) for request in requests):
        return None
    allowed = [[kind for kind, flag in _INBOX_REPLIES.items() if request["config"].get(flag)] for request in requests]
    replies = [answer] if isinstance(answer, dict) and isinstance(question, dict) else answer
    if not all(allowed):
        return None
    if not _has_list({"replies": replies}, "replies") or len(replies) != len(requests):
        example = json.dumps([{"type": kinds[0], "args": None} for kinds in allowed])
        return f"it takes one reply for each request, as in {example}"
    wrong = (kinds for kinds, reply in zip(allowed, replies, strict=True) if reply.get("type") not in kinds)
    return next((f"the type of the reply must be {_either(kinds)}" for kinds in wrong), None)


def _is_inbox_request(value: Any) -> bool:
    return isinstance(value, dict) and "action_request" in value and isinstance(value.get("config"), dict)


def _either(names: Any) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} or {last}" if others else last
