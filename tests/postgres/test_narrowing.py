"""The server leaves threads out, and shortens heads. Neither may change an answer."""

import contextlib
import json
import os
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from explorer.history.checkpoint import Checkpoint
from explorer.history.choosing import ThreadFilter, candidates, choose_threads
from explorer.history.metadata import has_values
from explorer.history.step import STATUSES
from explorer.history.threads import describe_threads
from explorer.storage import open_store
from explorer.storage.store import Narrowing
from tests.stores.test_servers_postgres import as_agent_server
from tests.support import agent_threads, random_graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.postgres import PostgresDatabase

ZOO = sorted(Path(__file__).parents[1].glob("data/zoo/*.db"))
KEY = "0123456789abcdef"
SEEDS = int(os.environ.get("RANDOM_GRAPHS", "25"))
CHOICES = [*([status] for status in STATUSES), ["failed", "interrupted"], ["failed", "pending"], ["failed", "done"]]


def find_first_keys_early(monkeypatch):
    monkeypatch.setattr("explorer.storage.postgres.listing._FEWEST_SORTED", 1)
    monkeypatch.setattr("explorer.storage.postgres.listing._CHECKPOINTS_PER_THREAD", 5)
    for name, value in {"_MANY_ROWS": 1, "_SMALL_SHARE": 2, "_CHECKPOINTS_PER_THREAD": 5}.items():
        monkeypatch.setattr(f"explorer.storage.sqlite.listing.{name}", value)


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    find_first_keys_early(monkeypatch)


def assert_same_answers(location):
    """Against whole heads of all threads. Returns each status's threads, and how many the server offered for it."""
    with contextlib.closing(open_store(location)) as store:
        keys = store.recent_keys(Narrowing())
        everything = describe_threads(store, keys, map(Checkpoint, store.heads(keys)))
        assert choose_threads(store, ThreadFilter()) == everything
        for statuses in CHOICES:
            expected = [thread for thread in everything if thread.status in statuses]
            assert choose_threads(store, ThreadFilter(statuses)) == expected, statuses
        for limit in (1, 3, 10**30):
            assert choose_threads(store, ThreadFilter(limit=limit)) == everything[:limit]
        return {
            status: (sum(each.status == status for each in everything), len(candidates(store, ThreadFilter([status]))))
            for status in STATUSES
        }


def with_each_checkpoint_as_a_head(database):
    """Every checkpoint gets a thread of its own that ends there, once with its writes and once without."""
    database.execute(
        "CREATE TEMP TABLE cuts AS SELECT gen_random_uuid()::text AS copy, thread_id AS original,"
        " checkpoint_id AS head, written FROM checkpoints, unnest(ARRAY[true, false]) written WHERE checkpoint_ns = ''"
    )
    for table, kept in (
        ("checkpoints", 'checkpoint_id <= head COLLATE "C"'),
        ("checkpoint_writes", 'checkpoint_id < head COLLATE "C" OR checkpoint_id = head AND written'),
        ("checkpoint_blobs", "TRUE"),
    ):
        columns = ", ".join(each.name for each in database.connection.execute(f"TABLE {table} LIMIT 0").description[1:])
        database.execute(
            f"INSERT INTO {table} SELECT copy, {columns} FROM cuts JOIN {table} t ON thread_id = original"
            f" WHERE checkpoint_ns = '' AND ({kept}) ORDER BY t.ctid"
        )


def run_random_graphs(saver):
    for seed in range(SEEDS):
        random_graphs.run(seed, saver, config(str(uuid.uuid4())))


def assert_narrows(found):
    everything = sum(count for count, _ in found.values())
    for status in ("failed", "interrupted", "pending"):
        count, offered = found[status]
        assert 0 < count <= offered < everything, status


@pytest.mark.parametrize("file", ZOO, ids=lambda path: path.name)
def test_on_the_zoo(cli, postgres_database, file):
    cli.json("export", file, "--all", postgres_database.location)
    with_each_checkpoint_as_a_head(postgres_database)
    found = assert_same_answers(postgres_database.location)
    assert found["interrupted"][0] and found["failed"][0]


def test_on_random_graphs_in_both_layouts(postgres_database):
    run_random_graphs(postgres_database.saver)
    with_each_checkpoint_as_a_head(postgres_database)
    found = assert_same_answers(postgres_database.location)
    assert_narrows(found)
    as_agent_server(postgres_database)
    assert assert_same_answers(postgres_database.location) == found


def test_a_finished_agent_is_not_offered_as_pending(postgres_database):
    agent_threads.deep_agent(postgres_database.saver)
    assert assert_same_answers(postgres_database.location)["pending"] == (0, 0)
    with_each_checkpoint_as_a_head(postgres_database)
    assert assert_same_answers(postgres_database.location)["pending"][0]


