"""Runs, failures and times, against what really ran and slept."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

import explorer
from explorer.api import parallel, stats
from tests.stats import graphs
from tests.stats.graphs import NAP, State, fan, sleeper
from tests.support.databases import config

CALM = {"trouble": ""}


def nodes(cli, database, *arguments):
    found = cli.json("stats", database.location, *arguments)["nodes"]
    return {"/".join((*node["inside"], node["name"])): node for node in found}


def counts(cli, database, *arguments):
    return {name: (n["runs"], n["failures"], n["timed_runs"]) for name, n in nodes(cli, database, *arguments).items()}


def fail(graph, monkeypatch, thread="t"):
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setenv("STATS_FAULT", "raise")
        graph.invoke(CALM, config(thread))


def test_times_are_those_that_the_node_took(cli, database):
    took = []

    def nap(state):
        began = time.time()
        time.sleep(float(state["other"]))
        took.append(time.time() - began)

    graph = StateGraph(State).add_node(nap).add_edge(START, "nap").compile(database.saver)
    whole = []
    for number, seconds in enumerate((0.01, 0.3, 0.1)):
        began = time.time()
        graph.invoke({"other": str(seconds)}, config(str(number)))
        whole.append(time.time() - began)
    [node] = nodes(cli, database).values()
    assert (node["runs"], node["timed_runs"]) == (3, 3)
    assert sorted(took)[1] <= node["p50_seconds"] <= sorted(whole)[1]
    assert max(took) <= node["p95_seconds"] <= max(whole)
    assert sum(took) <= node["total_seconds"] <= sum(whole)


@pytest.mark.parametrize("wait", ["question", "before", "after", "error", "kill"])
def test_a_wait_is_no_time_of_the_node(cli, database, monkeypatch, wait):
    options = {"before": {"interrupt_before": ["slow"]}, "after": {"interrupt_after": ["first"]}}.get(wait, {})
    graph = sleeper(database.saver, **options)
    if wait == "kill":
        command = [sys.executable, graphs.__file__, database.location]
        assert subprocess.run(command, env=os.environ | {"STATS_FAULT": "kill"}).returncode == -signal.SIGKILL
    elif wait == "error":
        fail(graph, monkeypatch)
    else:
        graph.invoke({"trouble": "ask" if wait == "question" else ""}, config())
    assert counts(cli, database).get("slow") == {"question": (1, 0, 0), "error": (1, 1, 0)}.get(wait)
    graph.invoke(Command(resume="yes") if wait == "question" else None, config())
    assert counts(cli, database) == {"first": (1, 0, 1), "slow": (1, int(wait == "error"), 0), "last": (1, 0, 1)}
    assert nodes(cli, database)["slow"]["p95_seconds"] is None
    assert "Timed 2 of 3 runs" in cli("stats", database.location, "t").stdout


def test_a_wait_inside_a_subgraph_is_no_time_of_its_caller(cli, database):
    graph = StateGraph(State).add_node("inner", sleeper()).add_edge(START, "inner").compile(database.saver)
    graph.invoke({"trouble": "ask"}, config())
    graph.invoke(Command(resume="yes"), config())
    expected = {"inner": (1, 0, 0), "inner/first": (1, 0, 1), "inner/slow": (1, 0, 0), "inner/last": (1, 0, 1)}
    assert counts(cli, database) == expected
    graph.invoke(CALM, config())
    found = nodes(cli, database)
    assert found["inner"]["p50_seconds"] >= found["inner/slow"]["p50_seconds"] >= NAP


def test_parallel_tasks_are_counted_and_not_timed(cli, database):
    fan(database.saver).invoke(CALM, config())
    assert counts(cli, database) == {"steady": (1, 0, 0), "fickle": (1, 0, 0)}


def test_a_task_cancelled_by_its_sibling_has_not_failed():
    async def patient(_):
        await asyncio.sleep(30)

    async def broken(_):
        await asyncio.sleep(0.01)
        raise RuntimeError

    builder = StateGraph(State).add_node(patient).add_node(broken).add_edge(START, "patient").add_edge(START, "broken")
    saver = InMemorySaver()
    with pytest.raises(RuntimeError):
        asyncio.run(builder.compile(saver).ainvoke(CALM, config()))
    assert {node.name: node.failures for node in explorer.open(saver).stats().nodes if node.failures} == {"broken": 1}


def test_durability_exit_gives_no_times(cli, database):
    graph = sleeper(database.saver, interrupt_before=["last"])
    for given in (CALM, None, CALM, None):
        graph.invoke(given, config(), durability="exit")
    assert counts(cli, database) == dict.fromkeys(("first", "slow", "last"), (2, 0, 0))
    assert 'durability="exit"' in cli("stats", database.location).stdout


def test_a_replay_runs_again_and_an_edit_does_not(cli, database):
    graph = sleeper(database.saver)
    graph.invoke(CALM, config())
    graph.invoke(None, next(state for state in graph.get_state_history(config()) if state.next == ("slow",)).config)
    assert counts(cli, database) == {"first": (1, 0, 1), "slow": (2, 0, 1), "last": (2, 0, 2)}
    paused = sleeper(database.saver, interrupt_before=["slow"])
    paused.invoke(CALM, config("edited"))
    paused.update_state(config("edited"), {"other": "z"}, as_node="slow")
    paused.invoke(None, config("edited"))
    assert counts(cli, database, "edited") == {"first": (1, 0, 1), "last": (1, 0, 0)}


@pytest.mark.parametrize("new_thread", [None, "copy"])
def test_a_result_that_a_fork_keeps_is_one_run(cli, database, monkeypatch, new_thread):
    fail(fan(database.saver), monkeypatch)
    with explorer.open(database.location) as db:
        options = {"graph": "tests.stats.graphs:fan", "idle": "0", "new_thread": new_thread}
        assert db.thread("t").fork(set={"trouble": "none"}, run=True, **options).run().ok
    assert counts(cli, database) == {"steady": (1, 0, 0), "fickle": (2, 1, 0)}


def test_a_hand_off_is_a_run_and_no_failure(cli, database):
    inner = StateGraph(State).add_node("pass_on", lambda _: Command(goto="b", graph=Command.PARENT))
    builder = StateGraph(State).add_node("a", inner.add_edge(START, "pass_on").compile()).add_node("b", lambda _: {})
    builder.add_edge(START, "a").compile(database.saver).invoke(CALM, config())
    assert counts(cli, database) == {"a": (1, 0, 1), "a/pass_on": (1, 0, 0), "b": (1, 0, 1)}


def test_choosing_threads(cli, sqlite_database, monkeypatch):
    graph = sleeper(sqlite_database.saver)
    graph.invoke(CALM, config("fine"))
    fail(graph, monkeypatch, "broken")
    assert counts(cli, sqlite_database)["slow"] == (2, 1, 1)
    assert counts(cli, sqlite_database, "--status", "failed")["slow"] == (1, 1, 0)
    assert counts(cli, sqlite_database, "--status", "pending") == {}
    assert "not both" in cli.refusal("stats", sqlite_database.location, "fine", "--limit", "1")
    assert "Did you mean 'fine'" in cli.refusal("stats", sqlite_database.location, "fin")


def test_several_processes_agree_with_one_and_can_be_cancelled(database, monkeypatch):
    for number in range(12):
        sleeper(database.saver).invoke({"trouble": "ask"}, config(str(number)))

    def cancel(done, _):
        if done:
            raise KeyboardInterrupt

    with explorer.open(database.location) as db:
        alone, shares = db.stats(), []
        monkeypatch.setattr(stats, "_SHARE", 6)
        for module in (stats, parallel):
            monkeypatch.setattr(module, "PROCESSES", 2)
        assert db.stats(progress=lambda *share: shares.append(share)) == alone
        assert shares == [(done, 36) for done in range(0, 37, 6)]
        with pytest.raises(KeyboardInterrupt):
            db.stats(progress=cancel)


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("data/zoo/*.db")), ids=lambda path: path.stem)
def test_each_release_marks_a_resume(path):
    """Whatever a release stores, a step whose task had asked or failed is among those that are not timed."""
    with explorer.open(path) as db:
        for thread in db.threads():
            tasks = [task for step in thread.history() for task in step.tasks]
            for node in (node for node in thread.stats().nodes if not node.inside):
                own = [task for task in tasks if task.name == node.name]
                assert node.timed_runs <= node.runs - sum(bool(task.error or task.interrupts) for task in own)
                assert node.failures <= sum(bool(task.error) for task in own) or not own
