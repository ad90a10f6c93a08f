"""Stores what was rehearsed, all at once or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Refused, describe
from ..protocol import CheckpointStored, Copied, Run
from ..rehearsing.staged_action import StagedAction
from ..saving.copying import copy_thread
from ..saving.database import Database
from ..saving.heads import moved
from ..saving.scrubbing import ScrubbingSaver
from ..saving.serializers import VerbatimSerializer
from ..wire import Wire
from .collisions import SoleWriter

_REPORT_EVERY = 50


def store(plan: StagedAction, database: Database, thread_id: str, request: Run, wire: Wire) -> SoleWriter:
    """Returns the saver on which the run goes on."""
    thread, staged = plan.start.thread, plan.start.thread.saver
    unstored = request.unstored_keys, request.unstored_secrets, request.marks
    rehearsed_head = thread.heads.head_id() or ""
    thread.heads.check(thread.heads.saver)  # before the database is even opened for writing
    with _writing_nothing():
        database.prove_writable(thread_id)
        with database.transaction():
            verbatim = database.writer(VerbatimSerializer(thread.serde))
            head_id = rehearsed_head if plan.action.new_thread is None else plan.head.id
            writer = SoleWriter(ScrubbingSaver(database.writer(thread.serde), *unstored), database, thread_id, head_id)
            # Checked after the writer has looked, so that without isolation one of the two still sees any other row.
            thread.heads.check(verbatim)
            staged.store(ScrubbingSaver(verbatim, *unstored), thread_id)
            writer.adopt(staged)
        if writer.has_collided:
            raise moved(thread_id)
    if thread.view:
        thread.view.close()
    for row in staged.checkpoints:
        wire.send(CheckpointStored(row.ns, row.id, row.metadata.get("step")))
    return writer


@contextmanager
def _writing_nothing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, Refused) and error.kind == "ThreadMoved":
            raise
        raise Refused(f"Nothing was written: {describe(error)}", kind="CannotWrite") from error


def copy_history(plan: StagedAction, database: Database, thread_id: str, namespaces: list[str], wire: Wire) -> None:
    """The new thread's head is stored and needs no ancestor, so a copy that is cut short still leaves it whole."""
    thread = plan.start.thread
    target = database.writer(VerbatimSerializer(thread.serde))
    copies = copy_thread(
        thread.heads.saver, target, thread.thread_id, new_thread_id=thread_id, namespaces=namespaces, up_to=plan.root_id
    )
    for count, _ in enumerate(copies, 1):
        if wire.cancelled.is_set():
            return
        if count % _REPORT_EVERY == 0:
            wire.send(Copied(count))
