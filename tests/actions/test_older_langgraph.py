"""The worker in a second environment, which has LangGraph 1.0 with its SQLite saver, and no explorer."""

import pytest
from langgraph.types import Command

from tests.actions import graphs
from tests.support import zoo_graphs as zoo
from tests.support.releases import python_of


@pytest.fixture
def old_app(local_app):
    local_app.options = ["--python", python_of("1.0.5")]
    return local_app


def test_a_stuck_fan_out_is_edited_stepped_and_resumed(old_app):
    app = old_app.start(graphs.planned, fail=True)
    assert "LangGraph 1.0." in app.words("resume")
    app.do("fork", "--set", 'log=["set"]', "--keep-schedule")
    app.do("fork", "--set", "files[2]=c.py", "--step")
    assert app.ran() == ["edit:c.py"]
    app.do("resume", "--result", 'merge={"log": ["by hand"]}')
    assert (app.ran(), app.values()["log"]) == ([], ["set", "a.py", "b.py", "c.py", "by hand"])


def test_questions_are_answered_and_answered_again(old_app):
    app = old_app.start(zoo.nested)
    app.do("resume", "--answer", "null")
    assert app.ran() == ["confirm", "after"]
    app.do("replay", *app.inside("branch:to:confirm"), "--answer", "new", "--new-thread", "copy")
    assert app.ran() == ["confirm", "after"]
    assert "confirm='new'" in app.values("copy")["log"]


def test_a_second_question_that_a_newer_release_asked_is_answered(old_app):
    old_app.start(graphs.interview).invoke(Command(resume="Ada"))
    old_app.do("resume", "--answer", "36")
    assert old_app.values()["log"] == ["Ada", 36]


def test_a_loop_in_a_subgraph_pauses(old_app):
    assert old_app.start(graphs.endless_inside, fail=True).do("resume", "--max-steps", 3)["reason"] == "max_steps"
    assert old_app.ran() == ["spin"] * 3


def test_an_async_failure_lets_its_sibling_finish(old_app):
    old_app.start(graphs.async_siblings).do("resume", status=1)
    assert sorted(old_app.ran()) == ["quick", "slow"]


def test_a_delta_channel_is_refused_by_name(old_app):
    old_app.start(zoo.delta_chat, {"messages": [("user", "Oslo")]}).use(zoo.chat)
    assert "DeltaChannel" in old_app.refused("fork", "--keep-schedule")


def test_a_result_inside_a_subgraph_is_refused_since_its_task_would_run_again(old_app):
    old_app.start(graphs.asks_beside_inside)
    assert "would run outer/paid again" in old_app.refused("resume", "--answer", "yes")


def test_a_missing_saver_is_refused_with_its_install_command(make_app, postgres_database):
    app = make_app(postgres_database).start(graphs.line, fail=True)
    assert "langgraph-checkpoint-postgres 'psycopg[binary]'" in app.refused("resume", "--python", python_of("1.0.0"))


@pytest.mark.parametrize("release", ["1.0.0", "1.0.5", "1.1", "1.2.5"])
@pytest.mark.parametrize("options", [[], ["--keep-schedule"], ["--as-node", "a"]], ids=str)
def test_a_fork_takes_in_nothing_that_came_after_its_checkpoint(local_app, release, options):
    app = local_app.start(graphs.line)
    app.do("fork", app.before("b"), "--set", "topic=new", *options, "--python", python_of(release))
    assert (app.values(), app.state().next) == ({"topic": "new", "log": ["a"]}, ("b",))
    app.do("resume", "--python", python_of(release))
    assert (app.ran(), app.values()["log"]) == (["b", "c"], ["a", "b", "c"])


def test_a_thread_is_started_and_talked_to(old_app):
    app = old_app.use(zoo.two_approvals)
    assert app.do("send", "--input", '{"topic": "x"}', "--create")["status"] == "interrupted"
    app.ran()
    assert "discards the question" in app.words("send", "--input", '{"topic": "y"}')
    app.do("send", "--input", '{"topic": "y"}')
    assert app.values()["topic"] == "y"
