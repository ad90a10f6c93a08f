import contextlib
import operator
import sqlite3
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.errors import GraphRecursionError
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import explorer
from explorer.analysis.folding import is_quiet
from tests.actions import deep_files
from tests.support.agent_threads import CONFIG, Scripted, deep_agent, lookup_order, say, support_chat, swarm

ZOO = Path(__file__).parents[1] / "data" / "zoo"


class Notes(TypedDict, total=False):
    topic: str
    log: Annotated[list, operator.add]


def story(cli, location, thread="t"):
    """Oldest first, without the middleware's steps."""
    found = [step["summary"] for step in reversed(cli.json("history", location, thread))]
    return [line for line in found if line != "changed nothing" and not line.startswith("thread_model_call_count")]


def subagents(location):
    with explorer.open(location) as database:
        history = database.history("t")
        found = [each for step in history for task in step.all_tasks for each in history.subagents(task)]
        assert found == [database.history("t", each.ns).subagent for each in found]
        return [(each.label, each.outcome) for each in found]


def one_node(node, saver=None, schema=Notes):
    return StateGraph(schema).add_node("work", node).add_edge(START, "work").compile(checkpointer=saver)


def test_each_step_of_a_chat_says_what_it_did(cli, database):
    graph = support_chat(database.saver)
    edited = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "A1", "amount": 7}}}
    graph.invoke(Command(resume={"decisions": [edited]}), CONFIG)
    *start, answered, result, reply = story(cli, database.location)
    assert start == [
        *["user: Where is ZZ?"] * 2,
        'calls lookup_order("ZZ")',
        'lookup_order("ZZ") → not found',
        "No such order.",
        *["user: Refund A1"] * 2,
        'calls refund("A1", amount=42)',
    ]
    assert answered.startswith("answered edit")
    assert result == 'refund("A1", amount=7) → sent $7'  # the call that ran, without LangChain's note to the model
    assert reply == "Done."


def test_forgetting_a_reviewers_edit_is_no_change(sqlite_database):
    graph = support_chat(sqlite_database.saver)
    edited = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "A1", "amount": 7}}}
    graph.invoke(Command(resume={"decisions": [edited]}), CONFIG)
    model = Scripted(script=[[("lookup_order", {"order": "A1"})], "Delivered."])
    middleware = [HumanInTheLoopMiddleware({"refund": True})]
    say(create_agent(model, [lookup_order], middleware=middleware, checkpointer=sqlite_database.saver), "And now?")
    with explorer.open(sqlite_database.location) as db:
        hooks = [step for step in db.history("t") if step.changed == ("hitl_edited_tool_calls",)]
        assert hooks
        assert all(map(is_quiet, hooks))


def test_an_edit_names_only_the_delta_channels_that_it_changed(sqlite_database):
    say(deep_files.reporter(sqlite_database.saver), "Report")
    with explorer.open(sqlite_database.location) as db:
        edits = {'files["/r.md"].content': "new"}
        db.thread("t").fork(set=edits, graph="tests.actions.deep_files:reporter").run()
        assert db.history("t").head.summary == "edited files"


def test_an_edited_user_message_is_an_edit_of_the_input(sqlite_database):
    say(deep_files.reporter(sqlite_database.saver), "Report")
    with explorer.open(sqlite_database.location) as db:
        first = db.history("t").load()[-1].checkpoint_id
        edits = {"__start__.messages[0].content": "Another"}
        db.thread("t").fork(first, set=edits, graph="tests.actions.deep_files:reporter").run()
        assert db.history("t").head.summary == "edited the input"


def test_the_table_and_show_have_the_summary(cli, sqlite_database):
    support_chat(sqlite_database.saver)
    location, line = sqlite_database.location, 'lookup_order("ZZ") → not found'
    [step] = (step for step in cli.json("history", location, "t") if step["ran"] == ["tools"])
    assert line in cli("history", location, "t").output
    assert line in cli("show", location, "t", step["checkpoint_id"]).output
    assert cli.json("show", location, "t", step["checkpoint_id"])["summary"] == line


def test_a_checkpoint_of_a_whole_run_tells_the_turn(cli, database):
    support_chat(database.saver, durability="exit")
    assert [line.removesuffix(" · thread_model_call_count") for line in story(cli, database.location)] == [
        "user: Where is ZZ? · lookup_order · No such order.",
        'user: Refund A1 · calls refund("A1", amount=42)',
    ]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_deep_agents_delta_channels(cli, database, durability):
    deep_agent(database.saver, orders=["A1"], durability=durability)
    wanted = {
        "sync": ['clerk-A1("Check A1") → A1 is checked.', "All checked."],
        "exit": ["holds the writes of the run that follows", "user: Check my orders · clerk-A1 · All checked."],
    }
    assert [line.removesuffix(" · files") for line in story(cli, database.location)[-2:]] == wanted[durability]


@pytest.mark.parametrize("path", sorted(ZOO.glob("*.db")), ids=lambda path: path.stem)
def test_every_release_tells_the_same_story(cli, path):
    assert story(cli, path, "chat")[1:5] == [
        "user: Lisbon",
        'calls weather("Lisbon")',
        'weather("Lisbon") → 18 °C',
        "It is 18 °C.",
    ]
    assert story(cli, path, "linear-done")[2:] == ['log: ["a"]', 'log: ["b"]', 'log: ["c"]']


