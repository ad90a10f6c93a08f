"""A Postgres database of production size: the fleet's 100 real runs, repeated inside the server.

As in production, thread ids are random UUIDs, and each thread has checkpoint ids and times of its own. They lie in
the 90 days before the data was built.
"""

import contextlib
import hashlib
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from xxhash import xxh3_128_hexdigest

from benchmarks import workloads
from tests.support.postgres import FAST, PostgresServer

THREADS = 270_000
DATABASE = "production"
_DAYS = 90
_UUID_EPOCH_SECONDS = 12_219_292_800
_SETTINGS = FAST | {"wal_level": "minimal", "max_wal_senders": 0}
_COPIES = {
    "checkpoints": """
        SELECT s.thread_id, checkpoint_ns, s.id, s.parent, type,
            checkpoint || jsonb_build_object('id', s.id, 'ts', s.ts),
            metadata || jsonb_build_object('user_id', n % 5000)
        FROM steps s JOIN runs ON checkpoint_id = s.original""",
    "checkpoint_blobs": """
        SELECT s.thread_id, checkpoint_ns, channel, version, type, blob
        FROM steps s JOIN runs ON runs.thread_id = s.run WHERE s.parent IS NULL""",
    "checkpoint_writes": """
        SELECT s.thread_id, checkpoint_ns, s.id, s.task, idx, channel, type, blob, task_path
        FROM steps s JOIN runs ON checkpoint_id = s.original""",
}


@contextlib.contextmanager
def production_server(folder: str, threads: int = THREADS) -> Iterator[PostgresServer]:
    """Builds the data, unless the folder has it from an earlier call."""
    with PostgresServer(_SETTINGS, Path(folder).resolve()) as server:
        if not server.admin.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE]).fetchall():
            server.admin.execute("DROP DATABASE IF EXISTS unfinished")
            server.admin.execute("CREATE DATABASE unfinished")
            with psycopg.connect(server.url("unfinished"), autocommit=True) as connection:
                _fill(connection, threads)
            server.admin.execute(f"ALTER DATABASE unfinished RENAME TO {DATABASE}")
        yield server


def _fill(connection: psycopg.Connection, threads: int) -> None:
    saver = PostgresSaver(connection)
    saver.setup()
    graph, runs = workloads.desk(saver), []
    for number in range(workloads.TEMPLATES):
        config = {"configurable": {"thread_id": str(number)}}
        with contextlib.suppress(TimeoutError):
            graph.invoke(workloads.ticket(number), config)
        runs.append([_step_of(state) for state in graph.get_state_history(config)][::-1])
    connection.execute(
        "CREATE TEMP TABLE steps (n int, run text, thread_id text, original text,"
        " id text, parent text, ts text, task text)"
    )
    with connection.cursor().copy("COPY steps FROM STDIN") as copy:
        for row in _steps(runs, threads):
            copy.write_row(row)
    connection.execute("ANALYZE steps; SET maintenance_work_mem = '1GB'; SET enable_mergejoin = off")
    for table, select in _COPIES.items():
        with connection.transaction(), _indexed_afterwards(connection, table):
            connection.execute(f"CREATE TEMP TABLE runs ON COMMIT DROP AS SELECT * FROM {table}; ANALYZE runs")
            connection.execute(f"TRUNCATE {table}; INSERT INTO {table} {select}")
    connection.execute("VACUUM ANALYZE")


def _step_of(state) -> tuple[str, str | None]:
    """A checkpoint's id, and what its task's id hashes besides."""
    checkpoint_id = state.config["configurable"]["checkpoint_id"]
    if not state.tasks:
        return checkpoint_id, None
    [task] = state.tasks
    trigger = task.name if task.name == "__start__" else f"branch:to:{task.name}"
    cause = f"{task.name}{state.metadata['step'] + 1}{task.name}__pregel_pull{trigger}"
    assert _task_id(checkpoint_id, cause) == task.id
    return checkpoint_id, cause


def _steps(runs: list[list[tuple[str, str | None]]], threads: int) -> Iterator[tuple[object, ...]]:
    now = time.time()
    for n in range(threads):
        thread_id, parent = _dashed(hashlib.md5(b"%d" % n).hexdigest()), None
        began = now - 60 - _DAYS * 86400 * (1 - n / threads)
        for step, (original, cause) in enumerate(runs[n % len(runs)]):
            ticks = f"{int((began + step + _UUID_EPOCH_SECONDS) * 10**7):015x}"
            new = f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}{original[18:]}"
            ts = datetime.fromtimestamp(began + step, UTC).isoformat()
            yield n, n % len(runs), thread_id, original, new, parent, ts, cause and _task_id(new, cause)
            parent = new


def _task_id(checkpoint_id: str, cause: str) -> str:
    return _dashed(xxh3_128_hexdigest(uuid.UUID(checkpoint_id).bytes + cause.encode()))


def _dashed(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


@contextlib.contextmanager
def _indexed_afterwards(connection: psycopg.Connection, table: str) -> Iterator[None]:
    """The saver's own indexes, which are built much faster at the end."""
    indexes = connection.execute("SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s", [table]).fetchall()
    connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {table}_pkey")
    for name, _ in indexes:
        connection.execute(f"DROP INDEX IF EXISTS {name}")
    yield
    for _, definition in indexes:
        connection.execute(definition)
    connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {table}_pkey")
