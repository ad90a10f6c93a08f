import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

import explorer
from tests.housekeeping.graphs import Work, delta, run, with_subgraphs, worker
from tests.reading.test_status import attempt, fails, parallel
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import See, Type, drive, explorer_on


def history(graph, thread_id="t"):
    return list(graph.get_state_history(config(thread_id)))


def test_a_waiting_thread_moves_to_an_empty_database_and_goes_on(cli, sqlite_database, postgres_database):
    source, target = sqlite_database, postgres_database
    target.execute("DROP TABLE checkpoints, checkpoint_blobs, checkpoint_writes, checkpoint_migrations")
    before, after = zoo.approval(source.saver), zoo.approval(target.saver)
    before.invoke({"log": []}, config(note="a\\u0000"))
    [task] = before.get_state(config()).tasks
    source.saver.put_writes(before.get_state(config()).config, [("__resume__", [])], task.id)
    source.saver.put_writes(config(checkpoint_ns="", checkpoint_id=task.id), [("__resume__", "a record")], task.id)
    assert cli.json("export", source.location, "t", target.location)["exported"]["threads"] == ["t"]
    target.saver.setup()
    assert history(after) == history(before)
    assert target.execute("SELECT count(*) FROM checkpoint_writes WHERE checkpoint_id = ?", task.id) == [(1,)]
    assert after.invoke(Command(resume="yes"), config()) == before.invoke(Command(resume="yes"), config())


def _changes_in_place(saver):
    def change(state):
        state["brief"].append("changed")
        return {"title": "changed"}

    return StateGraph(Work).add_node("change", change).add_edge(START, "change").compile(saver)


@pytest.mark.parametrize(
    ("build", "given"),
    [
        (lambda saver: delta(saver, 3), {"file": "f"}),
        (lambda saver: delta(saver, 1000), {"file": ""}),
        (with_subgraphs, {"title": ""}),
        (_changes_in_place, {"brief": [1e20]}),
    ],
    ids=["snapshots", "no snapshot", "subgraphs", "in place"],
)
def test_the_applications_saver_reads_the_same(cli, sqlite_database, postgres_database, build, given):
    before, after = build(sqlite_database.saver), build(postgres_database.saver)
    for _ in range(4):
        before.invoke(json.loads(json.dumps(given)), config(), durability="sync")
    cli.json("export", sqlite_database.location, "--all", postgres_database.location)
    assert history(after) == history(before)
    assert after.invoke(json.loads(json.dumps(given)), config()) == before.invoke(given, config())
    assert after.get_state(config()).values == before.get_state(config()).values


def test_the_zoo_shows_the_same_after_a_move(cli, postgres_database, tmp_path):
    source = shutil.copy(Path(__file__).parents[1] / "data/zoo/langgraph-1.3.6.db", tmp_path)
    cli.json("export", source, "--all", postgres_database.location, "--keep-secrets")
    cli.json("export", postgres_database.location, "--all", tmp_path / "back.db", "--keep-secrets")

    def shown(location):
        threads = {thread["thread_id"]: thread for thread in cli.json("threads", location)}
        heads = {name: cli.json("show", location, name) for name in threads}
        return {
            name: (
                threads[name]["status"],
                threads[name]["checkpoints"],
                head["values"],
                [(step["ran"], step["tasks"]) for step in cli.json("history", location, name)],
            )
            for name, head in heads.items()
        }

    assert shown(postgres_database.location) == shown(tmp_path / "back.db") == shown(source)


_KILLED = """
import os, sys, explorer
from explorer.storage.postgres import importer
importer._BYTES_AT_ONCE = 1
explorer.open(sys.argv[1]).export(sys.argv[2]).run(lambda done, _: done == 8 and os.kill(os.getpid(), 9))
"""


def test_it_can_be_killed_and_never_overwrites(cli, sqlite_database, postgres_database):
    source, target = sqlite_database.location, postgres_database.location
    for thread_id in "abcd":
        run(worker(sqlite_database.saver), thread_id)
    sqlite_database.execute("UPDATE checkpoints SET type = 'pickle' WHERE thread_id = 'd'")
    run(theirs := worker(postgres_database.saver, item="theirs"), "c")
    assert subprocess.run([sys.executable, "-c", _KILLED, source, target]).returncode == -signal.SIGKILL
    assert {thread["thread_id"]: thread["checkpoints"] for thread in cli.json("threads", target)} == {"a": 5, "c": 5}
    result = cli("export", source, "--all", target, "--json")
    moved = json.loads(result.stdout)["exported"]
    assert (result.exit_code, moved["present"], moved["threads"], moved["conflicts"]) == (1, ["a"], ["b"], ["c"])
    assert "pickle" in moved["failed"]["d"]
    assert theirs.get_state(config("c")).values["log"] == ["theirs"] * 3


def test_a_thread_that_moves_meanwhile_is_not_stored(sqlite_database, postgres_database):
    run(worker(sqlite_database.saver))
    with explorer.open(sqlite_database.location) as db:
        plan = db.export(postgres_database.location)
        run(worker(sqlite_database.saver))
        assert list(plan.run().failed) == ["t"]
    assert postgres_database.execute("SELECT * FROM checkpoint_blobs") == []


