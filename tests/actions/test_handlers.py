"""An error handler that had finished, such as a refund, does not run again."""

import pytest

from tests.actions.handled import (
    asks_to_refund,
    asks_twice_to_refund,
    cannot_refund,
    fails_on_its_answer,
    refunds,
    refunds_by_default,
    refunds_in_deltas,
    refunds_inside,
)
from tests.support.releases import python_of


@pytest.fixture(autouse=True)
def siblings_finish(monkeypatch):
    """Else it is chance whether the application stores the handler's result before `ship` fails."""
    monkeypatch.setattr("langgraph.pregel._runner._should_stop_others", lambda *_, **__: False)


@pytest.mark.parametrize("graph", [refunds, refunds_in_deltas, refunds_inside])
def test_a_finished_handler_is_reused(app, graph):
    words = app.start(graph, fail=True).words("resume")
    assert "charge had failed, so its error handler had finished, and its result is reused" in words
    app.do("resume")
    assert (app.ran(), sorted(app.values()["log"])) == (["ship", "apologize"], ["apologize", "refund", "ship"])


def test_the_handler_of_all_nodes_is_reused(local_app):
    local_app.start(refunds_by_default, fail=True).do("resume")
    assert sorted(local_app.ran()) == ["apologize", "refund"]  # the one refund is for `ship`
    assert local_app.values()["log"] == ["refund", "refund", "apologize"]


def test_a_fork_keeps_the_handlers_result_unless_told_to_rerun(local_app):
    app = local_app.start(refunds, fail=True)
    app.do("fork", "--set", "topic=y", "--run", "--new-thread", "kept")
    assert (app.ran(), app.values("kept")["log"]) == (["ship", "apologize"], ["refund", "ship", "apologize"])
    app.do("fork", "--rerun", "--run")
    assert sorted(app.ran()) == ["apologize", "charge", "refund", "ship"]


def test_a_handler_that_failed_runs_again_without_its_node_also_after_an_undo(local_app):
    app = local_app.start(cannot_refund, fail=True)
    head = app.head
    app.do("fork", "--set", "topic=y")
    app.do("restore", head)
    assert "its error handler runs in its place" in app.words("resume")
    app.do("resume")
    assert sorted(app.ran()) == ["apologize", "refund", "ship"]


def test_a_result_takes_the_place_of_a_handler_that_failed(local_app):
    app = local_app.start(cannot_refund, fail=True)
    app.do("resume", "--result", 'charge={"log": ["by hand"], "topic": "paid"}')
    assert (app.ran(), app.values()) == (["ship"], {"log": ["by hand", "ship"], "topic": "paid"})


def test_a_handlers_rows_are_not_taken_for_another_graphs(local_app):
    app = local_app.start(cannot_refund, fail=True)
    app.database.execute("DELETE FROM writes WHERE task_path LIKE '%ship'")  # as if killed while `ship` ran
    app.do("resume")
    assert sorted(app.ran()) == ["apologize", "refund", "ship"]


def test_release_1_2_reuses_a_finished_handler(local_app):
    local_app.start(refunds, fail=True).do("resume", "--python", python_of("1.2.5"))
    assert local_app.ran() == ["ship", "apologize"]


def test_a_handlers_question_is_answered(local_app):
    app = local_app.start(asks_to_refund)
    assert "Refund?" in app.words("resume", "--answer", "yes")
    app.do("resume", "--answer", "yes")
    assert (app.ran(), app.values()["log"]) == ([], ["yes", "ship"])


@pytest.mark.parametrize("release", [None, "1.2.5"])
def test_a_handlers_two_identical_questions_get_their_own_answers(local_app, release):
    app = local_app.start(asks_twice_to_refund)
    app.options += ["--python", python_of(release)] if release else []
    assert [question["value"] for question in app.do("resume", "--answer", "yes")["questions"]] == ["Refund?"]
    assert app.do("resume", "--answer", "no")["status"] == "done"
    assert (app.ran(), app.values()["log"]) == ([], ["yes", "no", "ship"])


def test_an_answer_on_which_a_handler_failed_is_replaced(local_app):
    app = local_app.start(fails_on_its_answer)
    assert "ValueError" in app.do("resume", "--answer", "all", status=1)["error"]
    app.do("resume", "--answer", "5")
    assert (app.ran(), app.values()["log"]) == ([], ["5", "ship"])
