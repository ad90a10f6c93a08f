"""Unchanged code fits every thread, and checking changes nothing."""

import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

import explorer
from tests.check import deploys
from tests.support import agent_threads, random_graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import SqliteDatabase, config

DATA = Path(__file__).parents[1] / "data"


def misfits(found):
    assert found
    return {thread: each["reason"] for thread, each in found.items() if each["verdict"] != "fits"}


@pytest.mark.parametrize("path", sorted(DATA.glob("zoo/*.db")), ids=lambda path: path.stem)
def test_the_zoo(path, tmp_path, check, monkeypatch):
    copy = shutil.copy(path, tmp_path)
    shutil.copy(zoo.__file__, tmp_path)  # the stored classes are those of a top-level module
    monkeypatch.chdir(tmp_path)
    for thread, recorded in json.loads(path.with_suffix(".json").read_text("utf-8")).items():
        graph = ("--graph", f"zoo_graphs:{recorded['graph']}")
        assert misfits(check(copy, None, thread, *graph)) == {}
        history = check(copy, None, thread, *graph, "--history")[thread]
        assert history["verdict"] == "fits" or "early release" in history["reason"], history


def test_random_graphs(sqlite_database, check):
    for seed in range(int(os.environ.get("RANDOM_GRAPHS", "40"))):
        random_graphs.run(seed, sqlite_database.saver, config(str(seed)))
        assert misfits(check(sqlite_database, deploys.seeded, seed, "--config", f"seed={seed}")) == {}


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("name", ["support_chat", "deep_agent", "swarm"])
def test_real_agents(database, check, name, durability):
    getattr(agent_threads, name)(database.saver, durability=durability)
    assert misfits(check(database, getattr(deploys, name), "--history")) == {}


def test_a_role_that_may_only_select(postgres_database, check):
    database, role = postgres_database, f"reader_{postgres_database.name}"
    deploys.nested_three(database.saver).invoke({"log": []}, config())
    database.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'secret-word'")
    database.execute(f"GRANT SELECT ON checkpoints, checkpoint_blobs, checkpoint_writes TO {role}")
    url = database.server.url(database.name, f"{role}:secret-word")
    assert check(url, deploys.nested_two, "--history")["t"]["verdict"] == "reroutes"


def test_forge_needs_no_graph_named(tmp_path, check):
    assert misfits(check(shutil.copy(DATA / "demo.db", tmp_path), None, "--history")) == {}


def test_the_library_writes_nothing_and_can_be_cancelled(tmp_path):
    with SqliteDatabase(path := tmp_path / "app.db") as database:
        deploys.three_rounds(database.saver).invoke({"log": []}, config())
    before, children = path.read_bytes(), set(psutil.Process().children())
    graph, reports = "tests.check.deploys:two_rounds", []

    def cancel(*_):
        if set(psutil.Process().children()) - children:
            raise KeyboardInterrupt

    with explorer.open(path) as opened:
        [verdict] = opened.check(graph=graph, history=True, progress=lambda *both: reports.append(both))
        assert (verdict.thread_id, verdict.verdict, reports[-1]) == ("t", "reroutes", (6, 6))
        assert opened.thread("t").check(graph=graph).verdict == "fits"
        with pytest.raises(KeyboardInterrupt):
            opened.check(graph=graph, progress=cancel)
    assert set(psutil.Process().children()) <= children
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
