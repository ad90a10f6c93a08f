"""Inserts, ranges, and abandoning a turn."""

import pytest
from langgraph.types import Command

from tests.actions import graphs
from tests.support import zoo_graphs as zoo


@pytest.mark.parametrize(
    ("edit", "log"),
    [
        (["--insert", "log[1]=x"], "axbc"),
        (["--insert", 'log[3]=["x", "y"]'], "abcxy"),
        (["--insert", "log[-1]=x"], "abxc"),
        (["--remove", "log[0:2]"], "c"),
        (["--remove", "log[-2:]"], "a"),
        (["--remove", "log[1:40]", "--insert", "log[0]=x", "--set", "log[1]=y"], "xy"),
        (["--set", "log[:2]=x"], "xc"),
    ],
)
def test_inserts_and_ranges(app, edit, log):
    app.start(graphs.line).do("fork", *edit)
    assert app.values()["log"] == list(log)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (["--insert", "log[4]=x"], "only 3 items"),
        (["--insert", "log=x"], "the index to insert before"),
        (["--insert", "topic[0]=x"], "only a list"),
        (["--remove", "log[5:9]"], "range is empty"),
        (["--append", "log[0:1]=x"], "only be set or removed"),
    ],
)
def test_places_that_do_not_exist(local_app, edit, cause):
    assert cause in local_app.start(graphs.line).refused("fork", *edit)


@pytest.mark.parametrize("graph", [zoo.chat, zoo.delta_chat])
def test_messages(app, graph):
    app.start(graph, {"messages": [{"role": "user", "content": "Hello", "id": "first"}]})
    *_, last = app.values()["messages"]
    assert "that id" in app.refused("fork", "--insert", 'messages[1]={"role": "user", "content": "x", "id": "first"}')
    app.do("fork", "--remove", "messages[:-1]", "--insert", 'messages[0]={"role": "user", "content": "In short"}')
    assert [(m.type, m.content) for m in app.values()["messages"]] == [("human", "In short"), ("ai", last.content)]


@pytest.mark.parametrize(
    ("graph", "options", "log"),
    [
        (graphs.line, [], ["a"]),
        (graphs.planned, [], ["a.py", "b.py"]),
        (graphs.planned, ["--rerun"], []),
        (graphs.planned, ["--append", "log=stop"], ["stop", "a.py", "b.py"]),
        (zoo.nested, [], ["before"]),
    ],
)
def test_an_abandoned_turn_keeps_what_had_finished(app, graph, options, log):
    stuck = app.start(graph, fail=True).head
    due = app.state().next
    app.do("fork", "--as-node", "__end__", *options)
    assert (app.state().next, app.values()["log"], app.ran()) == ((), log, [])
    assert app.cli.json("threads", app.location)[0]["status"] == "done"
    app.do("restore", stuck)
    assert app.state().next == due


def test_an_abandoned_turn_leaves_no_join_half_full(app):
    app.start(zoo.barrier, fail=True).do("fork", "--as-node", "END")
    stored = app.saver.get_tuple({"configurable": {"thread_id": "t"}}).checkpoint["channel_values"]
    assert not [name for name in stored if ":" in name]


@pytest.mark.parametrize("graph", [zoo.approval, zoo.nested])
def test_a_question_still_waits_after_an_edit(app, graph):
    [asked] = app.start(graph).state().interrupts
    app.do("fork", "--set", "topic=y")
    [still] = app.state().interrupts
    assert still.value == asked.value
    app.invoke(Command(resume={still.id: "yes"}))
    assert app.state().next == ()
