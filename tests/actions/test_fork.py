import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from explorer.worker.saving.copying import copy_thread
from tests.actions import graphs
from tests.actions.support import marks
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


def test_a_corrected_route_changes_what_runs(app):
    old = app.start(zoo.router).head
    done = app.do("fork", app.before("billing"), "--set", "route=outage", "--run")
    assert app.ran() == ["outage"]
    assert done["rehearsal"]["changes"] == [
        {"path": "route", "kind": "changed", "before": "billing", "after": "outage"}
    ]
    assert [done["rehearsal"][key] for key in ("next_before", "next_after")] == [["billing"], ["outage"]]
    assert app.graph.get_state(config(checkpoint_id=old)).values["log"] == ["billing"]


def test_the_default_node_can_be_overridden(local_app):
    app = local_app.start(zoo.router)
    start = app.before("billing")
    assert app.do("fork", start, "--set", "route=outage", "--keep-schedule")["next"] == ["billing"]
    assert app.do("fork", start, "--as-node", "__start__")["next"] == ["classify"]
    assert "no node 'nope'" in app.refused("fork", start, "--as-node", "nope")
    assert "cannot go with" in app.refused("fork", start, "--as-node", "classify", "--keep-schedule")
    assert app.ran() == []


def test_a_fork_of_a_fork_asks_the_same_router(local_app):
    app = local_app.start(zoo.router)
    app.do("fork", app.before("billing"), "--set", "route=outage")
    app.do("fork", "--set", "topic=y", "--keep-schedule")
    assert app.do("fork", "--set", "route=billing")["next"] == ["billing"]


def test_what_was_rehearsed_is_what_runs_though_the_router_is_fickle(local_app):
    app = local_app.start(graphs.coin_router)
    done = app.do("fork", app.before("old"), "--set", "topic=y", "--run")
    assert (done["rehearsal"]["next_after"], app.ran()) == (["heads"], ["router", "heads"])


def test_an_async_router_decides(local_app):
    app, memory = local_app.use(graphs.async_router), InMemorySaver()
    asyncio.run(graphs.async_router(memory).ainvoke({"topic": "x"}, config()))
    list(copy_thread(memory, app.saver, "t"))
    app.do("fork", app.before("billing"), "--set", "route=outage", "--run")
    assert app.ran() == ["outage"]


def test_a_router_gets_the_context(local_app):
    app = local_app.start(graphs.configured, fail=True)
    assert app.do("fork", "--as-node", "first", "--context", "region=nowhere")["next"] == []


def test_a_goto_survives_repeated_edits(app):
    app.start(zoo.goto_loop)
    assert app.do("fork", app.before("spin"), "--set", "topic=a")["next"] == ["spin"]
    app.do("resume", "--step")
    for length in (5, 6, 7):
        done = app.do("fork", "--set", f"log={list(range(length))}")
        assert (done["next"], done["rehearsal"]["as_node"]) == (["spin"], None)
    app.ran()
    app.do("resume")
    assert app.ran() == ["spin", "spin"]


@pytest.mark.parametrize("graph", [zoo.barrier, zoo.deferred])
def test_a_waiting_join_survives_an_edit(app, graph):
    app.start(graph).do("fork", app.before("long2"), "--set", "topic=y", "--run")
    assert app.ran() == ["long2", "meet"]


def test_an_edit_at_a_stuck_head_keeps_the_finished_results(app):
    app.start(graphs.planned, fail=True)
    assert "edit does not see the edit: its Send" in app.words("fork", "--set", "topic=y")
    app.do("fork", "--set", "topic=y")
    app.do("fork", "--set", 'files=["b.py", "c.py", "a.py"]')
    assert app.ran() == []
    app.invoke(None)  # the application itself goes on from the fork
    assert app.values()["log"] == ["b.py", "c.py", "a.py", "merge"]


def test_only_the_send_that_changed_runs(app):
    app.start(graphs.planned, fail=True).do("fork", "--set", "files[0]=z.py", "--run")
    assert sorted(app.ran()) == ["edit:bad.py", "edit:z.py", "merge"]


def test_finished_tasks_run_again_on_request_and_from_the_past(local_app):
    app, everything = local_app.start(graphs.planned, fail=True), ["edit:a.py", "edit:b.py", "edit:bad.py", "merge"]
    stuck = app.head
    done = app.do("fork", "--set", "topic=y", "--rerun", "--run")
    assert (sorted(app.ran()), [mark for _, mark in marks(done)]) == (everything, ["finished", "finished", "failed"])
    app.do("fork", stuck, "--set", "topic=z", "--run")
    assert sorted(app.ran()) == everything


