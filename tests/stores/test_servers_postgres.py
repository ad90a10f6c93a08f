"""Mocks of the servers' databases: LangGraph's saver writes the rows, and the tables are then given their layout."""

import json
import sys
from contextlib import closing
from uuid import uuid4

import pytest
from langgraph.errors import GraphRecursionError

from explorer.storage import open_store
from explorer.storage.postgres import changes, rows
from tests.stores import graphs
from tests.support.databases import config

DONE, STOPPED, ASKING = THREADS = [str(uuid4()) for _ in range(3)]
RUNS = {thread: str(uuid4()) for thread in THREADS}
SECRET = "sk-live-0123456789abcdefghij"
CONTEXT = {"region": "north", "limits": {"refund": 50}}
ERROR = f"GraphRecursionError: too many steps for {SECRET}"
GRAPH = "--graph", f"{graphs.__file__}:served", "--python", sys.executable
_IDS = {
    "checkpoints": ("thread_id", "checkpoint_id", "parent_checkpoint_id"),
    "checkpoint_blobs": ("thread_id",),
    "checkpoint_writes": ("thread_id", "checkpoint_id", "task_id"),
}


def as_agent_server(db):
    for table, columns in _IDS.items():
        for column in columns:
            db.execute(f"ALTER TABLE {table} ALTER {column} TYPE uuid USING {column}::uuid")
    db.execute("ALTER TABLE checkpoints DROP type, ADD run_id uuid")
    db.execute("UPDATE checkpoints SET run_id = (metadata ->> 'run_id')::uuid")


def with_its_runs(db):
    as_agent_server(db)
    db.execute("ALTER TABLE checkpoint_writes DROP task_path")
    db.execute("CREATE TABLE thread (thread_id uuid PRIMARY KEY, status text, metadata jsonb, error bytea)")
    db.execute("CREATE TABLE run (run_id uuid PRIMARY KEY, thread_id uuid, status text, kwargs jsonb, created_at date)")
    for thread, run in RUNS.items():
        status = "error" if thread == STOPPED else "success"
        error = json.dumps(dict(zip(("error", "message"), ERROR.split(": "), strict=True))).encode()
        db.execute("""INSERT INTO thread VALUES (?, ?, '{"graph_id": "shop"}', ?)""", thread, status, error)
        kwargs = json.dumps({"context": CONTEXT | {"api_key": SECRET}})
        db.execute("INSERT INTO run VALUES (?, ?, ?, ?, now())", run, thread, status, kwargs)


def as_aegra(db):
    db.execute("CREATE TABLE thread (thread_id text PRIMARY KEY, status text, metadata_json jsonb)")
    db.execute(
        "CREATE TABLE runs (run_id text PRIMARY KEY, thread_id text, status text, context jsonb, error_message text,"
        " created_at timestamptz)"
    )
    for thread, run in RUNS.items():
        status, error = ("error", ERROR) if thread == STOPPED else ("success", None)
        db.execute("""INSERT INTO thread VALUES (?, ?, '{"graph_id": "shop"}')""", thread, status)
        context = json.dumps(CONTEXT | {"api_key": SECRET})
        db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, now())", run, thread, status, context, error)


@pytest.fixture
def db(postgres_database):
    def of(thread):
        return config(thread) | {"metadata": {"run_id": RUNS[thread]}}

    app, context = graphs.served(postgres_database.saver), graphs.Shop(**CONTEXT)
    app.invoke({"log": ["hello"]}, of(DONE), context=context)
    with pytest.raises(GraphRecursionError):
        app.invoke({"log": ["hello"]}, of(STOPPED) | {"recursion_limit": 1}, context=context)
    graphs.factory(postgres_database.saver).invoke({"log": []}, of(ASKING))
    return postgres_database


def test_uuid_columns_read_like_text_ones(db, cli, tmp_path):
    def read():
        each = [[command, db.location, thread] for command in ("history", "show") for thread in THREADS]
        whole = [[command, db.location] for command in ("threads", "stats", "doctor")]
        found = [cli.json(*arguments) for arguments in (*each, *whole, ["search", db.location, "north"])]
        return found, cli.json("size", db.location)["keys"], cli.json("threads", db.location, "--titles")

    before = read()
    as_agent_server(db)
    assert read() == before
    for stranger in ("order-7", str(uuid4())):
        assert stranger in cli.refusal("history", db.location, stranger)
    assert "uuid" not in cli.refusal("show", db.location, DONE, "nonsense")
    cli.json("export", db.location, DONE, tmp_path / "out.db")
    assert cli.json("show", tmp_path / "out.db", DONE)["values"] == cli.json("show", db.location, DONE)["values"]


def test_rows_are_found_by_index_and_changes_are_noticed(db, monkeypatch):
    as_agent_server(db)
    monkeypatch.setattr(changes, "SWEPT_EACH_TIME", 0)
    monkeypatch.setattr(changes, "_REST_PER_SWEEP", 10**9)
    with closing(open_store(db.location)) as store:
        keys = json.dumps([(DONE, "", store.checkpoint_ids(DONE, "")[0])])
        sql = "EXPLAIN " + rows._sql(store.layout, rows.Wanted())
        plan = [line for (line,) in store.server.look_up(sql, {"keys": keys, "channel": None, "limit": 1})]
        assert not any("Seq Scan" in line for line in plan)
        assert any("Index Cond" in line and "thread_id = ((k.key ->> 0))::uuid" in line for line in plan), plan
        watch = store.watch()
        db.execute("UPDATE checkpoints SET metadata = metadata WHERE thread_id = ?", ASKING)
        assert watch.poll() == {ASKING}


@pytest.mark.parametrize("layout", [with_its_runs, as_aegra])
def test_the_runs_context_and_error(db, cli, layout):
    layout(db)
    errors = {thread["thread_id"]: thread["error"] for thread in cli.json("threads", db.location)}
    masked = ERROR.replace(SECRET, "‹masked›")
    assert errors == {DONE: None, STOPPED: masked, ASKING: None}
    context = CONTEXT | {"api_key": "‹masked›"}
    expected = {"run_id": RUNS[STOPPED], "status": "error", "graph_id": "shop", "context": context, "error": masked}
    assert cli.json("show", db.location, STOPPED)["run"] == expected
    assert cli.json("show", db.location, STOPPED, "--reveal")["run"]["error"] == ERROR
    assert f"The server's run failed: {masked}" in cli("history", db.location, STOPPED).stdout
    assert "refund" in cli("show", db.location, STOPPED).stdout


@pytest.mark.parametrize("layout", [with_its_runs, as_aegra])
def test_try_and_check_work_and_writes_are_refused(db, cli, layout):
    layout(db)
    start = next(step for step in cli.json("history", db.location, DONE) if step["next"] == ["greet"])["checkpoint_id"]
    [tried] = cli.json("try", db.location, DONE, start, "--yes", *GRAPH)
    assert tried["verdict"] == "same"
    [checked] = cli.json("check", db.location, DONE, "--history", *GRAPH)
    assert checked["verdict"] == "fits", checked
    count = db.execute("SELECT count(*) FROM checkpoints")
    for command, *rest in (
        ["resume", STOPPED, *GRAPH],
        ["fork", DONE, "--append", "log=1", *GRAPH],
        ["prune", "--older-than", "0"],
        ["delete", DONE],
    ):
        way = "with its SDK" if command in ("prune", "delete") else "Open the server's http:// or https:// URL"
        assert way in cli.refusal(command, db.location, *rest, "--yes")
    assert db.execute("SELECT count(*) FROM checkpoints") == count
