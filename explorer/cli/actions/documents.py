"""Rehearsals and outcomes as JSON."""

from typing import Any

import msgspec

from explorer.cli.documents import difference_document
from explorer.runner.events import Outcome
from explorer.runner.rehearsal import PlannedTask, Rehearsal
from explorer.values.plain import to_json

_AS_THEY_ARE = "graph python runs next_before next_after as_node breakpoints ran_elsewhere notes"


def rehearsal_document(rehearsal: Rehearsal) -> dict[str, Any]:
    def task(planned: PlannedTask) -> dict[str, Any]:
        return {**planned._asdict(), "input": to_json(planned.input)}

    return {
        **{key: getattr(rehearsal, key) for key in _AS_THEY_ARE.split()},
        "tasks": list(map(task, rehearsal.tasks)),
        "reused": list(map(task, rehearsal.reused)),
        "answers": [to_json(given._asdict()) for given in rehearsal.answers],
        "changes": list(map(difference_document, rehearsal.differences)),
    }


def outcome_document(outcome: Outcome) -> dict[str, Any]:
    document = msgspec.structs.asdict(outcome)
    del document["traceback"]
    return {**document, "questions": [to_json(question._asdict()) for question in outcome.questions]}