def test_a_move_that_loses_secrets_says_so_and_asks(cli, sqlite_database, postgres_database):
    graph = worker(sqlite_database.saver)
    for thread_id in "tu":
        graph.invoke({"log": []}, config(thread_id, openai_api_key="sk-made-up-123456"))
    said = cli.refusal("export", sqlite_database.location, "--all", postgres_database.location)
    assert "will lack these secrets from the metadata: openai_api_key" in said
    cli.json("export", sqlite_database.location, "t", postgres_database.location, "--yes")
    cli.json("export", sqlite_database.location, "--all", postgres_database.location, "--keep-secrets")
    holders = postgres_database.execute("SELECT DISTINCT thread_id FROM checkpoints WHERE metadata::text ~ 'sk-made'")
    assert holders == [("u",)]


def test_an_encrypted_thread_stays_encrypted(cli, sqlite_database, postgres_database, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    serde = EncryptedSerializer.from_pycryptodome_aes()
    run(before := worker(SqliteSaver(sqlite_database.connection, serde=serde)), title="private")
    cli.json("export", sqlite_database.location, "t", postgres_database.location)
    assert history(worker(PostgresSaver(postgres_database.connection, serde=serde))) == history(before)
    assert postgres_database.execute("SELECT DISTINCT type FROM checkpoint_blobs") == [("msgpack+aes",)]
    assert "private" not in str(postgres_database.execute("SELECT * FROM checkpoints"))


def test_the_chosen_threads_go_into_one_file(cli, database, tmp_path):
    graph, out = worker(database.saver), tmp_path / "out.db"
    for thread_id in "abc":
        run(graph, thread_id, fail=thread_id == "c")
    assert "--all" in cli.refusal("export", database.location, out)
    assert "hunter2" not in cli.refusal("export", database.location, "a", "mysql://me:hunter2@/db")
    assert cli.json("export", database.location, "--all", out, "--status", "done")["exported"]["threads"] == ["a", "b"]
    with closing(sqlite3.connect(out, check_same_thread=False)) as connection:
        assert history(worker(SqliteSaver(connection)), "b") == history(graph, "b")
    assert "never overwritten" in cli.refusal("export", database.location, "--all", out)


def test_the_palette_exports_the_listed_threads(cli, sqlite_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for thread_id in ("other", "wanted-1", "wanted-2"):
        run(worker(sqlite_database.saver), thread_id)
    script = ["/", Type("wanted"), "enter ctrl+p", Type("export threads"), See("Copy the listed"), "enter"]
    drive(
        explorer_on(sqlite_database.location), *script, See("threads.db"), "enter", See("y export"), "y", See("Wrote")
    )
    assert len(cli.json("threads", "threads.db")) == 2


def test_parallel_nodes_keep_their_order_there_and_back(cli, sqlite_database, postgres_database, tmp_path):
    attempt(parallel(sqlite_database.saver, zebra=fails(0), b=fails(0), ant=fails(0)), {"log": []})
    cli.json("export", sqlite_database.location, "t", postgres_database.location)
    cli.json("export", postgres_database.location, "t", tmp_path / "back.db")
    places = sqlite_database.location, postgres_database.location, tmp_path / "back.db"
    first, *others = ([(step["ran"], step["next"]) for step in cli.json("history", one, "t")] for one in places)
    assert first[1][1] == ["zebra", "b", "ant"] and others == [first, first]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_later_write_at_the_same_head_is_not_taken_for_present(cli, sqlite_database, postgres_database, is_nested):
    def ask(_):
        return {"log": [interrupt("First, sk-made-up-123456?"), interrupt("Second?")]}

    graph = parallel(sqlite_database.saver, a=parallel(None, ask=ask) if is_nested else ask)
    graph.invoke({"log": []}, config(api_key="sk-made-up-123456"))
    with explorer.open(sqlite_database.location) as db:
        db.export(postgres_database.location).run()
        assert db.export(postgres_database.location).present == ["t"]
        graph.invoke(Command(resume="yes"), config())
        again = db.export(postgres_database.location).run()
    assert (again.present, again.conflicts, again.is_complete) == ([], ["t"], False)


def test_a_write_that_comes_during_the_copy_keeps_the_thread_out(sqlite_database, postgres_database):
    run(worker(sqlite_database.saver), fail=True)
    head = sqlite_database.saver.get_tuple(config()).config
    with explorer.open(sqlite_database.location) as db:
        plan = db.export(postgres_database.location)
        moved = plan.run(lambda done, _: sqlite_database.saver.put_writes(head, [("log", ["late"])], f"task-{done}"))
    assert (moved.threads, list(moved.failed)) == ([], ["t"])


@pytest.mark.parametrize(
    ("build", "given"),
    [(zoo.approval, {"log": []}), (with_subgraphs, {"title": ""}), (lambda saver: delta(saver, 3), {"file": "f"})],
    ids=["waiting", "subgraphs", "snapshots"],
)
def test_a_thread_moves_from_mongodb_and_goes_on(cli, mongodb_database, postgres_database, build, given):
    before, after = build(mongodb_database.saver), build(postgres_database.saver)
    for _ in range(3):
        before.invoke(given, config(), durability="sync")
    command = "export", mongodb_database.location, "--all", postgres_database.location
    assert cli.json(*command)["exported"]["threads"] == cli.json(*command)["exported"]["present"] == ["t"]
    assert history(after) == history(before)
    going_on = Command(resume="yes") if build is zoo.approval else given
    assert after.invoke(going_on, config()) == before.invoke(going_on, config())
