"""Times `threads` on the fleet in Postgres against a `get_state` loop, the first screen, and watching.

Usage: python -m benchmarks.postgres FLEET_FILE
It starts a server of its own, and fills it with the file's threads.
"""

import contextlib
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Iterator

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import measure, workloads
from benchmarks.terminal import first_paints
from explorer.storage import open_store
from tests.support.postgres import PostgresDatabase, PostgresServer

BASELINE = """
import sys
from langgraph.checkpoint.postgres import PostgresSaver
from benchmarks.workloads import desk

with PostgresSaver.from_conn_string(sys.argv[1]) as saver:
    graph = desk(saver)
    for row in saver.conn.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall():
        state = graph.get_state({"configurable": row})
        print(row, state.metadata["step"], state.next, [task.error for task in state.tasks])
"""


@contextlib.contextmanager
def fleet_in_postgres(path: str) -> Iterator[PostgresDatabase]:
    """As in the file, a few real runs are repeated under new thread ids."""
    with PostgresServer() as server, PostgresDatabase(server) as database:
        with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as file:
            [(threads,)] = file.execute("SELECT count(DISTINCT thread_id) FROM checkpoints")
            source = SqliteSaver(file)
            source.is_setup = True
            for number in range(workloads.TEMPLATES):
                *_, first = source.list({"configurable": {"thread_id": f"ticket-{number}"}})
                ticket, config = first.checkpoint["channel_values"]["__start__"], {"thread_id": str(number)}
                with contextlib.suppress(TimeoutError):
                    workloads.desk(database.saver).invoke(ticket, {"configurable": config})
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            columns = database.connection.execute(f"SELECT * FROM {table} LIMIT 0").description[1:]
            database.execute(f"CREATE TEMP TABLE runs AS SELECT *, ctid AS place FROM {table}")
            database.execute(f"TRUNCATE {table}")
            database.execute(
                f"INSERT INTO {table} SELECT 'ticket-' || n, {', '.join(column.name for column in columns)}"
                " FROM generate_series(0, ?::int - 1) n JOIN runs ON thread_id = (n % ?)::text ORDER BY n, place",
                *(threads, workloads.TEMPLATES),
            )
            database.execute("DROP TABLE runs")
        database.execute("VACUUM ANALYZE")
        yield database


def _milliseconds(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    samples = []
    for _ in range(21):
        before()
        began = time.perf_counter()
        work()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples) * 1000


def main(path: str) -> None:
    measure.compile_bytecode()
    with fleet_in_postgres(path) as database:
        url = database.location
        ours, theirs = measure.explorer("threads", url, "--json", runs=7), measure.python("-c", BASELINE, url)
        ratio = theirs.seconds / ours.seconds
        print(f"threads --json: {ours.seconds:.2f} s; get_state loop: {theirs.seconds:.2f} s; {ratio:.1f}× as fast")
        [seconds] = first_paints(("ticket-", ["-m", "explorer", url]))
        print(f"first threads on the screen: {seconds:.2f} s")
        with contextlib.closing(open_store(url)) as store:
            changes, graph = store.watch(), workloads.desk(database.saver)
            idle = _milliseconds(changes.poll)
            busy = _milliseconds(
                changes.poll, lambda: graph.invoke({"fate": ""}, {"configurable": {"thread_id": "new"}})
            )
        print(f"a poll: {idle:.2f} ms idle, {busy:.0f} ms after a run, while the whole fleet is minutes old")


if __name__ == "__main__":
    main(*sys.argv[1:])