def test_on_encrypted_rows_with_and_without_the_key(postgres_database, monkeypatch):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())
    run_random_graphs(PostgresSaver(postgres_database.connection, serde=serde))
    with_each_checkpoint_as_a_head(postgres_database)
    monkeypatch.delenv("LANGGRAPH_AES_KEY", raising=False)
    assert assert_same_answers(postgres_database.location)["unknown"][0]
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    assert_narrows(assert_same_answers(postgres_database.location))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_on_the_shallow_saver(postgres_server):
    with PostgresDatabase(postgres_server, ShallowPostgresSaver) as database:
        zoo.approval(database.saver).invoke({"log": []}, config("asks"), durability="sync")
        zoo.linear(database.saver).invoke({"log": []}, config("ends"), durability="sync")
        zoo.fan_out(database.saver).invoke({"log": []}, config("waits"), interrupt_before=["edit"], durability="sync")
        found = assert_same_answers(database.location)
        assert [found[status][0] for status in ("interrupted", "done", "pending")] == [1, 1, 1]


def test_on_damaged_heads_and_threads_without_one(postgres_database):
    damage = [
        ("v", '"4"'),
        ("v", "4.0"),
        ("ts", "7"),
        ("channel_values", "[]"),
        ("channel_versions", "null"),
        ("channel_versions", "[]"),
        ("channel_versions,log", "true"),
        ("channel_versions,log", "[1]"),
        ("versions_seen", "[]"),
        ("versions_seen", "{}"),
        ("versions_seen,extra", "3"),
        ("versions_seen,extra", "[{}]"),
        ("versions_seen,extra", '{"a": {}}'),
        ("channel_values,branch:to:extra", "null"),
    ]
    graph = zoo.linear(postgres_database.saver)
    for thread_id in ("whole", "rootless", *map(str, range(len(damage)))):
        graph.invoke({"log": []}, config(thread_id))
    for number, (path, value) in enumerate(damage):
        postgres_database.execute(
            "UPDATE checkpoints SET checkpoint = jsonb_set(checkpoint, ?::text[], ?::jsonb) WHERE thread_id = ?",
            *(path.split(","), value, str(number)),
        )
    postgres_database.execute("UPDATE checkpoints SET checkpoint_ns = 'inner:1' WHERE thread_id = 'rootless'")
    assert assert_same_answers(postgres_database.location)["unknown"] == (len(damage) - 1, len(damage) + 1)


def test_conditions_on_metadata_keep_whatever_has_the_value(postgres_database):
    stored = [42, 42.0, 0.1, 10**22, "42", "ann", "Ann", "é'%\\", True, "True", None, "none", "", [1, [42]], {"id": 42}]
    metadata = [{}, {"user.id": 42, "user": {"id": 7}}, {"user": {"a": {"b": 1}}}, *({"user": each} for each in stored)]
    graph = zoo.linear(postgres_database.saver)
    for number, each in enumerate(metadata):
        graph.invoke({"log": []}, config(str(number)))
        sql = "UPDATE checkpoints SET metadata = metadata || ?::jsonb WHERE thread_id = ?"
        postgres_database.execute(sql, json.dumps(each), str(number))
    typed = ["42.0", "1e22", "0.1", '"ann"', "TRUE", "null", "1", "[1, [42]]", "\0", float("nan"), ("ann", "42"), ()]
    with contextlib.closing(open_store(postgres_database.location)) as store:
        for key in ("user", "user.id", "user.a.b", "\0"):
            for wanted in (*stored, *typed, uuid.uuid4()):
                expected = {str(n) for n, each in enumerate(metadata) if has_values(each, {key: wanted})}
                chosen = choose_threads(store, ThreadFilter(where={key: wanted}))
                assert {thread.thread_id for thread in chosen} == expected, (key, wanted)
        assert len(candidates(store, ThreadFilter(where={"user": "ann"}))) < len(metadata) / 2


def test_since_keeps_recent_threads_and_ids_without_a_time(postgres_database):
    graph = zoo.linear(postgres_database.saver)
    for thread_id in ("new", "old", "untimed"):
        graph.invoke({"log": []}, config(thread_id))
    for thread_id, start in (("old", "1ee"), ("untimed", "0z0")):
        sql = "UPDATE checkpoints SET checkpoint_id = ? || substr(checkpoint_id, 4) WHERE thread_id = ?"
        postgres_database.execute(sql, start, thread_id)
    with contextlib.closing(open_store(postgres_database.location)) as store:
        recent = ThreadFilter(since=timedelta(hours=1))
        assert [key.thread_id for key in candidates(store, recent)] == ["new", "untimed"]
        assert [thread.thread_id for thread in choose_threads(store, recent)] == ["new", "untimed"]
        assert len(choose_threads(store, ThreadFilter(since=timedelta.max))) == 3
