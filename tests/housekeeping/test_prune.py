import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from langgraph.graph import START, StateGraph

from explorer.api.housekeeping import plan_prune
from explorer.errors import BadInput
from explorer.history import times
from explorer.housekeeping.prune import delete
from tests.housekeeping.graphs import Work, delta, run, with_subgraphs, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

ANY_AGE = timedelta()


def prune_all(cli, database, *options):
    return cli.json("prune", database.location, "--older-than", "0", "--yes", *options)


def counts(database):
    return dict(database.execute("SELECT thread_id, count(*) FROM checkpoints GROUP BY 1"))


def test_a_done_thread_keeps_its_state_and_takes_new_input(cli, database):
    graph = worker(database.saver)
    run(graph)
    before = graph.get_state(config())
    document = prune_all(cli, database)
    assert counts(database) == {"t": 1}
    assert graph.get_state(config()) == before
    nothing_amiss = {"moved": [], "protected": [], "error": None}
    assert document["pruned"] == {"threads": 1, "checkpoints": 4, "bytes": document["plan"]["bytes"], **nothing_amiss}
    assert prune_all(cli, database)["plan"]["bytes"] == document["plan"]["deferred_bytes"]
    assert cli.json("show", database.location, "t")["values"] == before.values
    assert prune_all(cli, database)["plan"]["kept"] == {"minimal": 1}
    assert graph.invoke({"log": []}, config()) == {"brief": ["the brief"], "log": ["x"] * 6}


def test_stuck_recent_and_unknown_threads_stay_whole(cli, database, monkeypatch):
    graph = worker(database.saver)
    run(graph, "done")
    run(graph, "failed", fail=True)
    run(graph, "unknown")
    database.execute("UPDATE checkpoints SET checkpoint = '7' WHERE thread_id = 'unknown'")
    zoo.approval(database.saver).invoke({"log": []}, config("interrupted"))
    zoo.breakpoint_before(database.saver).invoke({"log": []}, config("pending"))
    before, today = counts(database), times.now()
    stuck = {"failed": 1, "interrupted": 1, "pending": 1, "unknown": 1}

    def prune_after(days):
        monkeypatch.setattr(times, "now", lambda: today + timedelta(days))
        return cli.json("prune", database.location, "--older-than", "30d", "--yes")["plan"]["kept"]

    assert prune_after(29.9) == stuck | {"recent": 1}
    assert counts(database) == before
    assert prune_after(30.1) == stuck
    assert counts(database) == before | {"done": 1}


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("snapshot_frequency", [1, 3, 1000])
def test_a_delta_channel_keeps_its_value(cli, database, snapshot_frequency, durability):
    graph = delta(database.saver, snapshot_frequency)
    for _ in range(4):
        graph.invoke({"file": ""}, config(), durability=durability)
    before, shown, count = graph.get_state(config()), cli.json("show", database.location, "t"), counts(database)["t"]
    prune_all(cli, database)
    assert graph.get_state(config()) == before
    assert cli.json("show", database.location, "t")["values"] == shown["values"]
    assert counts(database)["t"] < count or snapshot_frequency == 1000
    assert graph.invoke({"file": "a"}, config()) == {"notes": [0, 1, 2, 3, 4], "files": ["a"], "file": "a"}
    assert "missing" not in cli("show", database.location, "t").stdout


def test_a_delta_channel_keeps_its_value_after_an_edit(cli, database):
    graph = delta(database.saver, 3)
    for _ in range(4):
        graph.invoke({"file": "a"}, config())
    graph.update_state(config(), {"notes": ["edit"]}, as_node="rest")
    before = graph.get_state(config())
    assert prune_all(cli, database)["pruned"]["checkpoints"]
    assert graph.get_state(config()) == before


