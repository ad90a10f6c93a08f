"""An answer in a rehearsal, as it will be given."""

import json

from rich.text import Text

from explorer.display.text import safe_text
from explorer.runner.rehearsal import GivenAnswer
from explorer.values.calls import call_text, one_line
from explorer.values.messages import ToolCall
from explorer.values.plain import to_json
from explorer.values.preview import preview
from explorer.worker.approvals import approval_in

_ANSWER_LENGTH = 2000


def answer_lines(given: GivenAnswer) -> list[Text]:
    """An approval has a line for each call, with the decision on it."""
    name, approval = safe_text(f"{given.name}  ", "bold"), approval_in(given.question)
    if approval is None:
        return [name + safe_text(f"{preview(given.question, 60)} → {preview(given.answer)}")]
    answer = to_json(given.answer)
    decisions = answer.get("decisions", [answer]) if isinstance(answer, dict) else answer
    if not isinstance(decisions, list) or len(decisions) != len(approval.calls):
        return [name + safe_text(preview(given.answer))]
    return [
        safe_text(call_text(ToolCall(None, call.name, call.args)), "bold")
        + safe_text(f" → {one_line(json.dumps(decision, ensure_ascii=False), _ANSWER_LENGTH)}")
        for call, decision in zip(approval.calls, decisions, strict=True)
    ]
