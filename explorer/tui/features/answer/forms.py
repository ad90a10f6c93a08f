"""A form for each kind of question, and the answer that its values make."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from rich.text import Text

from explorer.api.actions import Question, Reply
from explorer.api.answers import MASK, Approval, Call, Decision, SchemaField, approval_in, either, schema_fields
from explorer.api.values import ABSENT, Value, to_json
from explorer.display.editable import as_typed, read_typed
from explorer.display.outline import Node, wrapped
from explorer.display.text import safe_text
from explorer.display.values import contents
from explorer.errors import BadInput
from explorer.tui.dialogs.forms import RAW, Field, Form, Values

_MOST_UNFOLDED = 20


class AnswerForm:
    def __init__(self, question: Question, place: str) -> None:
        """`place` tells it from the other questions."""
        self._question, self._place, self._name = question, place, question.task.name or "A task"
        self._schema = to_json(question.interrupt.schema)
        self._shown = approval_in(to_json(question.interrupt.value), self._schema)
        self._fields = [] if self._shown else schema_fields(self._schema)

    @property
    def form(self) -> Form:
        if self._shown:
            parts = [part for n, call in enumerate(self._shown.calls) for part in self._call_parts(n, call)]
            return Form(parts, Field(RAW, "JSON", "the whole answer"), self._as_json)
        title = Text.assemble(("? ", "yellow"), safe_text(self._name, "bold"), " asks", (self._place, "dim"))
        about = Node(0, title, partial(_unfolded, self._question.interrupt.value), is_open=True)
        if self._fields:
            return Form(
                [about, *map(_schema_field, self._fields)], Field(RAW, "JSON", "the whole answer"), self._as_json
            )
        return Form([about, Field("answer", f"Answer to {self._name}", "any JSON value, or plain text")])

    def reply(self, values: Values) -> Reply | None:
        """None if the question is left for later."""
        if not values:
            return None
        if any(MASK in text for text in values.values()) and self._question.task.unmasked:
            raise BadInput(f"{MASK} would be sent in place of a secret. Type over it, or close this and press v.")
        if text := values.get(RAW) or values.get("answer"):
            return Reply.typed(text, self._question.target)
        # What is left as it was goes back as it is stored, secrets included.
        stored = approval_in(to_json(self._question.revealed().interrupt.value), self._schema) if self._shown else None
        return Reply(self._answer(stored, values), self._question.target)

    def _as_json(self, values: Values) -> str:
        return json.dumps(self._answer(self._shown, values)) if values else ""

    def _answer(self, approval: Approval | None, values: Values) -> Any:
        if approval and self._shown:
            calls = enumerate(zip(self._shown.calls, approval.calls, strict=True))
            return approval.answer([_decision(n, shown, stored, values) for n, (shown, stored) in calls])
        given = {each.name: each.read(values[_key(each)]) for each in self._fields if _key(each) in values}
        if missing := [str(each.name) for each in self._fields if each.is_required and each.name not in given]:
            raise BadInput(f"{self._name} also needs {', '.join(missing)}.")
        return given.get(None, given)

    def _call_parts(self, number: int, call: Call) -> Iterator[Node | Field]:
        assert self._shown
        count, key = len(self._shown.calls), ("decision", number)
        place = f"  call {number + 1} of {count}" if count > 1 else self._place
        title = Text.assemble(("? ", "yellow"), "Run ", safe_text(call.name, "bold"), "?", (place, "dim"))
        yield Node(number, title, partial(_call_nodes, call), is_open=True)
        yield Field(key, "Decision", options=call.allowed)
        if "edit" in call.allowed:
            for name, value in _arguments(call).items():
                yield Field(
                    ("argument", number, name), name or "Arguments", initial=as_typed(value), when=(key, "edit")
                )
        if "reject" in call.allowed and self._shown.shape != "inbox":
            yield Field(("reason", number), "Reason", "for the model; optional", when=(key, "reject"))
        if "respond" in call.allowed:
            hint = "what the model gets; the tool does not run"
            yield Field(("response", number), "Response", hint, when=(key, "respond"))


def _arguments(call: Call) -> dict[str | None, Any]:
    """None stands for all of them, where they have no names."""
    return {**call.args} if call.args and isinstance(call.args, dict) else {None: call.args}


def _decision(number: int, shown: Call, stored: Call, values: Values) -> Decision:
    kind = values.get(("decision", number))
    if kind is None:
        raise BadInput(f"Choose {either(shown.allowed)} for {shown.name} too: its question takes all calls at once.")
    if kind == "respond" and ("response", number) not in values:
        raise BadInput(f"Type the response to {shown.name}.")
    arguments = _arguments(stored)
    for name, old in _arguments(shown).items():
        if (text := values.get(("argument", number, name))) is not None:
            arguments[name] = read_typed(text, old, name or "The arguments")
    message = values.get(("reason", number)) or values.get(("response", number), "")
    return Decision(kind, arguments.get(None, arguments), message)


def _key(field: SchemaField) -> tuple[str, str | None]:
    return "field", field.name


def _schema_field(field: SchemaField) -> Field:
    default = "optional" if field.default is ABSENT else f"{json.dumps(field.default)} if left out"
    types = either(field.types) if field.types and not field.choices else ""
    hint = "; ".join(filter(None, (field.description.partition("\n")[0], types, "" if field.is_required else default)))
    return Field(_key(field), field.name or "Answer", hint, options=tuple(field.choices))


def _call_nodes(call: Call, width: int) -> list[Node]:
    # The middleware's own description only repeats the call.
    description = call.description.partition(f"\n\nTool: {call.name}\nArgs: ")[0]
    is_stock = description in ("", "Tool execution requires approval")
    return [*([] if is_stock else wrapped(description, width, "italic")), *_unfolded(call.args, width)]


def _unfolded(value: Value, width: int) -> list[Node]:
    """Opens every level, so that the whole question is in sight."""
    nodes = contents(value, width)
    for node in nodes if len(nodes) <= _MOST_UNFOLDED else ():
        if node.children and node.value is not ABSENT:
            node.is_open, node.children = True, partial(_unfolded, node.value)
    return nodes
