"""Which Store a run gets, and that a rehearsal leaves it alone."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore

from tests.support.databases import config

APPLICATION = """
import contextlib
from typing import TypedDict
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.sqlite import SqliteStore
from langgraph.store.sqlite.aio import AsyncSqliteStore

class State(TypedDict, total=False):
    name: str

def greet(state, *, store):
    store.put(("notes",), "greeted", {"times": 1})
    return {"name": store.get(("users",), "1").value["name"]}

def route(state):
    get_store().put(("notes",), "routed", {})
    return "greet"

builder = StateGraph(State).add_node("first", lambda _: {}).add_node(greet).add_edge(START, "first")
builder.add_conditional_edges("first", route, ["greet"])
bare = builder.compile()

def factory(store):
    return builder.compile(store=store)

@contextlib.asynccontextmanager
async def named():
    async with AsyncSqliteStore.from_conn_string("memory.db") as store:
        await store.setup()
        yield store
"""

OWN_STORE = """
with SqliteStore.from_conn_string("memory.db") as own:
    own.setup()
    own.put(("users",), "1", {"name": "the default"})
    graph = builder.compile(store=own)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    Path("app.py").write_text(APPLICATION)


@contextmanager
def store_at(location):
    with (PostgresStore if "://" in location else SqliteStore).from_conn_string(location) as store:
        store.setup()
        yield store


def start(database, store_location):
    application = {}
    exec(APPLICATION, application)
    with store_at(store_location) as store:
        store.put(("users",), "1", {"name": "Ada"})
        application["builder"].compile(database.saver, store=store).invoke({}, config(), interrupt_before=["greet"])
        store.delete(("notes",), "routed")


def notes_in(location):
    with store_at(location) as store:
        return [item.key for item in store.search(("notes",))]


def act(cli, database, store_location, *options):
    """Returns the rehearsal's words."""
    rehearsal = cli("fork", database.location, "t", "--set", "name=x", "--run", "--idle", "0", "--dry-run", *options)
    assert (rehearsal.exit_code, notes_in(store_location)) == (0, []), rehearsal.stderr
    cli.json("resume", database.location, "t", "--yes", "--idle", "0", *options)
    assert cli.json("show", database.location, "t")["values"] == {"name": "Ada"}
    assert notes_in(store_location) == ["greeted"]
    return " ".join(rehearsal.stdout.split())


@pytest.mark.parametrize("graph", ["bare", "factory"])
def test_the_databases_own_store(cli, database, graph):
    start(database, database.location)
    words = act(cli, database, database.location, "--graph", f"app:{graph}")
    assert "the store table of this database" in words
    assert "A router writes to the Store" in words
    assert "live Store" not in words


def test_the_store_that_the_manifest_names(cli, sqlite_database):
    start(sqlite_database, "memory.db")
    Path("langgraph.json").write_text(json.dumps({"graphs": {"g": "app:bare"}, "store": {"path": "./app.py:named"}}))
    assert "AsyncSqliteStore from ./app.py:named, in memory.db" in act(cli, sqlite_database, "memory.db")


def test_a_scripts_own_store_stays_open_and_is_not_seeded_again(cli, sqlite_database):
    start(sqlite_database, "memory.db")
    Path("app.py").write_text(APPLICATION + OWN_STORE)
    act(cli, sqlite_database, "memory.db", "--graph", "app:graph")


def test_a_store_is_set_up_by_the_run_and_not_by_the_rehearsal(cli, sqlite_database, postgres_database):
    start(sqlite_database, "memory.db")
    own = OWN_STORE.replace('SqliteStore.from_conn_string("memory.db")', f"Store({postgres_database.location!r})")
    imported = "from langgraph.store.postgres import PostgresStore\nStore = PostgresStore.from_conn_string\n"
    Path("app.py").write_text(APPLICATION.replace('store.get(("users",), "1").value["name"]', '"Ada"') + imported + own)
    action = ("resume", sqlite_database.location, "t", "--graph", "app:graph")
    cli.json(*action, "--idle", "0", "--dry-run")
    assert not postgres_database.execute("SELECT 1 FROM pg_tables WHERE tablename LIKE 'store%%'")
    cli.json(*action, "--idle", "0", "--yes")
    assert notes_in(postgres_database.location) == ["greeted"]


def test_an_export_warns_of_the_live_store_and_the_original_does_not(cli, database):
    start(database, database.location)
    kind = "PostgresStore" if "://" in database.location else "SqliteStore"
    own = OWN_STORE.replace("SqliteStore", kind).replace('"memory.db"', repr(database.location))
    Path("app.py").write_text(f"{APPLICATION}from langgraph.store.postgres import PostgresStore{own}")
    cli.json("export", database.location, "t", "copy.db")

    def words(location, graph="graph"):
        return " ".join(
            cli("resume", location, "t", "--graph", f"app:{graph}", "--idle", "0", "--dry-run").stdout.split()
        )

    assert f"your application's live Store ({kind}, in " in words("copy.db")
    assert f"{kind}, in this database" in words(database.location)
    assert "The graph uses a Store, and gets none" in words("copy.db", "bare")


def test_a_factory_that_needs_a_store_where_there_is_none(cli, sqlite_database):
    start(sqlite_database, "memory.db")
    assert "it takes a Store" in cli.refusal(
        "resume", sqlite_database.location, "t", "--graph", "app:factory", "--idle", "0", "--yes"
    )
