import json
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command

from explorer.runner.actions import Resume
from explorer.runner.process import Workers
from tests.actions import graphs
from tests.actions.support import marks
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


def test_only_the_unfinished_task_of_a_fan_out_runs(app):
    done = app.start(graphs.planned, fail=True).do("resume")
    assert app.ran() == ["edit:bad.py", "merge"]
    assert app.values()["log"] == ["a.py", "b.py", "bad.py", "merge"]
    assert (done["status"], done["checkpoint_id"]) == ("done", app.head)
    assert marks(done) == [("edit", "failed")]
    assert [task["input"] for task in done["rehearsal"]["reused"]] == [{"file": "a.py"}, {"file": "b.py"}]


def test_a_finished_thread_is_refused(local_app):
    assert "is done" in local_app.start(graphs.line).refused("resume")


def test_a_failed_router_decides_again_without_its_node(app):
    app.start(graphs.fragile_router, fail=True).do("resume")
    assert app.ran() == ["after"]
    assert app.values()["log"] == ["pay", "after"]


@pytest.mark.parametrize("answer", [None, {}, False, "yes", [1, {"a": None}], {"0" * 32: "looks like an id"}])
def test_any_json_value_is_an_answer(local_app, answer):
    local_app.start(zoo.approval).do("resume", "--answer", json.dumps(answer))
    assert local_app.ran() == ["approve", "ship"]
    assert local_app.values()["log"][1] == f"approve={answer!r}"


def test_a_waiting_thread_needs_an_answer(local_app):
    app = local_app.start(zoo.approval)
    assert "waits for an answer" in app.refused("resume")
    assert "is not JSON" in app.refused("resume", "--answer", '{"ok": tru}')
    assert '"Ship it?"' in app.words("resume", "--answer", "yes")


def test_parallel_questions_are_answered_by_id_or_by_node(app):
    app.start(zoo.two_approvals)
    assert "Say which question" in app.refused("resume", "--answer", "true")
    first = app.do("resume", "--answer", "legal=true")
    assert (first["status"], marks(first)) == ("interrupted", [("legal", "asked"), ("finance", "asks")])
    app.ran()
    [question] = first["questions"]
    app.do("resume", "--answer", f"{question['id'][:8]}=null")
    assert app.ran() == ["finance"]
    assert sorted(app.values()["log"]) == ["finance=None", "legal=True"]


def test_a_stale_id_does_not_answer_the_next_question(app):
    stale = app.start(graphs.interview).state().interrupts[0].id
    assert app.do("resume", "--answer", f"{stale}=Ada")["questions"][0]["value"] == "Age?"
    assert app.ran() == ["ask"]
    assert "No question" in app.refused("resume", "--answer", f"{stale}=Bob")
    app.do("resume", "--answer", "36")
    assert app.values()["log"] == ["Ada", 36]


def test_an_answer_that_the_application_gave_without_an_id_is_not_used_twice(app):
    app.start(graphs.long_interview).invoke(Command(resume="first"))
    assert app.do("resume", "--answer", "second")["questions"][0]["value"] == 2


def test_a_new_answer_replaces_the_one_after_which_the_node_failed(app):
    app.start(graphs.interview).invoke(Command(resume="Ada"))
    app.invoke(Command(resume=-1), fail=True)
    assert "uses the answer that it was given before" in app.words("resume")
    app.do("resume", "--answer", "36")
    assert app.values()["log"] == ["Ada", 36]


def test_a_question_two_subgraphs_down_is_answered(app):
    done = app.start(zoo.nested).do("resume", "--answer", "ok")
    assert app.ran() == ["confirm", "after"]
    assert (marks(done), marks(done, "reused")) == ([("middle/inner/confirm", "asked")], [])
    assert "confirm='ok'" in app.values()["log"]


def test_a_finished_task_inside_a_subgraph_does_not_run_again(app):
    done = app.start(graphs.asks_beside_inside).do("resume", "--answer", "yes")
    assert (app.ran(), marks(done, "reused")) == (["ask"], [("outer/paid", None)])


def test_the_functional_api_keeps_its_finished_tasks(app):
    assert app.start(zoo.functional, [1, 2]).do("resume", "--answer", "true")["status"] == "done"
    assert app.ran() == []
    assert app.values() == {"doubled": [2, 4], "answer": True}


def test_a_supplied_result_stands_in_for_its_task_and_keeps_the_siblings(app):
    done = app.start(graphs.planned, fail=True).do("resume", "--result", 'edit={"log": ["by hand"]}')
    assert app.ran() == ["merge"]
    assert app.values()["log"] == ["a.py", "b.py", "by hand", "merge"]
    assert marks(done) == [("merge", None)]
    assert marks(done, "reused") == [("edit", None), ("edit", None), ("edit", "supplied")]


def test_a_result_can_be_supplied_inside_a_subgraph(app):
    app.start(graphs.with_subgraph).do("resume", "--result", 'publish={"topic": "sent"}')
    assert (app.ran(), app.values()["topic"]) == (["after"], "sent")


def test_the_result_of_a_node_that_routes_itself_says_where_to_go(local_app):
    app = local_app.start(graphs.self_routing, fail=True)
    assert "left or right" in app.refused("resume", "--result", "pick={}")
    assert "no node 'up'" in app.refused("resume", "--result", 'pick={"$goto": "up"}')
    app.do("resume", "--result", 'pick={"$goto": "right", "topic": "y"}')
    assert (app.ran(), app.values()["topic"]) == (["right"], "y")