def test_a_subgraph_keeps_its_own_memory_and_finished_calls_go(cli, database):
    graph = with_subgraphs(database.saver)
    for _ in range(2):
        graph.invoke({"title": ""}, config())
    prune_all(cli, database)
    assert sorted(database.execute("SELECT checkpoint_ns FROM checkpoints")) == [("",), ("lasting",)]
    assert graph.invoke({"title": ""}, config())["title"] == "call 3"


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_a_replay_that_runs_meanwhile_keeps_its_values(cli, database, durability):
    meanwhile = []
    builder = StateGraph(Work).add_node("work", lambda _: {"title": str([call() for call in meanwhile])})
    graph = builder.add_edge(START, "work").compile(database.saver)
    graph.invoke({"brief": ["old"]}, config())
    old = list(graph.get_state_history(config()))[1].config
    graph.invoke({"brief": ["new"]}, config())
    meanwhile.append(lambda: prune_all(cli, database)["plan"]["checkpoints"])
    returned = graph.invoke(None, old, durability=durability)
    assert returned["brief"] == ["old"]
    assert returned["title"] == "[5]" or durability != "exit"  # having stored nothing, it is hidden from the prune
    for _ in range(3):
        assert graph.get_state(config()).values == returned
        prune_all(cli, database)


def test_old_values_go_with_the_next_prune_even_if_the_thread_goes_on(cli, postgres_database):
    graph = worker(postgres_database.saver)
    run(graph)
    said = cli("prune", postgres_database.location, "--older-than", "0", "--yes").stderr
    assert "go with the next prune" in said
    run(graph)
    prune_all(cli, postgres_database)
    assert postgres_database.execute("SELECT count(*) FROM checkpoint_blobs WHERE channel = 'log'") == [(5,)]


def test_only_the_blobs_of_the_final_state_are_left(cli, postgres_database):
    run(worker(postgres_database.saver))
    prune_all(cli, postgres_database)
    prune_all(cli, postgres_database)
    assert sorted(postgres_database.execute("SELECT channel FROM checkpoint_blobs")) == [("brief",), ("log",)]
    assert postgres_database.execute("SELECT * FROM checkpoint_writes") == []


def test_a_thread_that_moved_is_skipped(database, store, monkeypatch):
    graph = worker(database.saver)
    for name in ("before", "meanwhile", "written", "z"):
        run(graph, name)
    plan = plan_prune(store, ANY_AGE)
    run(graph, "before")
    monkeypatch.setattr(delete, "BYTES_AT_ONCE", 1)

    def move(done, _total):
        if not done and counts(database)["meanwhile"] == 5:
            run(graph, "meanwhile")
            database.saver.put_writes(graph.get_state(config("written")).config, [("log", ["edit"])], "a task")

    assert sorted(plan.run(move).moved) == ["before", "meanwhile", "written"]
    assert counts(database) == {"before": 10, "meanwhile": 10, "written": 5, "z": 1}


KILLED = """
import datetime, os, signal, sys
from explorer.api.housekeeping import plan_prune
from explorer.housekeeping.prune import delete
from explorer.storage import open_store

calls = iter(range(int(sys.argv[2])))
delete.BYTES_AT_ONCE = 1
store = open_store(sys.argv[1])
plan = plan_prune(store, datetime.timedelta())
plan.run(lambda *_: next(calls, None) is None and os.kill(os.getpid(), signal.SIGKILL))
"""


def test_whatever_a_killed_prune_leaves_still_reads_and_the_next_one_finishes(cli, database):
    graph = delta(database.saver, 2)
    for _ in range(3):
        graph.invoke({"file": "a"}, config())

    def history():
        return {state.config["configurable"]["checkpoint_id"]: state for state in graph.get_state_history(config())}

    before, head, kills = history(), graph.get_state(config()), 0
    while status := subprocess.run([sys.executable, "-c", KILLED, database.location, "3"]).returncode:
        assert status == -signal.SIGKILL
        kills += 1
        assert graph.get_state(config()) == head
        assert all(
            state.values == before[key].values for key, state in history().items() if key not in ancestors(graph)
        )
    assert kills >= 2
    assert prune_all(cli, database)["plan"]["threads"] == []


def ancestors(graph):
    """The oldest checkpoints that the head needs may have needed older ones for their own values."""
    state, found = graph.get_state(config()), set()
    while state.parent_config and (state := graph.get_state(state.parent_config)).metadata:
        found.add(state.config["configurable"]["checkpoint_id"])
    return found


