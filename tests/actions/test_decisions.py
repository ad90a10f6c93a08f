"""`approve` and `reject` as whole answers, and plain text as a tool's result."""

import pytest

from tests.actions import talkers
from tests.actions.test_send import says, texts


@pytest.mark.parametrize("agent", [talkers.batched, talkers.per_call])
def test_one_word_decides_every_call(app, agent):
    app.start(agent, says("mail ada bob")).do("resume", "--answer", "approve")
    assert sorted(app.ran()) == ["mail:ada:1", "mail:bob:1", "model"]
    app.invoke(says("mail eve joe"))
    app.ran()
    app.do("resume", "--answer", "reject")
    assert app.ran() == ["model"]


def test_an_answer_by_id_comes_before_the_word_for_the_rest(local_app):
    app = local_app.start(talkers.per_call, says("mail ada bob"))
    [bob] = [asked.id for asked in app.state().interrupts if asked.value["args"]["to"] == "bob"]
    done = app.do("resume", "--answer", "approve", "--answer", f"{bob[:8]}=reject")
    given = {each["question"]["args"]["to"]: each["answer"] for each in done["rehearsal"]["answers"]}
    assert given == {"ada": {"type": "approve"}, "bob": {"type": "reject"}}
    assert app.ran() == ["mail:ada:1", "model"]


@pytest.mark.parametrize(
    ("graph", "word", "answer"),
    [
        (talkers.inbox, "approve", [{"type": "accept", "args": {"action": "mail", "args": {"to": "ada"}}}]),
        (talkers.inbox, "reject", [{"type": "ignore", "args": None}]),
        (talkers.plain, "approve", "approve"),
    ],
)
def test_the_word_takes_the_shape_of_its_question(local_app, graph, word, answer):
    local_app.start(graph).do("resume", "--answer", word)
    assert local_app.values()["answer"] == answer


def test_a_decision_that_is_not_allowed_is_refused(local_app):
    app = local_app.start(talkers.approve_only, says("mail ada"))
    assert "allows only approve" in app.refused("resume", "--answer", "reject")


@pytest.mark.parametrize("agent", [talkers.chat, talkers.deep, talkers.tool_node])
def test_text_becomes_the_tools_message(app, agent):
    app.start(agent, says("mail nobody"), fail=True).ran()
    assert "sent by hand" in app.words("resume", "--result", "tools=sent by hand")
    app.do("resume", "--result", "tools=sent by hand")
    result = app.values()["messages"][2]
    assert (result.type, result.tool_call_id, result.name) == ("tool", "call-nobody", "mail")
    assert (app.ran(), texts(app.values())[-1]) == (["model"], "heard sent by hand")


def test_a_tool_node_needs_a_result_for_each_call(local_app):
    app = local_app.start(talkers.tool_node, says("mail ada nobody"), fail=True)
    app.ran()
    assert "call-ada (mail), call-nobody (mail)" in app.refused("resume", "--result", "tools=ok")
    assert "no result of call-ada" in app.refused("resume", "--result", "call-nobody=ok")
    app.do("resume", "--result", 'call-nobody={"sent": 1}', "--result", "call-ada=ok")
    assert texts(app.values())[2:4] == ["ok", '{"sent": 1}']
