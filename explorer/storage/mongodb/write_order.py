"""The saver replaces a task's error, or its question, in place. So an `_id` tells only which of them came first."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from explorer.storage.mongodb.server import Server
from explorer.worker.conventions import ERROR, INTERRUPT

Document = Mapping[str, Any]

TASK = ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id")


def in_order(server: Server, stored: Sequence[Document]) -> list[Document]:
    """As they were written. An error gets `is_unordered` where nothing tells whether it or a question came last."""
    writes = sorted(stored, key=lambda one: str(one["_id"]))  # the server numbers them as they arrive
    errors = {_task_of(one): at for at, one in enumerate(writes) if one["channel"] == ERROR}
    if not errors:
        return writes
    finished = {_task_of(one) for one in writes if one["idx"] >= 0}
    last: list[Document] = []
    for question in (one for one in writes if one["channel"] == INTERRUPT):
        if (at := errors.get(_task_of(question))) is None or _task_of(question) in finished:
            continue
        error = writes[at]
        failed_at, asked_at = error.get("created_at"), question.get("created_at")  # only with the saver's `ttl`
        if failed_at and asked_at and failed_at != asked_at:
            last.append(error if failed_at > asked_at else question)
        elif _is_settled_inside(server, question):
            last.append(error)
        else:
            writes[at] = {**error, "is_unordered": True}
    moved = {one["_id"] for one in last}
    return [one for one in writes if one["_id"] not in moved] + last


def _is_settled_inside(server: Server, question: Document) -> bool:
    """Whether it came up from a subgraph's task that has finished since, and so cannot be waiting."""
    inside = {"thread_id": question["thread_id"], "checkpoint_ns": re.compile(re.escape(question["task_id"]))}
    askers = server.writes.find({**inside, "channel": INTERRUPT, "value": question.get("value")}, TASK)
    outputs = ({**{name: asker[name] for name in TASK}, "idx": {"$gte": 0}} for asker in askers)
    return any(server.writes.find_one(output, ["_id"]) for output in outputs)


def _task_of(write: Document) -> tuple[str, ...]:
    return tuple(write[name] for name in TASK)