def test_an_empty_result_only_moves_on(local_app):
    local_app.start(graphs.line, fail=True).do("resume", "--result", "b=null")
    assert (local_app.ran(), local_app.values()["log"]) == (["c"], ["a", "c"])


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ('b={"lgo": []}', "no key 'lgo'"),
        ("b=[1]", "must be an update"),
        ("a={}", "No unfinished task"),
        ("{}", "TASK="),
    ],
)
def test_a_bad_result_is_refused(local_app, result, cause):
    assert cause in local_app.start(graphs.line, fail=True).refused("resume", "--result", result)


def test_a_step_runs_one_superstep(app):
    done = app.start(graphs.planned, fail=True).do("resume", "--step")
    assert (app.ran(), done["reason"], done["next"]) == (["edit:bad.py"], "step", ["merge"])


def test_until_keeps_the_compiled_breakpoints(local_app):
    app = local_app.start(graphs.gated, fail=True)
    assert "no node 'nope'" in app.refused("resume", "--until", "nope")
    assert (app.do("resume", "--until", "b")["reason"], app.ran()) == ("until", ["first", "a"])
    assert (app.do("resume", "--until", "d")["reason"], app.ran()) == ("breakpoint", ["b"])
    assert "passes the breakpoint before gate" in app.words("resume")
    assert (app.do("resume")["status"], app.ran()) == ("done", ["gate", "d"])


def test_a_breakpoint_after_a_node_is_named(local_app):
    assert "passes the breakpoint after a" in local_app.start(graphs.gated_after).words("resume")


@pytest.mark.parametrize(
    ("graph", "options", "steps"), [(graphs.endless, [], 50), (graphs.endless_inside, ["--max-steps", 3], 3)]
)
def test_a_loop_pauses_without_an_error(local_app, graph, options, steps):
    app = local_app.start(graph, fail=True)
    done = app.do("resume", *options)
    assert (done["status"], done["reason"], app.ran()) == ("paused", "max_steps", ["spin"] * steps)
    app.do("resume", "--max-steps", 2)
    assert app.ran() == ["spin"] * 2


def test_the_run_gets_its_config_context_and_store_and_shows_no_key(app):
    app.start(graphs.configured, fail=True, user="ada", api_key="sk-123456", run_id="old")
    assert "to fill in: region: str" in app.words("resume")
    assert "rejects the context" in app.refused("resume", "--context", "regoin=eu")
    done = app.do("resume", "--context", '{"region": "eu"}', "--config", "user=bob")
    assert app.ran() == ["use"]
    assert app.values()["log"] == ["first", "bob", "654321-ks", None, "eu", "kept", False]
    assert "calling with ‹masked›" in app.stderr
    assert "sk-123456" not in app.stderr + json.dumps(done)


def test_the_config_survives_an_edit_that_was_made_with_a_bare_one(local_app):
    app = local_app.start(graphs.configured, fail=True, user="ada", api_key="sk-123456")
    app.graph.update_state(config(), None, "__copy__")
    app.do("resume", "--context", "region=eu")
    assert app.values()["log"][1] == "ada"


@pytest.mark.parametrize("graph", [graphs.sync_siblings, graphs.async_siblings])
def test_a_failure_lets_its_running_sibling_finish(app, graph):
    failed = app.start(graph).do("resume", status=1)
    assert (failed["error"], sorted(app.ran())) == ("ValueError: quick is broken", ["quick", "slow"])
    app.do("resume", status=1)
    assert app.ran() == ["quick"]


@pytest.mark.parametrize(
    ("option", "text", "log"),
    [
        ("--answer", "human review=true", "ask=True"),
        ("--answer", "https://example.com/?page=2", "ask='https://example.com/?page=2'"),
        ("--answer", '"a=b"', "ask='a=b'"),
        ("--result", 'human review={"log": ["given"]}', "given"),
    ],
)
def test_a_name_with_a_space_is_told_from_text(local_app, option, text, log):
    local_app.start(graphs.spaced).do("resume", option, text)
    assert local_app.values()["log"] == [log]


def test_a_result_that_its_router_cannot_take_is_replaced(app):
    with pytest.raises(KeyError):
        app.start(graphs.misrouted)
    assert "--result classify=JSON" in app.refused("resume")
    app.do("resume", "--result", 'classify={"route": "billing"}')
    assert (app.ran(), app.values()["route"]) == (["billing"], "billing")


def test_a_goto_does_not_hide_that_the_router_failed(local_app):
    local_app.start(graphs.goto_beside_a_router, fail=True).do("resume")
    assert sorted(local_app.ran()) == ["after", "audit"]


def test_secrets_of_the_context_a_nested_config_and_the_shell_are_masked(local_app, monkeypatch):
    app = local_app.start(graphs.leaky, fail=True)
    monkeypatch.setenv("SHOP_TOKEN", "sk-shell")
    monkeypatch.setenv("PWD", str(Path.cwd()))
    settings = {"context": {"api_key": "sk-context"}, "config": {"model": {"api_key": "sk-nested"}}}
    with closing(Workers()) as workers, app.session(Resume("t"), workers, **settings) as session:
        session.rehearse()
        *events, outcome = session.run()
    assert outcome.error.count("‹masked›") == 3
    assert str(Path.cwd()) in outcome.error
    assert "sk-" not in repr(events)
