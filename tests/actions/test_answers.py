"""An answer reaches the question that was shown, or none."""

import asyncio
import json
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from explorer.errors import Refusal
from explorer.runner.answer_shapes import check_answer
from tests.actions import agents, portable
from tests.support.databases import config
from tests.support.releases import python_of
from tests.support.zoo_graphs import _ran

ROOT = Path(__file__).parents[2]


def _one_node(node, checkpointer):
    return StateGraph(portable.Log).add_node("ask", node).add_edge(START, "ask").compile(checkpointer)


def priced(checkpointer=None):
    def ask(state):
        return {"log": [interrupt(f"Pay {Path(state['topic']).read_text()}?")]}

    return _one_node(ask, checkpointer)


def test_a_yes_does_not_reach_a_question_that_has_changed(app, tmp_path):
    (price := tmp_path / "price").write_text("$9")
    app.start(priced, {"topic": str(price)})
    price.write_text("$900")
    outcome = app.do("resume", "--answer", "yes", status=1)
    assert [q["value"] for q in outcome["undelivered"]] == ["Pay $9?"]
    assert ([q["value"] for q in outcome["questions"]], app.values()["log"]) == (["Pay $900?"], [])
    app.do("resume", "--answer", "no")
    assert app.values()["log"] == ["no"]


def never_the_same(checkpointer=None):
    return _one_node(lambda _: {"log": [interrupt({"ticket": uuid.uuid4().hex})]}, checkpointer)


def test_a_question_that_is_worded_anew_each_time_is_answered_by_position(local_app):
    app = local_app.start(never_the_same)
    result = app.cli(*app.arguments("resume", "--answer", "yes", "--yes"))
    assert (result.exit_code, "--by-position" in result.stderr) == (1, True)
    app.do("resume", "--answer", "yes", "--by-position")
    assert app.values()["log"] == ["yes"]


@pytest.mark.parametrize("replayer", ["same", "newest"])
@pytest.mark.parametrize(
    "questions", [["Delete?"], ["Delete?", "Mail?"], ["A?", "B?", "C?"], ["Ok?", "Ok?"], ["Ok?"] * 3]
)
@pytest.mark.parametrize("release", ["1.0.5", "1.1"])
def test_a_replayed_answer_reaches_the_last_question(local_app, release, questions, replayer):
    app = local_app.use(portable.asks)
    script = f"from tests.actions.portable import record; record({app.location!r}, {questions!r})"
    subprocess.run([python_of(release), "-c", script], cwd=ROOT, check=True)
    app.options = ["--python", python_of(release)] if replayer == "same" else []
    rehearsed = app.do("replay", app.before("ask"), "--answer", "yes")["rehearsal"]
    assert rehearsed["answers"][0]["question"] == questions[-1]
    assert app.values()["log"] == [*(f"old {number}" for number in range(len(questions) - 1)), "yes"]


@pytest.mark.parametrize("release", ["1.0.0", "1.1", None])
def test_a_node_that_asks_three_times_gets_each_answer_in_turn(local_app, release):
    app = local_app.use(portable.asks)
    app.graph.invoke({"questions": ["Ok?"] * 3}, config(), interrupt_before=["ask"])
    app.options = ["--python", python_of(release)] if release else []
    app.do("resume")
    assert [app.do("resume", "--answer", answer)["status"] for answer in "abc"] == [*["interrupted"] * 2, "done"]
    assert app.values()["log"] == ["a", "b", "c"]


def _delay(who, order):
    return 0.08 * Path(order).read_text().split().index(who)


@tool
def pay(who: str, order: str) -> str:
    """Pays someone after a look-up, whose latency varies."""
    time.sleep(_delay(who, order))
    return f"{who}: {interrupt(f'pay {who}?')}"


@tool("pay")
async def pay_async(who: str, order: str) -> str:
    """The same, for an event loop."""
    await asyncio.sleep(_delay(who, order))
    return f"{who}: {interrupt(f'pay {who}?')}"


def _payments(paying, checkpointer):
    return StateGraph(MessagesState).add_node(ToolNode([paying])).add_edge(START, "tools").compile(checkpointer)


def payments(checkpointer=None):
    return _payments(pay, checkpointer)


def async_payments(checkpointer=None):
    return _payments(pay_async, checkpointer)


