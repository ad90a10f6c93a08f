"""What a question can be answered with: the decisions of an approval, or the fields of its `response_schema`."""

import json
from typing import Any, NamedTuple

from explorer.errors import BadInput
from explorer.values.model import ABSENT
from explorer.worker.approvals import Approval, Call, Decision, approval_in, either
from explorer.worker.conventions import MASK

__all__ = ["MASK", "Approval", "Call", "Decision", "SchemaField", "approval_in", "either", "schema_fields"]


class SchemaField(NamedTuple):
    name: str | None
    """None where the whole answer is this one value."""
    types: tuple[str, ...]
    choices: dict[str, Any]
    """Every value that it can have, by its label, if those are few."""
    description: str
    is_required: bool
    default: Any

    def read(self, text: str) -> Any:
        """What was typed or chosen, as a value."""
        if self.choices:
            return self.choices[text]
        if "string" in self.types and set(self.types) <= {"string", "null"}:
            return None if text == "null" and "null" in self.types else text
        try:
            return json.loads(text)
        except ValueError as error:
            if not self.types or "string" in self.types:
                return text
            raise BadInput(f"{self.name or 'The answer'} must be {either(self.types)}, as JSON: {error}.") from None


def schema_fields(schema: Any) -> list[SchemaField]:
    """One for each property of an object. Any other schema is a single field."""
    if not isinstance(schema, dict):
        return []
    whole = _resolved(schema, schema)
    properties, required = whole.get("properties"), whole.get("required")
    if not properties or not isinstance(properties, dict):
        return [_field(None, whole, schema, True)]
    required = required if isinstance(required, list) else []
    return [_field(name, _resolved(each, schema), schema, name in required) for name, each in properties.items()]


def _resolved(part: Any, schema: dict[str, Any]) -> dict[str, Any]:
    match part, schema:
        case {"$ref": str(reference)}, {"$defs": dict(known)} if isinstance(
            found := known.get(reference.removeprefix("#/$defs/")), dict
        ):
            return {**found, **part}
    return part if isinstance(part, dict) else {}


def _field(name: str | None, part: dict[str, Any], schema: dict[str, Any], is_required: bool) -> SchemaField:
    members = [_resolved(each, schema) for each in _listed(part.get("anyOf") or part.get("oneOf") or part)]
    types = dict.fromkeys(str(kind) for member in members for kind in _listed(member.get("type", [])))
    values = list(map(_few_values, members))
    choices = {_label(value): value for some in values for value in some} if all(values) else {}
    description = str(part.get("description") or "")
    return SchemaField(name, tuple(types), choices, description, is_required, part.get("default", ABSENT))


def _few_values(member: dict[str, Any]) -> list[Any]:
    if "const" in member or "enum" in member:
        return [member["const"]] if "const" in member else _listed(member["enum"])
    return [True, False] if member.get("type") == "boolean" else [None] if member.get("type") == "null" else []


def _label(value: Any) -> str:
    return value if isinstance(value, str) and value[:1].isalpha() else json.dumps(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