def test_branches_that_share_their_writes_each_tell_their_own_reply(cli, sqlite_database):
    replies = iter(["first", "second"])
    graph = one_node(lambda _: {"messages": [AIMessage(next(replies))]}, sqlite_database.saver, MessagesState)
    say(graph, "hi")
    head, start, _ = graph.get_state_history(CONFIG)
    graph.invoke(None, start.config)
    with contextlib.closing(sqlite3.connect(sqlite_database.location)) as connection, connection:
        # Earlier releases replayed without a copy in between, and kept the first run's writes.
        copy = next(s for s in graph.get_state_history(CONFIG) if s.metadata["source"] == "fork").config["configurable"]
        connection.execute(
            "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE parent_checkpoint_id = ?",
            (head.parent_config["configurable"]["checkpoint_id"], copy["checkpoint_id"]),
        )
    assert story(cli, sqlite_database.location)[2:] == ["first", "a copy of step 0", "second"]


def test_edits_removals_and_an_entrypoint(cli, database):
    graph = one_node(
        lambda state: {"messages": [RemoveMessage(state["messages"][0].id)]}, database.saver, MessagesState
    )
    say(graph, "hi")
    graph.update_state(CONFIG, {"messages": [AIMessage("mine")]})
    assert story(cli, database.location)[2:] == ["removed 1 message", "edited messages"]
    entrypoint(database.saver)(story_of_a_number).invoke(2, {"configurable": {"thread_id": "f"}})
    assert story(cli, database.location, "f") == ["input: 2", "returned: 4"]


def story_of_a_number(number):
    return 2 * number


def test_what_cannot_be_read_is_said(cli, sqlite_database):
    one_node(lambda _: {"topic": "b"}, sqlite_database.saver).invoke({"topic": "a"}, CONFIG)
    _, middle, _ = (step["checkpoint_id"] for step in cli.json("history", sqlite_database.location, "t"))
    with contextlib.closing(sqlite3.connect(sqlite_database.location)) as connection, connection:
        connection.execute("UPDATE checkpoints SET checkpoint = x'c1' WHERE checkpoint_id = ?", [middle])
        connection.execute("UPDATE writes SET type = 'msgpack+aes' WHERE channel = 'topic'")
    first, second, third = story(cli, sqlite_database.location)
    assert (first, third) == ("topic ‹encrypted›", "its parent is unreadable; it holds · topic")
    assert second.startswith("‹damaged")


def test_a_large_result_is_one_short_line_without_its_secret(cli, database):
    key = "sk-live-0123456789abcdefghijklmnop"

    def fetch(url: str):
        """Fetches a page."""
        return f"denied\nfor {key} " + "x" * 200_000

    model = Scripted(script=[[("fetch", {"url": f"/{'a' * 30}/{key}"})], "ok"])
    config = {"configurable": {"thread_id": "t", "api_key": key}}
    say(create_agent(model, [fetch], checkpointer=database.saver), "go", config)
    lines = story(cli, database.location)
    assert ") → denied for ‹masked› xxx" in lines[3]
    assert len(lines[3]) < 200
    assert "sk-live" not in "".join(lines)


def test_subagents_are_named_by_their_arguments(database):
    with pytest.raises(TimeoutError):
        deep_agent(database.saver, orders=["FR"])
    assert subagents(database.location) == [("clerk-FR: Check FR", "failed")]


def test_several_calls_of_one_task_are_named_by_their_input(database):
    inner = one_node(lambda state: {"log": [state["topic"]]})
    topics = [f"topic {n}" for n in range(12)]
    one_node(lambda _: {"log": [inner.invoke({"topic": t}) for t in topics]}, database.saver).invoke(
        {"log": []}, CONFIG
    )
    assert subagents(database.location) == [(f"work: {topic}", "done") for topic in topics]


def test_a_hand_off_is_no_crash(cli, database):
    swarm(database.saver)
    assert subagents(database.location) == [("billing", "done"), ("triage", "handed off to billing")]
    assert story(cli, database.location)[2:] == ['handed off to billing · lookup_order("A1") → delivered', "Refunded."]


def test_a_subgraph_at_a_breakpoint_has_not_handed_off(database):
    inner = StateGraph(Notes).add_node("a", lambda _: {}).add_edge(START, "a").compile(interrupt_before=["a"])
    one_node(inner, database.saver).invoke({"topic": "x"}, CONFIG)
    assert subagents(database.location) == [("work", "pending")]


def test_a_recursion_limit_that_a_tool_caught_is_no_hand_off(database):
    inner = create_agent(Scripted(script=[[("lookup_order", {"order": "ZZ"})]] * 9), [lookup_order])

    def ask(question: str):
        """Asks another agent."""
        with contextlib.suppress(GraphRecursionError):
            inner.invoke({"messages": question}, {"recursion_limit": 3})
        return "gave up"

    model = Scripted(script=[[("ask", {"question": "Where?"})], "Sorry."])
    say(create_agent(model, [ask], checkpointer=database.saver), "go")
    assert subagents(database.location) == [('ask: "Where?"', "ended early")]
