"""Rehearsals and outcomes as JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from explorer.api.documents import difference_document
from explorer.errors import Wording
from explorer.runner.batch import BatchRehearsal, Skipped
from explorer.runner.events import Outcome
from explorer.runner.rehearsal import PlannedTask, Rehearsal
from explorer.values.plain import to_json

_AS_THEY_ARE = "graph python runs next_before next_after as_node breakpoints ran_elsewhere store head_seconds"


def _documents(rows: Iterable[Any]) -> list[Any]:
    return [to_json(row._asdict()) for row in rows]


def rehearsal_document(rehearsal: Rehearsal, wording: Wording) -> dict[str, Any]:
    def task(planned: PlannedTask) -> dict[str, Any]:
        return {**planned._asdict(), "input": to_json(planned.input), "within": to_json(planned.within)}

    return {
        **{key: getattr(rehearsal, key) for key in _AS_THEY_ARE.split()},
        "notes": [note.worded(wording) for note in rehearsal.notes],
        "tasks": list(map(task, rehearsal.tasks)),
        "reused": list(map(task, rehearsal.reused)),
        "answers": _documents(rehearsal.answers),
        "config": _documents(rehearsal.config),
        "context": None if rehearsal.context is None else _documents(rehearsal.context),
        "recursion_limit": rehearsal.recursion_limit.value,
        "conflicts": _documents(rehearsal.conflicts),
        "missing_secrets": rehearsal.missing_secrets,
        "context_fields": _documents(rehearsal.context_fields),
        "renames": _documents(rehearsal.carried),
        "changes": list(map(difference_document, rehearsal.differences)),
    }


def skipped_document(skipped: Skipped, wording: Wording) -> dict[str, Any]:
    return {"thread_id": skipped.thread_id, "reason": skipped.worded(wording)}


def outcome_document(outcome: Outcome) -> dict[str, Any]:
    document = msgspec.structs.asdict(outcome)
    del document["traceback"], document["remedy"]
    return {**document, "questions": _documents(outcome.questions), "undelivered": _documents(outcome.undelivered)}


def action_document(rehearsal: Rehearsal, outcome: Outcome | None, wording: Wording) -> dict[str, Any]:
    rehearsed = {"thread_id": rehearsal.action.thread_id, "status": "rehearsed"}
    return (
        rehearsed
        | {"rehearsal": rehearsal_document(rehearsal, wording)}
        | (outcome_document(outcome) if outcome else {})
    )


def batch_document(rehearsal: BatchRehearsal, results: Sequence[Outcome | Skipped], wording: Wording) -> dict[str, Any]:
    skipped = [*rehearsal.skipped, *(result for result in results if isinstance(result, Skipped))]
    return {
        "planned": [
            {"thread_id": thread.thread_id, **rehearsal_document(found, wording)} for thread, found in rehearsal.to_run
        ],
        "results": [outcome_document(result) for result in results if isinstance(result, Outcome)],
        "skipped": [skipped_document(skip, wording) for skip in skipped],
    }