def test_the_deleting_never_fails_a_concurrent_writer(database, store, monkeypatch):
    graph = worker(database.saver)
    for number in range(12):
        run(graph, f"old-{number}")
    monkeypatch.setattr(delete, "BYTES_AT_ONCE", 1)
    with ThreadPoolExecutor(1) as pool:
        pruned, runs = pool.submit(plan_prune(store, ANY_AGE).run), 0
        while not pruned.done():
            runs += 1
            assert graph.invoke({"log": []}, config("live"))["log"] == ["x"] * 3 * runs
    assert pruned.result().threads == 12
    assert counts(database)["live"] == 5 * runs > 0


def test_nothing_goes_without_consent(cli, database):
    run(worker(database.saver))
    command = ("prune", database.location, "--older-than", "0")
    assert "Deletes 4 checkpoints" in cli(*command, "--dry-run", "--yes").stdout
    assert "--yes" in cli.refusal(*command)
    assert "30d" in cli.refusal("prune", database.location, "--older-than", "30")
    assert counts(database) == {"t": 5}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(("6m", "6 minutes"), ("6mo", "180 days"), ("1y", "365 days"), ("1.5h", "90 minutes"), ("2w", "14 days")),
        *(("1 day", "1 day"), ("30D", "30 days"), ("999999y", "364,999,635 days")),
    ],
)
def test_the_plan_spells_out_the_age(cli, sqlite_database, typed, meant):
    assert f"done for {meant} " in cli("prune", sqlite_database.location, "--older-than", typed, "--dry-run").stdout


def test_an_age_with_two_meanings_is_refused(cli, sqlite_database):
    assert "6min or 6mo" in cli.refusal("prune", sqlite_database.location, "--older-than", "6M")


def test_vacuum_says_what_it_takes_and_shrinks_the_file(cli, sqlite_database):
    graph = worker(sqlite_database.saver, 20, "y" * 10_000)
    run(graph)
    before = graph.get_state(config())
    result = cli("prune", sqlite_database.location, "--older-than", "0", "--vacuum", "--yes")
    assert "blocks writers" in result.stderr
    assert " free)" in result.stderr
    assert sum(path.stat().st_size for path in Path(sqlite_database.location).parent.iterdir()) < 300_000
    assert graph.get_state(config()) == before


def test_vacuum_is_refused_before_any_deleting_where_the_disk_is_too_full(cli, sqlite_database, monkeypatch):
    run(worker(sqlite_database.saver))
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "10 B is free" in cli.refusal("prune", sqlite_database.location, "--older-than", "0", "--vacuum", "--yes")
    assert counts(sqlite_database) == {"t": 5}


def test_on_postgres_the_vacuum_is_only_printed(cli, postgres_database):
    run(worker(postgres_database.saver))
    files = postgres_database.execute("SELECT pg_relation_filenode('checkpoints')")
    assert "VACUUM (FULL" in cli("prune", postgres_database.location, "--older-than", "0", "--vacuum", "--yes").stdout
    assert postgres_database.execute("SELECT pg_relation_filenode('checkpoints')") == files


@pytest.mark.parametrize("release", ["0.2.60", "0.3.34", "0.6.11", "1.3.6"])
def test_files_of_older_releases_show_the_same_heads_afterwards(cli, tmp_path, release):
    path = shutil.copyfile(Path(__file__).parent.parent / f"data/zoo/langgraph-{release}.db", tmp_path / "old.db")

    def heads():
        threads = cli.json("threads", path)
        return [(t["thread_id"], t["status"], cli.json("show", path, t["thread_id"])["values"]) for t in threads]

    before = heads()
    pruned = cli.json("prune", path, "--older-than", "0", "--yes")
    assert pruned["pruned"] or release == "0.2.60"  # whose heads cannot show that a thread is done
    assert heads() == before
    assert list(tmp_path.iterdir()) == [path]


def test_the_plan_says_which_threads_stay(cli, sqlite_database):
    run(worker(sqlite_database.saver), fail=True)
    assert "Left as they are: 1 failed." in cli("prune", sqlite_database.location, "--older-than", "0").stderr


@pytest.mark.parametrize("age", [30, timedelta(days=-1)])
def test_the_library_refuses_what_is_not_an_age(store, age):
    with pytest.raises(BadInput, match="not a duration"):
        plan_prune(store, age)
