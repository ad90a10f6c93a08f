"""An answer reaches the question that was shown, or none."""

import asyncio
import json
import subprocess
import uuid
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from explorer.errors import Refusal
from explorer.runner.answer_shapes import check_answer
from tests.actions import agents, portable
from tests.actions.paying import async_payments, payments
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


def _paying(app, tmp_path, people, arrival=None):
    (order := tmp_path / "order").write_text(arrival or " ".join(people))
    calls = [{"name": "pay", "args": {"who": who, "order": str(order)}, "id": str(n)} for n, who in enumerate(people)]
    app.start(payments, {"messages": [AIMessage("", tool_calls=calls)]})
    return order


def _paid(app):
    return [message.content for message in app.values()["messages"][1:]]


def _records(app):
    table = "checkpoint_writes" if "://" in app.location else "writes"
    return app.database.execute(f"SELECT task_id FROM {table} WHERE task_id = checkpoint_id")


@pytest.mark.parametrize("answerers", ["eee", "aee", "aea", "eae", "aae"])
def test_the_application_and_the_explorer_take_turns_at_parallel_tool_calls(app, tmp_path, answerers):
    people = ["ann", "bob", "cy"]
    order = _paying(app, tmp_path, people)
    app.spec = "tests.actions.paying:on_a_sync_saver"
    for who, answerer, arrival in zip(people, answerers, ["cy bob ann", "bob cy ann", "ann cy bob"], strict=True):
        assert [question.value for question in app.state().interrupts] == [f"pay {who}?"]
        order.write_text(arrival if answerer == "e" else "ann bob cy")
        app.do("resume", "--answer", f"for {who}") if answerer == "e" else app.invoke(Command(resume=f"for {who}"))
    assert (_paid(app), _records(app)) == ([f"{who}: for {who}" for who in people], [])


@pytest.mark.parametrize("options", [["--by-position"], ["--python", "1.0.0"], ["--python", "1.1"]], ids=str)
def test_the_applications_answer_stays_with_its_call(local_app, tmp_path, options):
    order = _paying(app := local_app, tmp_path, ["ann", "bob"])
    app.invoke(Command(resume="yes"))
    order.write_text("bob ann")
    app.do("resume", "--answer", "no", options[0], *map(python_of, options[1:]))
    assert _paid(app) == ["ann: yes", "bob: no"]


def test_calls_in_an_event_loop_get_their_own_answers_whichever_asked_first(app, tmp_path):
    order = _paying(app, tmp_path, people := ["ann", "bob", "cy"], "cy bob ann")
    app.use(async_payments).do("replay", app.before("tools"))
    for who, arrival in (("cy", "ann bob cy"), ("ann", "bob cy ann"), ("bob", "cy ann bob")):
        assert [question.value for question in app.state().interrupts] == [f"pay {who}?"]
        order.write_text(arrival)
        app.do("resume", "--answer", f"for {who}")
    assert _paid(app) == [f"{who}: for {who}" for who in people]


def test_in_an_event_loop_the_other_of_two_calls_has_the_applications_answer(app, tmp_path):
    order = _paying(app, tmp_path, ["ann", "bob"])
    app.invoke(Command(resume="yes"))
    order.write_text("bob ann")
    app.use(async_payments).do("resume", "--answer", "no")
    assert _paid(app) == ["ann: yes", "bob: no"]


def test_in_an_event_loop_an_answer_to_one_of_three_calls_is_refused(app, tmp_path):
    _paying(app, tmp_path, ["ann", "bob", "cy"])
    app.invoke(Command(resume="yes"))
    assert "does not say which of them" in app.use(async_payments).refused("resume", "--answer", "no")
    app.do("resume", "--answer", "no", "--by-position")
    app.do("resume", "--answer", "maybe")
    assert _paid(app) == ["ann: yes", "bob: no", "cy: maybe"]


def test_a_graph_that_runs_either_way_may_have_been_answered_in_an_event_loop(local_app, tmp_path):
    app = local_app.use(payments)
    (order := tmp_path / "order").write_text("bob x x cy x x ann")
    calls = [{"name": "pay", "args": {"who": who, "order": str(order)}, "id": who} for who in ("ann", "bob", "cy")]

    async def application():
        async with AsyncSqliteSaver.from_conn_string(app.location) as saver:
            for given in ({"messages": [AIMessage("", tool_calls=calls)]}, Command(resume="for bob")):
                await payments(saver).ainvoke(given, config())

    asyncio.run(application())
    assert "does not say which of them" in app.refused("resume", "--answer", "for cy")


def test_the_explorers_own_answers_are_never_in_doubt(local_app, tmp_path):
    _paying(local_app, tmp_path, people := ["ann", "bob", "cy", "di"])
    for who in people:
        local_app.do("resume", "--answer", f"for {who}")
    assert _paid(local_app) == [f"{who}: for {who}" for who in people]


def test_an_answer_that_the_application_gave_to_the_wrong_call_stops_the_run(app, tmp_path):
    _paying(app, tmp_path, ["ann", "bob"], "bob x x x ann")
    app.invoke(Command(resume="yes"))
    rows = app.rows()
    assert "unknown whose the stored answers are" in app.do("resume", "--answer", "no", status=1)["error"]
    assert app.rows() == rows
    app.do("replay", app.before("tools"))
    for answer in ("no", "yes"):
        app.do("resume", "--answer", answer)
    assert _paid(app) == ["ann: no", "bob: yes"]


def test_calls_that_ask_the_very_same_question_are_answered_in_their_order(local_app, tmp_path):
    _paying(local_app, tmp_path, ["ann"] * 3)
    for answer in "abc":
        local_app.do("resume", "--answer", answer)
    assert _paid(local_app) == ["ann: a", "ann: b", "ann: c"]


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
