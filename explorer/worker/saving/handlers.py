"""Reuses a finished error handler's result. LangGraph would run the handler, such as a refund, on every resume."""

from uuid import UUID

from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple

from .. import compat
from ..conventions import ERROR, ERROR_HANDLED, HANDLER, PUSH, handler_names
from .address import namespace_in


def handler_ids(saved: CheckpointTuple) -> dict[str, str]:
    """For each id under which an error handler may have stored rows, the id of the task that had failed."""
    found = {}
    for task_id, channel, node in saved.pending_writes or []:
        for handler in handler_names(node) if channel == ERROR_HANDLED else ():
            ns = f"{namespace_in(saved.config)}|{node}:{task_id}|{handler}".removeprefix("|")
            parts = ns, str(saved.metadata["step"] + 1), handler, PUSH, HANDLER, task_id
            found[compat.task_id(UUID(saved.checkpoint["id"]).bytes, *parts)] = task_id
    return found


def with_handlers_results(saved: CheckpointTuple) -> CheckpointTuple:
    """Shows a finished handler's output as that of the failed task, in place of its error. LangGraph reuses that."""
    failed, rows = handler_ids(saved), saved.pending_writes or []
    results = [(failed[row[0]], *row[1:]) for row in rows if row[0] in failed and row[1] not in WRITES_IDX_MAP]
    settled = {row[0] for row in results}
    others = [row for row in rows if failed.get(row[0]) not in settled and not (row[0] in settled and row[1] == ERROR)]
    return saved._replace(pending_writes=[*others, *results])
