"""The long-term Store, as LangGraph's own SqliteStore and PostgresStore write it."""

from datetime import UTC, datetime
from itertools import islice

import pytest
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore
from langgraph.store.sqlite.base import VECTOR_MIGRATIONS

import explorer
from explorer.api.items import PAGE
from tests.support.dev_server import PROJECT
from tests.support.screen import Miss, See, Type, drive, explorer_on

ITEMS = {
    (("users", "ada"), "diet"): {"likes": ["Crème brûlée", 'a "quoted"\nline'], "age": 36},
    (("users", "ada", "notes"), "1"): {"text": "100% sure"},
    (("users", "ada-b"), "diet"): {"likes": []},
    (("users", "a_a"), "diet"): {"likes": None},
    (("files/v1",), "/memo.md"): {"content": "\x1b[31mred " * 500},
}


@pytest.fixture
def memory(database):
    kind = PostgresStore if "://" in database.location else SqliteStore
    with kind.from_conn_string(database.location) as store:
        store.setup()
        store.batch([PutOp(*place, value) for place, value in ITEMS.items()])
        yield store


def places(listed):
    return {(tuple(item["namespace"]), item["key"]) for item in listed}


def test_items_are_what_langgraph_reads(database, memory, cli):
    memory.put(("users", "ada"), "diet", ITEMS[("users", "ada"), "diet"], ttl=60)
    listed = cli.json("store", database.location)
    assert places(listed) == ITEMS.keys()
    for item in listed:
        own = memory.get(tuple(item["namespace"]), item["key"], refresh_ttl=False)
        assert item["value"] == own.value
        assert datetime.fromisoformat(item["updated_at"]) == own.updated_at.replace(tzinfo=own.updated_at.tzinfo or UTC)
    assert places(item for item in listed if item["expires_at"]) == {(("users", "ada"), "diet")}
    printed = cli("store", database.location).stdout
    assert "users.ada  diet" in printed and "\x1b" not in printed


def test_a_namespace_and_a_search_choose_items(database, memory, cli):
    def chosen(*arguments):
        return sorted(".".join(item["namespace"]) for item in cli.json("store", database.location, *arguments))

    assert chosen("users.ada") == chosen("users/ada") == ["users.ada", "users.ada.notes"]
    assert (chosen("users.a_a"), chosen("files/v1"), chosen("user")) == (["users.a_a"], ["files/v1"], [])
    assert chosen("--search", "CRÈME") == chosen("--search", '"quoted"\n') == ["users.ada"]
    assert (chosen("--search", "%"), chosen("--search", "memo")) == (["users.ada.notes"], ["files/v1"])
    assert chosen("users", "--search", "memo") == chosen("--search", '":') == []
    assert "--search" in cli("search", database.location, "memo").stderr


def test_sizes(database, memory, cli):
    size = cli.json("store", database.location, "--size")
    assert (size["items"], size["namespaces"][0]["namespace"]) == (5, ["files/v1"])
    assert cli.json("store", database.location, "users.ada", "--size")["items"] == 2
    assert cli.json("size", database.location)["store"] == {"items": 5, "bytes": size["bytes"]}
    assert "5 items and 5 namespaces" in cli("store", database.location, "--size").stdout
    assert "long-term Store" in cli("size", database.location).stdout


def test_embeddings_are_counted(tmp_path, cli):
    """Indexing needs a SQLite that loads extensions, so the one row is put into LangGraph's table here."""
    with SqliteStore.from_conn_string(str(tmp_path / "memory.db")) as store:
        store.setup()
        store.put(("docs",), "a", {"n": 1})
        store.conn.executescript(VECTOR_MIGRATIONS[0])
        store.conn.execute(
            "INSERT INTO store_vectors (prefix, key, field_name, embedding) VALUES ('docs', 'a', '$', zeroblob(256))"
        )
    [size] = cli.json("store", tmp_path / "memory.db", "--size")["namespaces"]
    assert (size["embedding_bytes"], size["bytes"]) == (256, 256 + len('{"n":1}'))


def test_a_large_store_is_read_page_by_page(database, memory):
    memory.batch([PutOp(("many", str(n % 3)), f"{n:04}", {"n": n}) for n in range(2 * PAGE + 1)])
    pages = []
    with explorer.open(database.location) as db:
        items = db.long_term_store().items(("many",), tick=lambda: pages.append(1))
        first = list(islice(items, PAGE))
        assert len(pages) == 1
        assert sorted(item.value["n"] for item in [*first, *items]) == list(range(2 * PAGE + 1))
    drive(
        explorer_on(database.location),
        *("ctrl+p", Type("long-term store"), See("Browse and search"), "enter"),
        *(See(f"the first {PAGE} items"), See(f"{2 * PAGE + 6} items and 8 namespaces")),
        *("end", See(f"the first {2 * PAGE} items")),
        *("/", Type("crème"), "enter", See("1 item "), Miss("many.0"), "end", "enter", See("age  36")),
        *("/", Type("nowhere"), "enter", See("No item holds that text")),
    )


def test_a_database_with_only_a_store(database, memory, cli):
    for table in ("checkpoints", "writes", "checkpoint_writes", "checkpoint_blobs"):
        database.execute(f"DROP TABLE IF EXISTS {table}")
    assert places(cli.json("store", database.location)) == ITEMS.keys()
    assert cli.json("threads", database.location) == cli.json("search", database.location, "x") == []
    assert "no threads" in cli.refusal("history", database.location, "t")
    opening = "ctrl+p", Type("long-term store"), See("Browse and search"), "enter"
    drive(explorer_on(database.location), See("No threads yet"), *opening, See("users.ada"))


def test_a_database_without_one(database, cli):
    assert "No long-term Store" in cli.refusal("store", database.location)
    assert cli.json("size", database.location)["store"] is None
    opening = "ctrl+p", Type("long-term store"), See("Browse and search"), "enter"
    drive(explorer_on(database.location), *opening, See("That did not work"), See("PostgresStore"))


def test_the_dev_servers_store(cli):
    listed = [(item["namespace"], item["value"]) for item in cli.json("store", PROJECT, "customers")]
    assert listed == [(["customers", "ada"], {"item": "tea"}), (["customers", "bo"], {"item": "jam"})]
    assert cli.json("store", PROJECT, "--size")["items"] == 3
