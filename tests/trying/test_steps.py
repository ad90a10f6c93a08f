"""What a try runs, what it finds, and what it leaves alone."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command

import explorer
from explorer.api.events import Printed
from explorer.errors import BadInput, NotFound, Rejected, ThreadMoved
from tests.support.releases import RELEASES, python_of
from tests.trying.graphs import numbers


def verdicts(results):
    return [(result.name, result.verdict) for result in results]


def changes(result):
    return [(found.path, found.before, found.after) for found in result.differences]


def test_one_step_runs_and_nothing_is_written(any_app):
    app = any_app.record("numbers", {"n": 8})
    rows = app.rows()
    [result] = app.tried("divide")
    assert (result.verdict, result.next, result.task_id) == ("same", ("big",), app.step("divide").tasks[0].id)
    assert (app.effects(), app.rows()) == (["divide"], rows)


def test_a_changed_output_and_a_changed_route(app):
    [result] = app.record("numbers", {"n": 8}).tried("divide", today={"by": 4})
    assert changes(result) == [(("n",), 4, 2), (("$goto", 0), "big", "small")]
    [result] = app.tried("divide", today={"limit": "5"})
    assert (result.verdict, result.next) == ("changed", ("small",))


def test_a_failure_has_its_traceback_until_it_is_fixed(app):
    [result] = app.record("numbers", {"n": 8}, by=0).tried("divide")
    assert (result.verdict, result.error) == ("failed", "ZeroDivisionError: integer division or modulo by zero")
    assert 'graphs.py", line' in result.traceback and 'state["n"] // today' in result.traceback
    [result] = app.tried("divide", today={"by": 2})
    assert (result.verdict, result.output["n"]) == ("fixed", 4)


@pytest.mark.parametrize(("trouble", "error"), [("exit", "SystemExit: 3"), ("unstorable", "not msgpack serializable")])
def test_other_ways_to_fail(app, trouble, error):
    [result] = app.record("numbers", {"n": 8}).tried("divide", today={"trouble": trouble})
    assert result.verdict == "failed" and error in result.error


def test_one_task_of_several_and_a_failure_among_them(app):
    app.record("fan_out", {"n": 0})
    second = app.step("square").tasks[1].id
    [result] = app.tried("square", task=second[:8], today={"plus": 1})
    assert (changes(result), result.next, app.effects()) == ([(("notes", 0), 4, 5)], ("total",), ["square2"])
    assert [each.verdict for each in app.tried("square", today={"bad": 1})] == ["failed", "same", "same"]


def test_later_steps_are_compared_with_their_own_records(app):
    app.record("numbers", {"n": 8})
    assert verdicts(app.tried("divide", steps=5)) == [("divide", "same"), ("big", "same")]
    assert verdicts(app.tried("divide", steps=2, today={"by": 4})) == [("divide", "changed"), ("small", "changed")]


def test_the_state_is_edited_first(app):
    [result] = app.record("numbers", {"n": 8}).tried("divide", set={"n": 10})
    assert changes(result) == [(("n",), 4, 5)]


def test_repeats_pass_the_node_cache_and_are_grouped(app):
    with app.record("numbers", {"n": 8}).plan("divide", repeat=5, today={"trouble": "vary"}) as plan:
        assert plan.run().variants() == [[3, 4, 5], [1, 2]]


def test_a_task_gets_its_recorded_answers(app):
    app.record("asking", {"n": 0}, then=[Command(resume="a")])
    [result] = app.tried("ask")
    assert (result.verdict, result.questions) == ("asks", ("second?",))
    app.record("asking", Command(resume="b"))
    [result] = app.tried("ask")
    assert (result.verdict, result.output["notes"]) == ("same", ["a", "b"])


def test_inside_a_subgraph_and_on_out_of_it(app):
    app.record("nested", {"n": 8})
    [ns] = app.step("inner").tasks[0].subgraphs
    [result] = app.tried("divide", ns=ns, today={"by": 4})
    assert (result.verdict, result.next, app.effects()) == ("changed", ("small",), ["divide"])
    assert verdicts(app.tried("divide", ns=ns, steps=9)) == [("divide", "same"), ("big", "same"), ("inner", "same")]


def test_a_hand_off_is_compared_where_it_is_stored(app):
    app.record("handing_off", {"n": 0})
    [ns] = app.step("inner").tasks[0].subgraphs
    [result] = app.tried("leave", ns=ns)
    assert (result.name, result.verdict, result.next, app.effects()) == ("inner", "same", ("after",), ["leave"])


def test_a_subgraph_with_a_memory_of_its_own_is_rewound_and_takes_its_input(app):
    app.record("with_memory", {"n": 1}, then=[{"n": 2}, {"n": 3}])
    [result] = app.tried("outer", 1)
    assert (result.verdict, result.output["notes"]) == ("same", [[1, 2]])


def test_a_router_that_had_failed(app):
    [result] = app.record("routed", {"n": 0}, by=0).tried("first", today={"by": 1})
    assert (result.verdict, result.next) == ("fixed", ("last",))


def test_the_functional_api(app):
    app.record("functional", {"n": 8})
    assert verdicts(app.tried("flow")) == [("flow", "same")]
    assert verdicts(app.tried("flow", today={"by": 4})) == [("flow", "changed")]


def test_stores_get_an_overlay_and_the_applications_savers_are_held(app):
    location = app.database.location
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        store = SqliteStore(connection)
        store.setup()
        for key in ("old", "gone"):
            store.put(("users",), key, {"v": 1})
    app.record("remembering", {"n": 0})
    before = app.rows(), app.database.execute("SELECT * FROM store")
    with app.plan("remember", today={"remembers": True, "file": str(location)}) as plan:
        outcome = plan.run()
    assert (outcome.results[0].error, outcome.store_writes) == (None, 3)
    assert outcome.results[0].output["notes"] == [["new", "old"], {"v": 1}, None]
    assert (app.rows(), app.database.execute("SELECT * FROM store")) == before


def test_a_read_only_file_is_enough(app, tmp_path):
    app.record("numbers", {"n": 8}, by=0).database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (folder := tmp_path / "copy").mkdir()
    copy = Path(shutil.copy(app.database.location, folder))
    copy.chmod(0o444)
    before = copy.read_bytes()
    with explorer.open(copy) as db:
        assert db.thread("t").try_step(graph=app.graph, config={"by": 1}).run().results[0].verdict == "fixed"
    assert (copy.read_bytes(), list(folder.iterdir())) == (before, [copy])


def test_a_read_only_role_is_enough(recorder, postgres_database):
    app, role = recorder(postgres_database).record("numbers", {"n": 8}), f"reader_{postgres_database.name}"
    app.database.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'only-reads'")
    app.database.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    url = postgres_database.server.url(postgres_database.name, f"{role}:only-reads")
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("DELETE FROM checkpoints")
    with explorer.open(url) as db:
        assert db.thread("t").try_step(app.step("divide"), graph=app.graph).run().results[0].verdict == "same"


def test_a_thread_that_may_be_running_can_be_tried(any_app):
    graph = numbers().copy({"checkpointer": any_app.database.saver})
    graph.invoke({"n": 8}, {"configurable": {"thread_id": "t", "log": str(any_app.log)}}, interrupt_before="*")
    any_app.graph = "tests.trying.graphs:numbers"
    assert verdicts(any_app.tried("divide")) == [("divide", "changed")]


def test_a_result_is_kept_without_running_again(any_app):
    app = any_app.record("numbers", {"n": 8})
    thread, old_head = app.db.thread("t"), app.db.thread("t").checkpoint_id
    plan = app.plan("divide", today={"by": 4})
    plan.run()
    assert (plan.keep().status, app.effects()) == ("stored", ["divide"])
    assert (thread.head.values["n"], thread.head.next, thread.head.ran) == (2, ["small"], ("divide",))
    assert thread.resume(graph=app.graph).run().status == "done"
    assert (thread.head.values["notes"], app.effects()) == (["small"], ["small"])
    assert old_head in thread.history()


def test_a_failure_is_not_kept_and_nor_is_a_result_whose_thread_has_moved(app):
    app.record("numbers", {"n": 8})
    with app.plan("divide", today={"by": 0}) as plan, pytest.raises(Rejected, match="divide failed"):
        plan.run()
        plan.keep()
    with app.plan("divide") as plan:
        plan.run()
        rows = app.record("numbers", {"n": 2}).rows()
        with pytest.raises(ThreadMoved):
            plan.keep()
    assert app.rows() == rows


def test_a_crash_and_a_cancelled_hang(app):
    app.record("numbers", {"n": 8})
    with app.plan("divide", today={"trouble": "crash"}) as plan:
        outcome = plan.run()
    assert (outcome.ok, outcome.error) == (False, "The process that ran the node ended with status 7.")
    with app.plan("divide", today={"trouble": "killed"}) as plan:
        assert "was killed by signal 9 (Killed" in plan.run().error
    with app.plan("divide", today={"trouble": "hang"}) as plan:
        for event in plan.stream():
            if event == Printed("hanging\n"):
                threading.Thread(target=plan.cancel).start()
    assert event.cancelled


@pytest.mark.parametrize(("task", "node", "number"), [(None, "model", 1), ("model", "model", 1), ("tools", "tools", 0)])
def test_without_a_checkpoint_a_finished_thread_means_its_last_step(app, task, node, number):
    with app.record("agent").db.thread("t").try_step(task=task, graph=app.graph) as plan:
        assert plan.checkpoint_id == app.step(node, number).checkpoint_id


def test_refusals(app):
    thread = app.record("numbers", {"n": 8}).db.thread("t")
    with pytest.raises(Rejected, match="Nothing is due"):
        thread.try_step(thread.head, graph=app.graph)
    with pytest.raises(NotFound, match=r"No task 'big' is due.*\(divide\)"):
        app.plan("divide", task="big")
    for options in ({"model": "cached"}, {"tools": "none"}, {"steps": 0}, {"repeat": "2"}):
        with pytest.raises(BadInput):
            app.plan("divide", **options)
    assert app.effects() == []


@pytest.mark.parametrize("release", RELEASES)
def test_earlier_releases(app, release):
    app.record("agent")
    results = app.tried("model", steps=3, model="recorded", tools="recorded", python=python_of(release))
    assert (verdicts(results), app.effects()) == ([("model", "same"), ("tools", "same"), ("model", "same")], [])
