"""A checkpointer that the application is using, opened in the application's own process."""

import asyncio
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated, TypedDict

import psycopg
import pytest
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from explorer.api.housekeeping import plan_export
from explorer.errors import CannotRead, Unsupported
from explorer.storage import open_store
from tests.housekeeping.graphs import run, worker
from tests.housekeeping.test_savers import Reversing
from tests.storage.test_contract import head_values
from tests.support.databases import config

TRY_TO_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


def is_locked(path):
    return b"BlockingIOError" in subprocess.run([sys.executable, "-c", TRY_TO_LOCK, path], capture_output=True).stderr


def seen(saver):
    with closing(open_store(saver)) as store:
        return store.kind, [key.thread_id for key in store.thread_keys()]


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_sqlite_saver_keeps_its_transaction_and_its_locks(sqlite_database, journal):
    run(worker(sqlite_database.saver))
    connection = sqlite_database.connection
    connection.execute(f"PRAGMA journal_mode = {journal}")
    connection.row_factory = lambda _cursor, row: {"row": row}
    connection.execute("BEGIN IMMEDIATE")
    assert seen(sqlite_database.saver) == ("sqlite", ["t"])
    assert connection.in_transaction and is_locked(sqlite_database.location)
    connection.close()
    assert not is_locked(sqlite_database.location)


def test_a_closed_saver_is_refused(sqlite_database, postgres_database):
    for database in (sqlite_database, postgres_database):
        database.connection.close()
        with pytest.raises(CannotRead, match="closed"):
            open_store(database.saver)


def test_async_savers_open_inside_their_loop_and_beside_it(tmp_path, postgres_database):
    async def check(saver, kind):
        await worker(saver).ainvoke({"log": []}, config())
        assert seen(saver) == await asyncio.to_thread(seen, saver) == (kind, ["t"])
        assert (await worker(saver).ainvoke({"log": []}, config()))["log"] == ["x"] * 6
        await saver.adelete_thread("t")

    async def main():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "async.db")) as saver:
            await check(saver, "sqlite")
        async with AsyncPostgresSaver.from_conn_string(postgres_database.location) as saver:
            await check(saver, "postgres")
        async with AsyncConnectionPool(postgres_database.location, kwargs={"autocommit": True}, open=False) as pool:
            await check(AsyncPostgresSaver(pool), "postgres")

    asyncio.run(main())


def test_a_read_that_would_block_the_savers_loop_is_refused(postgres_database):
    async def main():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            await worker(saver).ainvoke({"log": []}, config())
            with pytest.raises(Unsupported, match="to_thread"):
                seen(saver)
            assert await asyncio.to_thread(seen, saver) == ("saver", ["t"])
        async with AsyncPostgresSaver.from_conn_string(postgres_database.location) as saver:
            busy = asyncio.create_task(saver.conn.execute("SELECT pg_sleep(0.1)"))
            await asyncio.sleep(0)
            with pytest.raises(Unsupported, match="to_thread"):
                seen(saver)
            await busy

    asyncio.run(main())


def test_postgres_is_read_with_the_savers_password_and_schema(postgres_database):
    database, role = postgres_database, f"app_{postgres_database.name}"
    run(worker(database.saver), "in the default schema")
    database.connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'p@ss /?%'")
    database.execute(f'CREATE SCHEMA "a tenant" AUTHORIZATION {role}')
    url, options = database.server.url(database.name, role), {"password": "p@ss /?%", "row_factory": dict_row}

    def choose_schema(connection):
        connection.execute('SET search_path = "a tenant", public')

    with psycopg.connect(url, autocommit=True, **options) as connection:
        choose_schema(connection)
        saver = PostgresSaver(connection)
        saver.setup()
        run(worker(saver))
        assert seen(saver) == ("postgres", ["t"])
        connection.autocommit = False
        with closing(open_store(saver)) as store:
            assert "ss" not in store.name
        assert connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
    options["autocommit"] = True
    with ConnectionPool(url, kwargs=options, configure=choose_schema, min_size=1, open=True) as pool, pool.connection():
        assert seen(PostgresSaver(pool)) == ("postgres", ["t"])  # while the application holds the only connection


def test_a_postgres_saver_in_a_pipeline_goes_on(postgres_database):
    with PostgresSaver.from_conn_string(postgres_database.location, pipeline=True) as saver:
        run(worker(saver))
        assert seen(saver) == ("postgres", ["t"])
        assert worker(saver).invoke({"log": []}, config())["log"] == ["x"] * 6


def test_a_transcript_shows_as_its_messages():
    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    saver = InMemorySaver()
    builder = StateGraph(Chat).add_node("reply", lambda _: {"messages": [("ai", "Hello")]}).add_edge(START, "reply")
    builder.compile(saver).invoke({"messages": [("user", "Hi")]}, config())
    assert [message["content"] for message in head_values(open_store(saver), "t")["messages"]] == ["Hi", "Hello"]


def test_an_export_keeps_encrypted_what_the_saver_encrypts(tmp_path):
    saver = InMemorySaver(serde=EncryptedSerializer(Reversing()))
    run(worker(saver))
    assert plan_export(open_store(saver), "t", tmp_path / "out.db").run().checkpoints == 5
    assert b"the brief" not in (tmp_path / "out.db").read_bytes()


def test_memory_can_be_read_while_the_application_adds_threads():
    saver = InMemorySaver()
    store = open_store(saver)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(lambda: [run(worker(saver), str(number)) for number in range(150)])
        while not running.done():
            store.thread_keys()
    assert len(store.thread_keys()) == 150


def test_the_savers_own_failure_is_a_refusal(sqlite_in_memory_database):
    store = open_store(sqlite_in_memory_database.saver)
    sqlite_in_memory_database.connection.close()
    with pytest.raises(CannotRead, match="closed database") as raised:
        store.thread_keys()
    assert isinstance(raised.value.__cause__, sqlite3.Error)