def test_an_edit_beside_a_question_keeps_the_sibling_and_asks_again(local_app):
    done = local_app.start(graphs.asks_beside).do("fork", "--set", "topic=y", "--run")
    assert (done["status"], local_app.ran()) == ("interrupted", ["ask"])


@pytest.mark.parametrize("path", ["topic", "__start__.topic"])
def test_the_input_can_be_edited(app, path):
    done = app.start(graphs.line).do("fork", app.before("__start__"), "--set", f"{path}=y", "--run")
    assert (app.ran(), app.values()["topic"]) == (["a", "b", "c"], "y")
    assert done["rehearsal"]["changes"][0]["path"] == "__start__.topic"


def test_an_update_given_with_a_command_is_part_of_the_fork(local_app):
    app = local_app.start(graphs.line, fail=True)
    app.invoke(Command(update={"log": ["by command"]}), fail=True)
    app.do("fork", "--set", "topic=y", "--run")
    assert app.values()["log"] == ["a", "by command", "b", "c"]


def test_the_rehearsal_says_what_becomes_of_the_head_and_what_ran_before(local_app):
    app = local_app.start(graphs.line)
    words = app.words("fork", app.before("b"), "--set", "topic=y", "--run")
    for expected in ("becomes the head", "b  had finished, and runs again", "on another branch: b, c", '"x" → "y"'):
        assert expected in words


def test_a_new_thread_leaves_the_original_untouched(app):
    rows = app.start(graphs.planned, fail=True).rows()
    done = app.do("fork", "--set", "files[2]=c.py", "--new-thread", "copy", "--run")
    assert (done["thread_id"], app.ran(), app.rows()) == ("copy", ["edit:c.py", "merge"], rows)
    assert app.values("copy")["log"] == ["a.py", "b.py", "c.py", "merge"]
    assert app.before("plan", thread="copy") == app.before("plan")
    assert "already" in app.refused("fork", "--new-thread", "copy")


def test_a_new_thread_holds_none_of_the_future(app):
    future = app.start(graphs.line).head
    app.do("fork", app.before("b"), "--new-thread", "copy")
    assert app.saver.get_tuple(config("copy", checkpoint_id=future)) is None
    assert app.state("copy").next == ("b",)


def test_an_old_head_comes_back_with_its_results_and_its_error(app):
    old = app.start(graphs.planned, fail=True).head
    assert "head already" in app.refused("restore", old)
    app.do("fork", app.before("plan"), "--set", "topic=mistake")
    app.do("restore", old)
    assert (app.values()["topic"], app.ran()) == ("x", [])
    assert app.cli.json("threads", app.location)[0]["status"] == "failed"
    app.do("resume")
    assert app.ran() == ["edit:bad.py", "merge"]


def test_an_old_head_comes_back_with_its_question_in_a_subgraph(app):
    old = app.start(zoo.nested).head
    app.do("fork", app.before("before"), "--set", "topic=mistake")
    app.do("restore", old)
    [question] = app.state().interrupts
    assert app.invoke(Command(resume={question.id: "ok"}))["log"].count("check") == 1
    assert "confirm='ok'" in app.values()["log"]


def test_a_paused_subgraph_goes_on_from_its_edit(app):
    app.start(graphs.with_subgraph).do("fork", *app.inside("branch:to:publish"), "--set", "draft=second", "--run")
    app.do("resume", "--answer", "yes")
    assert (app.ran(), app.values()["topic"]) == (["publish", "publish", "after"], "second:yes")


@pytest.mark.parametrize(("options", "thread"), [([], "t"), (["--new-thread", "copy"], "copy")])
def test_a_finished_subgraph_can_be_forked(app, options, thread):
    app.start(graphs.with_subgraph).invoke(Command(resume="old"))
    done = app.do("fork", *app.inside("branch:to:publish"), "--set", "draft=second", "--run", *options)
    assert done["status"] == "interrupted"
    app.do("resume", "--answer", "new", thread=thread)
    assert (app.ran(), app.values(thread)["topic"]) == (["publish", "publish", "after"], "second:new")


def test_an_edit_above_a_paused_subgraph_keeps_its_progress(local_app):
    app = local_app.start(graphs.with_subgraph)
    assert "editor goes on with its own state" in app.words("fork", "--set", "topic=y")
    app.do("fork", "--set", "route=y", "--run")
    assert app.ran() == ["publish"]
    app.do("fork", "--set", "route=z", "--rerun", "--run")
    assert app.ran() == ["write", "publish"]


