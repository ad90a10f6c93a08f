"""Undoes a carry-over. Today's graph does not fit the old head, so that is put back just as it is stored."""

from ..errors import Refused
from ..graphs.snapshot import Snapshot, read_snapshot
from ..protocol import Action
from ..rehearsing.staged_action import StagedAction
from ..remedies import Advice
from ..saving.database import Database
from ..saving.rows import rows_of
from .transplanting import CURRENT_FORMAT, Transplanting


def restore_as_stored(start: Snapshot, action: Action, database: Database) -> StagedAction:
    thread = start.thread
    if start.is_head:
        raise Refused("This checkpoint is the head already.")
    saved = thread.heads.saver.get_tuple(thread.at("", start.id))
    if saved is None or saved.checkpoint["v"] < CURRENT_FORMAT:
        raise Refused("An early release wrote this checkpoint, so only the graph of that time can restore it.")
    transplanting = Transplanting(thread, "restore")
    for ns in sorted({link[0] for link in rows_of(database).links(thread.thread_id)}):
        if ns and ":" not in ns:
            transplanting.rewind_memory(ns, start.id)
    transplanting.place(saved, "", {})
    head = read_snapshot(thread)
    plan = StagedAction(action, start, head, start.id, edited=head)
    changes = [drift.advice.text for drift in thread.drifts if drift.effect == "breaks"]
    plan.notes += [
        Advice(f"It is put back as it was stored, and today's code cannot run it. {text}") for text in changes
    ]
    return plan