@pytest.mark.parametrize("first_by_application", [False, True])
@pytest.mark.parametrize("factory", [payments, async_payments])
def test_parallel_tool_calls_get_their_own_answers_in_any_order(app, tmp_path, factory, first_by_application):
    order, people = tmp_path / "order", ["ann", "bob", "cy"]
    order.write_text("ann bob cy")
    calls = [{"name": "pay", "args": {"who": who, "order": str(order)}, "id": who} for who in people]
    app.start(payments, {"messages": [AIMessage("", tool_calls=calls)]})
    if first_by_application:
        app.invoke(Command(resume="for ann"))
    app.use(factory)
    for arrival in ["cy bob ann", "bob ann cy", "ann cy bob"] * 4:
        if not (waiting := app.state().interrupts):
            break
        order.write_text(arrival)
        app.cli(*app.arguments("resume", "--yes", "--answer", f"for {waiting[0].value[4:-1]}"))
    assert [message.content for message in app.values()["messages"][1:]] == [f"{who}: for {who}" for who in people]
    assert app.cli.json("threads", app.location)[0]["status"] == "done"


def test_an_agent_inside_a_tool_that_failed_on_its_answer_takes_a_new_one(local_app):
    app = local_app.start(agents.supervisor, {"messages": [("user", "ada")]})
    with pytest.raises(TypeError):
        app.invoke(Command(resume="plain text"))
    app.do("resume", "--answer", json.dumps({"decisions": [{"type": "approve"}]}))
    assert app.ran() == ["mail:ada", "model:mail", "model:delegate"]


class Verdict(BaseModel):
    ok: bool


def with_schema(checkpointer=None):
    def ask(_):
        _ran("ask")
        return {"log": [interrupt("ok?", response_schema=Verdict).ok]}

    return _one_node(ask, checkpointer)


def test_an_answer_that_the_schema_rejects_is_refused_before_anything_runs(app):
    assert "Its fields are ok" in app.start(with_schema).refused("resume", "--answer", "5")
    assert "ok: 'maybe' is not of type 'boolean'" in app.refused("resume", "--answer", '{"ok": "maybe"}')
    app.do("resume", "--answer", '{"ok": true}')
    app.ran()
    assert "cannot take this answer" in app.refused("replay", app.before("ask"), "--answer", "5")


@pytest.mark.parametrize(
    ("agent", "answer", "cause"),
    [
        (agents.assistant, "yes", '{"decisions": [{"type": "approve"}]}'),
        (agents.assistant, '{"decisions": []}', "one decision for each tool call"),
        (agents.assistant, '{"decisions": [{"type": "accept"}]}', "approve, edit, reject or respond"),
        (agents.assistant, '{"decisions": [{"type": "edit", "edited_action": {"args": {}}}]}', "name of the tool"),
        (agents.assistant, '{"decisions": [{"type": "respond"}]}', "needs message"),
        (agents.per_call, "yes", '{"type": "approve"}'),
        (agents.per_call, '{"type": "edit", "edited_action": {"name": "mail", "args": {}}}', "'to' is a required"),
    ],
)
def test_an_answer_that_would_strand_an_approval_is_refused(local_app, agent, answer, cause):
    assert cause in local_app.start(agent, {"messages": [("user", "ada")]}).refused("resume", "--answer", answer)


def test_a_per_call_approval_takes_a_decision(local_app):
    app = local_app.start(agents.per_call, {"messages": [("user", "ada")]})
    app.do("resume", "--answer", '{"type": "edit", "edited_action": {"name": "mail", "args": {"to": "bob"}}}')
    assert app.ran() == ["mail:bob", "model:mail"]


def test_agent_inbox_takes_only_the_replies_that_it_allows():
    request = {"action_request": {"action": "mail", "args": {}}, "config": {"allow_accept": True, "allow_edit": False}}
    check_answer("ask", [request], None, [{"type": "accept", "args": None}])
    for answer, cause in (("yes", "one reply for each request"), ([{"type": "edit"}], "must be accept")):
        with pytest.raises(Refusal, match=cause):
            check_answer("ask", [request], None, answer)


def test_a_schema_that_names_another_document_is_not_followed(tmp_path):
    (other := tmp_path / "schema.json").write_text('{"type": "integer"}')
    assert check_answer("ask", "?", {"$ref": other.as_uri()}, "text") is None
