"""Makes an update, checks that the server stored what was shown, and puts the old head back if it did not."""

from typing import Any

from explorer.errors import CannotRead, Refusal, Rejected
from explorer.history.step import Step
from explorer.history.threads import name_counts
from explorer.history.timeline import Timeline
from explorer.runner.served.proposal import COPY, Update
from explorer.runner.served.thread import ServedThread
from explorer.runner.served.updates import is_as_expected
from explorer.storage.server.client import Declined, thread_path


def store_update(thread: ServedThread, update: Update, kind: str) -> tuple[Step | None, str | None]:
    """Returns the new head, and what went wrong, if anything did. A `Refusal` means that nothing was written."""
    is_head = update.checkpoint_id == thread.head.checkpoint_id
    try:
        _update(thread, update.values, update.as_node, None if is_head else update.checkpoint_id, kind)
    except Declined as declined:
        raise Rejected(f"The server did not take the edit. {declined.cause}") from None
    except CannotRead as failure:
        return None, f"The edit may or may not be stored. {failure.cause}"
    try:
        problem = _check(thread, update, kind)
        return Timeline(thread.store, thread.thread_id).head, problem
    except Refusal as refusal:
        return None, f"The edit is stored, but could not be checked. {refusal.cause}"


def _check(thread: ServedThread, update: Update, kind: str) -> str | None:
    is_head = update.checkpoint_id == thread.head.checkpoint_id
    after = ServedThread(thread.store, thread.thread_id)
    if problem := _departure(after, update):
        _update(thread, None, COPY, thread.head.checkpoint_id, "restore")
        after = ServedThread(thread.store, thread.thread_id)
    record = after.record
    # The Agent Server takes the thread's status from the checkpoint that an update names, and not from the new one.
    is_stale = record.status != ("idle" if after.head.next == [] else "interrupted") or record.interrupts
    if is_stale and (problem or not is_head) and after.head.complete and not thread.store.client.is_aegra:
        _update(thread, None, COPY, None, "restore" if problem else kind)
    return problem and f"{problem} So the old head was restored, without what its tasks had stored."


def _update(thread: ServedThread, values: Any, as_node: str, checkpoint_id: str | None, kind: str) -> None:
    # LangGraph copies the other keys into the metadata, where they tell which checkpoint an undo goes back to.
    at = {"checkpoint_ns": "", "explorer_action": kind} | ({"checkpoint_id": checkpoint_id} if checkpoint_id else {})
    path = thread_path(thread.thread_id, "state")
    thread.store.client.post(path, dict[str, Any], values=values, as_node=as_node, checkpoint=at)


def _departure(after: ServedThread, update: Update) -> str | None:
    values, due = after.values_at(after.head), after.head.next
    for key, expected in (update.expected or {}).items():
        if not is_as_expected(values.get(key), expected):
            return f"The graph's reducer made something else of {key} than was shown."
    if due is not None and update.next is not None and set(due) != set(update.next):
        return (
            f"The edit left {name_counts(due) or 'nothing'} due, in place of {name_counts(update.next) or 'nothing'}."
        )
    if due == [] and not update.may_end:
        return (
            f"The edit left nothing due, as when {update.as_node} routes with Command(goto=…)."
            " If the thread is meant to end there, name the node as which the edit counts."
        )
    return None
