"""A node whose function calls subgraphs, and asks questions of its own around them."""

import pytest
from langgraph.types import Command

from tests.actions import graphs
from tests.actions.support import marks
from tests.support.databases import config


@pytest.fixture
def signing(app):
    app.start(graphs.two_subgraphs).invoke(Command(resume="go"))
    return app


def asked(document):
    return [(question["name"], question["value"]) for question in document["questions"]]


def test_each_question_is_answered_in_turn(signing):
    document = signing.do("resume", "--answer", "ok")
    assert (marks(document), asked(document)) == ([("both/sign", "asked")], [("both", "Send?")])
    assert signing.do("resume", "--answer", "sent")["status"] == "done"
    assert (signing.ran(), signing.values()["log"]) == (["sign"], ["go", "look", "read", "sign='ok'", "sent"])


def test_a_fork_at_the_head_keeps_the_progress_of_every_call(signing):
    assert asked(signing.do("fork", "--set", "topic=y", "--run")) == [("both/sign", "Sign?")]
    assert signing.ran() == ["sign"]


def test_the_second_call_is_edited_without_repeating_the_first(signing):
    ns = max(saved.config["configurable"]["checkpoint_ns"] for saved in signing.saver.list(config()))
    signing.do("fork", "--ns", ns, "--set", 'log=["edited"]', "--run")
    signing.do("resume", "--answer", "ok")
    signing.do("resume", "--answer", "sent")
    assert (signing.ran(), signing.values()["log"]) == (["sign"] * 2, ["go", "look", "edited", "sign='ok'", "sent"])
