"""Stores what was rehearsed, all at once or not at all."""

from ..errors import refusing
from ..rehearsing.plan import Rehearsed
from ..saving.copying import copy_thread
from ..saving.database import Database
from ..saving.serializers import Verbatim
from ..wire import Wire

_REPORT_EVERY = 50


def store(plan: Rehearsed, database: Database, thread_id: str, wire: Wire) -> None:
    bench = plan.start.bench
    bench.watch.check(bench.watch.saver)  # before the database is even opened for writing
    staged = bench.saver
    # Also with nothing staged: a database that cannot be written must fail now, not after a node's paid work.
    with refusing("Nothing was written"), database.transaction():
        writer = database.writer(Verbatim(bench.serde))
        if staged.checkpoints or staged.writes:
            bench.watch.check(writer)
        staged.store(writer, thread_id)
    for row in staged.checkpoints:
        wire.send("checkpoint_stored", ns=row.ns, checkpoint_id=row.id, step=row.metadata.get("step"))


def copy_history(plan: Rehearsed, database: Database, thread_id: str, namespaces: list[str], wire: Wire) -> None:
    """The new thread's head is stored and needs no ancestor, so a copy that is cut short still leaves it whole."""
    bench = plan.start.bench
    target = database.writer(Verbatim(bench.serde))
    copies = copy_thread(
        bench.watch.saver, target, bench.thread_id, new_thread_id=thread_id, namespaces=namespaces, up_to=plan.root_id
    )
    for count, _ in enumerate(copies, 1):
        if wire.cancelled.is_set():
            return
        if count % _REPORT_EVERY == 0:
            wire.send("copied", checkpoints=count)