@pytest.mark.parametrize(("options", "thread"), [([], "t"), (["--new-thread", "copy"], "copy")])
def test_a_subgraph_with_a_memory_forgets_the_abandoned_future(app, options, thread):
    app.use(graphs.with_memory)
    starts = []
    for topic in ("one", "two", "three"):
        app.graph.invoke({"topic": topic}, config(), interrupt_before=["nothing"])
        starts.append([*app.graph.get_state_history(config(), limit=2)][1].config["configurable"]["checkpoint_id"])
    assert app.values()["topic"] == "one+two+three"
    app.do("fork", starts[1], "--set", "topic=deux", "--run", *options)
    assert (app.ran(), app.values(thread)["topic"]) == (["note"], "one+deux")
    app.do("fork", starts[0], "--set", "topic=un", "--run")
    assert app.values()["topic"] == "un"


def test_a_delta_channel_is_forked_without_touching_the_old_branch(app):
    app.start(zoo.delta_chat, {"messages": [("user", "Oslo")]}).invoke({"messages": [("user", "Rome")]})
    old, messages = app.head, app.values()["messages"]
    app.do("fork", app.before("tools"), "--set", "messages[-1].tool_calls[0].id=mine", "--run")
    assert app.ran() == ["tools", "model"]
    assert [message.type for message in app.values()["messages"]] == ["human", "ai", "tool", "ai"]
    assert app.values()["messages"][2].tool_call_id == "mine"
    assert app.graph.get_state(config(checkpoint_id=old)).values["messages"] == messages
    app.do("restore", old)
    assert app.values()["messages"] == messages
    app.do("fork", "--new-thread", "copy")
    assert app.values("copy")["messages"] == app.graph.get_state(config("copy", checkpoint_id=old)).values["messages"]


def test_an_unknown_checkpoint_and_the_functional_api_are_refused(local_app):
    assert "no checkpoint 'ffff'" in local_app.start(zoo.functional, [1]).refused("fork", "ffff", "--set", "a=1")
    assert "functional API" in local_app.refused("fork", "--set", "a=1")
    assert "functional API" in local_app.refused("resume", "--result", "workflow={}")


def test_a_key_outside_the_input_schema_is_edited_at_the_first_step(local_app):
    app = local_app.start(graphs.narrow_input)
    app.do("fork", app.before("a"), "--set", "route=y", "--run")
    assert (app.ran(), app.values()["route"]) == (["a"], "y")


def test_an_edit_of_the_input_replaces_what_the_start_had_stored(app):
    app.start(graphs.routed_at_the_start, {"topic": "billing"}, fail=True).do("fork", "--set", "topic=outage", "--run")
    assert (app.ran(), app.values()["topic"]) == (["outage"], "outage")


def test_a_state_that_its_schema_rejects_is_mended(app):
    with pytest.raises(ValueError, match="quantity"):
        app.start(graphs.spoiled)
    assert "rejects the stored state: quantity" in app.refused("resume")
    assert "rejects the edit: quantity" in app.refused("fork", "--set", "topic=y")
    app.do("fork", "--set", "quantity=3", "--run")
    assert (app.ran(), app.values()["quantity"]) == (["b"], 3)


@pytest.mark.parametrize(
    ("edit", "seen"),
    [
        (("--set", "topic=y"), ["h", ["n"], ["a"]]),
        (("--set", "topic=y", "--keep-schedule"), ["h", ["n"], ["a"]]),
        (("--append", "archive=b", "--set", 'news=["m"]'), ["h", ["m"], ["a", "b"]]),
        (("--set", "archive=[]"), ["h", ["n"], None]),
        (("--set", "due=2026-05-12"), ["h", ["n"], ["a"]]),
    ],
)
def test_values_that_last_one_step_survive_an_edit_and_take_one(app, edit, seen):
    app.start(graphs.fleeting, fail=True).do("fork", *edit, "--run")
    assert app.values()["log"] == seen


def test_an_edit_as_the_stuck_node_keeps_its_siblings_results(app):
    app.start(graphs.planned, fail=True).do("fork", "--append", "log=by hand", "--as-node", "edit", "--run")
    assert (app.ran(), app.values()["log"]) == (["merge"], ["by hand", "a.py", "b.py", "merge"])


def test_results_that_an_edit_drops_are_named(local_app):
    assert "A result of edit is dropped" in local_app.start(graphs.planned, fail=True).words(
        "fork", "--set", "files=[]"
    )
