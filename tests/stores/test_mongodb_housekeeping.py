"""Size, prune, delete and the long-term Store on MongoDB."""

import signal
import subprocess
import sys

import bson
import pytest
from langgraph.types import Command

import explorer
from explorer.analysis import items
from explorer.storage.mongodb.deleting import MongoEraser
from tests.housekeeping import test_prune, test_trimming
from tests.housekeeping.graphs import run, with_subgraphs, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

test_a_subgraphs_memory = test_trimming.test_a_subgraph_keeps_its_memory
test_a_replay_beside_a_prune = test_prune.test_a_replay_that_runs_meanwhile_keeps_its_values
test_a_trimmed_delta_channel = test_trimming.test_delta_channels_read_the_same_at_each_kept_checkpoint


@pytest.fixture
def database(mongodb_database):
    return mongodb_database


def documents(database, thread_id):
    collections = database.saver.checkpoint_collection, database.saver.writes_collection
    return [one for collection in collections for one in collection.find({"thread_id": thread_id})]


def stored_bytes(database, thread_id):
    found = documents(database, thread_id)
    return sum(
        len(one["value"] if "value" in one else one["checkpoint"] + bson.encode(one["metadata"])) for one in found
    )


def test_size_adds_up_and_foretells_a_prune(database, cli):
    graph = worker(database.saver, item="x" * 999)
    for thread_id in ("done", "failed", "left"):
        run(graph, thread_id, fail=thread_id == "failed")
    database.saver.checkpoint_collection.delete_many({"thread_id": "left"})
    before = {name: stored_bytes(database, name) for name in ("done", "failed", "left")}
    state, size = graph.get_state(config("done")), cli.json("size", database.location)
    assert {one["thread_id"]: one["bytes"] for one in size["threads"]} | size["leftovers"] == before
    assert size["keys"][0]["key"] == "log" and size["disk_bytes"] > 0
    assert "compact" in cli.refusal("prune", database.location, "--older-than", "0", "--vacuum", "--yes")
    cli.json("prune", database.location, "--older-than", "0", "--yes")
    after = {name: stored_bytes(database, name) for name in before}
    assert after == {"done": before["done"] - size["prune"][-1]["bytes"], "failed": before["failed"], "left": 0}
    assert graph.get_state(config("done")) == state and len(documents(database, "done")) == 1


def test_a_trimmed_question_can_be_answered_and_a_thread_that_moved_is_skipped(database):
    (asking := zoo.approval(database.saver)).invoke({"log": []}, config("asking"))
    run(worker(database.saver))
    with explorer.open(database.location) as db:
        plan = db.prune(keep=1)
        run(worker(database.saver))
        before, pruned = documents(database, "t"), plan.run()
    assert (pruned.threads, pruned.moved, documents(database, "t")) == (1, ["t"], before)
    assert "__interrupt__" not in asking.invoke(Command(resume="yes"), config("asking"))


def test_delete_takes_subgraphs_and_spares_a_thread_that_moves_at_the_last_moment(database, monkeypatch):
    graph = with_subgraphs(database.saver)
    for thread_id, user in (("t", "ada"), ("moving", "ada"), ("other", "bob")):
        graph.invoke({"title": ""}, config(thread_id, user=user))
    other, head, set_types = documents(database, "other"), graph.get_state(config("moving")), MongoEraser._set_types

    def after_a_write(self, types):
        database.saver.put_writes(head.config, [("title", "late")], "task")
        set_types(self, types)

    monkeypatch.setattr(MongoEraser, "_set_types", after_a_write)
    with explorer.open(database.location) as db:
        deleted = db.delete(where={"user": "ada"}).run()
    assert (deleted.threads, deleted.moved) == (["t"], ["moving"])
    assert (documents(database, "t"), documents(database, "other")) == ([], other)
    assert graph.get_state(config("moving")).values == head.values


_KILLED = """
import os, sys, explorer
from pymongo import monitoring

class Killer(monitoring.CommandListener):
    def started(self, event): pass
    def succeeded(self, event):
        if event.command_name == "delete" and event.reply["n"]:
            os.kill(os.getpid(), 9)

monitoring.register(Killer())
explorer.open(sys.argv[1]).delete(ids=["t"]).run()
"""


def test_a_killed_delete_leaves_no_thread_that_looks_whole(database, cli):
    run(graph := worker(database.saver))
    assert subprocess.run([sys.executable, "-c", _KILLED, database.location]).returncode == -signal.SIGKILL
    with pytest.raises(NotImplementedError, match="partly deleted"):
        graph.get_state(config())
    cli.json("delete", database.location, "t", "--yes")
    assert documents(database, "t") == []


@pytest.mark.parametrize("is_old", [False, True])
def test_the_long_term_store_is_listed_searched_and_sized(database, cli, monkeypatch, is_old):
    from langgraph.store.mongodb import MongoDBStore  # slow to import

    monkeypatch.setattr(items, "PAGE", 2)
    collection = database.saver.db["persistent-store"]
    store = MongoDBStore(collection, ttl_config={"default_ttl": 3600}, sep="|")
    places = [(["users", "ada"], "a"), (["users", "ada"], "b"), (["users", "ada"], "c"), (["users2"], "a")]
    for namespace, key in reversed(places):
        store.put(tuple(namespace), key, {"diet": f"vegan é {key}"})
    if is_old:
        collection.drop_indexes()
        collection.update_many({}, {"$unset": {"namespace_str": 1}, "$set": {"embedding": [0.5]}})
    found = cli.json("store", database.location)
    assert sorted((one["namespace"], one["key"]) for one in found) == places
    assert all(bool(one["expires_at"]) != is_old and one["updated_at"].endswith("+00:00") for one in found)
    assert [one["value"] for one in cli.json("store", database.location, "users", "--search", "É A")] == [
        {"diet": "vegan é a"}
    ]
    [size] = cli.json("store", database.location, "users", "--size")["namespaces"]
    assert size["bytes"] - size["embedding_bytes"] == 3 * len(bson.encode({"diet": "vegan é a"}))
    assert bool(size["embedding_bytes"]) == is_old
    for name in ("checkpoints", "checkpoint_writes"):
        database.saver.db.drop_collection(name)
    assert cli.json("size", database.location)["store"]["items"] == 4
