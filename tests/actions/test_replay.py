import re

from langgraph.types import Command

from explorer.runner.actions import Replay
from tests.actions import graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


def test_a_replay_runs_again_on_a_new_branch(app):
    old = app.start(graphs.line).head
    app.do("replay", app.before("b")[:23])
    assert (app.ran(), app.values()["log"]) == (["b", "c"], ["a", "b", "c"])
    assert app.head != old
    assert "Nothing runs after" in app.refused("replay", old)


def test_it_offers_to_stop_before_what_already_ran(local_app):
    app = local_app.start(graphs.line)
    with app.session(Replay("t", app.before("a"))) as session:
        rehearsal = session.rehearse()
        assert (rehearsal.ran_elsewhere, rehearsal.stop_before) == (("a", "b", "c"), ("b", "c"))
        *_, outcome = session.run(rehearsal.stop_before)
    assert (app.ran(), outcome.reason, outcome.next) == (["a"], "until", ("b",))
    assert "b  already ran on another branch" in app.words("resume")


def test_until_holds_for_the_first_task_too(local_app):
    app = local_app.start(graphs.line)
    assert (app.do("replay", app.before("b"), "--until", "b")["next"], app.ran()) == (["b"], [])


def test_a_question_is_asked_again_or_gets_the_new_answer(app):
    app.start(zoo.approval).invoke(Command(resume="yes"))
    asked = app.before("approve")
    assert (app.do("replay", asked)["status"], app.ran()) == ("interrupted", ["approve"])
    app.do("replay", asked, "--answer", "null")
    assert (app.ran(), app.values()["log"]) == (["approve", "ship"], ["draft", "approve=None", "ship"])
    assert "No question was asked" in app.refused("replay", app.before("draft"), "--answer", "no")


def test_the_last_of_a_nodes_questions_gets_the_new_answer(app):
    app.start(graphs.interview).invoke(Command(resume="Ada"))
    app.invoke(Command(resume=1))
    app.do("replay", app.before("ask"), "--answer", "36")
    assert (app.ran(), app.values()["log"]) == (["ask"], ["Ada", 36])


def test_a_subgraphs_question_gets_the_new_answer_from_outside_and_inside(app):
    app.start(zoo.nested).invoke(Command(resume="old"))
    app.do("replay", app.before("middle"), "--answer", "new")
    assert app.ran() == ["check", "confirm", "confirm", "after"]
    assert "confirm='new'" in app.values()["log"]
    app.do("replay", *app.inside("branch:to:confirm"), "--answer", "newer")
    assert app.ran() == ["confirm", "after"]
    assert [line for line in app.values()["log"] if "=" in line] == ["confirm='newer'"]


def test_an_answer_that_an_earlier_question_would_keep_from_arriving_is_refused(app):
    app.start(graphs.two_gates_inside).invoke(Command(resume="a"))
    app.invoke(Command(resume="b"))
    refusal = app.refused("replay", app.before("gates"), "--answer", "new")
    checkpoint, ns = re.search(r"checkpoint (\S+)\. .* --ns '(.+)'", refusal).groups()
    app.do("replay", checkpoint, "--ns", ns, "--answer", "new")
    assert (app.ran(), app.values()["log"]) == (["second"], ["first='a'", "second='new'"])


def test_the_functional_api_can_be_replayed(local_app):
    app = local_app.start(zoo.functional, [1])
    app.invoke(Command(resume="old"))
    first = [*app.graph.get_state_history(config())][-1].config["configurable"]["checkpoint_id"]
    app.do("replay", first, "--answer", "new")
    assert (app.ran(), app.values()["answer"]) == (["double:1"], "new")


def test_a_subgraph_with_a_memory_gets_the_new_answer(local_app):
    app = local_app.start(graphs.asks_with_memory)
    app.do("resume", "--answer", "old")
    assert app.do("replay", app.before("inner"), "--answer", "new")["status"] == "done"
    assert app.values()["log"] == ["ask='new'"]
