"""Tokens and tool calls, against what the scripted models billed."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import explorer
from explorer.analysis.no_result import NO_RESULT
from tests.stats.graphs import BILL, Billed, billed, billed_reply, deep_agent, lookup
from tests.support.databases import config

HELLO = {"messages": [{"role": "user", "content": "hi"}]}


def models(cli, database, *arguments):
    found = cli.json("stats", database.location, *arguments)["models"]
    return {model["name"]: (model["calls"], model["input_tokens"], model["output_tokens"]) for model in found}


def tools(cli, database):
    return {tool["name"]: (tool["calls"], tool["errors"]) for tool in cli.json("stats", database.location)["tools"]}


def agent(saver, *orders, **options):
    model = Billed(model="big", turns=[[("lookup", {"order": order}) for order in orders]])
    return create_agent(model, [lookup], checkpointer=saver, **options)


def talker(state=MessagesState):
    return StateGraph(state).add_node("talk", lambda _: {"messages": [billed_reply()]}).add_edge(START, "talk")


def before(graph, node):
    return next(state for state in graph.get_state_history(config()) if node in state.next).config


def test_durability_exit_stores_no_finished_subagent(cli, database):
    deep_agent(database.saver).invoke(HELLO, config(), durability="exit")
    assert models(cli, database) == {"big": billed()["big"]}
    assert "subagents may be missing" in cli("stats", database.location).stdout


def test_deep_agents_and_their_subagents(cli, database):
    graph = deep_agent(database.saver)
    for _ in range(2):
        graph.invoke(HELLO, config())
    assert models(cli, database) == billed()
    assert tools(cli, database) == {"task": (2, 0), "lookup": (4, 2)}
    agents = {agent["name"]: agent["calls"] for agent in cli.json("stats", database.location)["agents"]}
    assert agents == {"": 3, "researcher": 6}


def test_branches_edits_and_copies(cli, database):
    graph = agent(database.saver, "a")
    reply = graph.invoke(HELLO, config())["messages"][-1]
    graph.update_state(config(), {"messages": [reply.model_copy(update={"content": "edited"})]})
    graph.update_state(config(), {"messages": [AIMessage("again", id=reply.id), AIMessage("by hand")]})
    graph.update_state(config(), None, "__copy__")
    graph.invoke(None, before(graph, "tools"))
    graph.update_state(config(), {"messages": [RemoveMessage("__remove_all__")]}, as_node="tools")
    assert len(BILL) == 3
    assert (models(cli, database), tools(cli, database)) == (billed(), {"lookup": (2, 0)})


def test_a_thread_copied_or_carried_into_another(cli, database):
    graph = deep_agent(database.saver)
    graph.invoke(HELLO, config())
    with explorer.open(database.location) as db:
        assert (
            db.thread("t")
            .fork(append={"messages": "more"}, new_thread="copy", graph="tests.stats.graphs:deep_agent")
            .run()
            .ok
        )
    graph.invoke(HELLO, config("copy"))
    agent(database.saver).invoke({"messages": graph.get_state(config()).values["messages"]}, config("carried"))
    assert models(cli, database) == billed()
    assert tools(cli, database) == {"task": (2, 0), "lookup": (4, 2)}


def test_threads_that_only_share_their_ids_are_both_counted(cli, sqlite_database):
    reply = billed_reply().model_copy(update={"id": "m1"})
    builder = StateGraph(MessagesState).add_node("talk", lambda _: {"messages": [reply]}).add_edge(START, "talk")
    for thread in "ab":
        builder.compile(sqlite_database.saver).invoke(HELLO, config(thread))
    assert models(cli, sqlite_database) == {"big": (2, 200, 20)}


def test_a_subgraph_that_shares_its_messages(cli, database):
    builder = talker().add_node("inner", talker().compile()).add_edge("talk", "inner")
    for _ in range(2):
        builder.compile(database.saver).invoke(HELLO, config())
    assert models(cli, database) == billed()
    assert {a["name"]: a["calls"] for a in cli.json("stats", database.location)["agents"]} == {"": 2, "inner": 2}


class Appended(TypedDict):
    log: Annotated[list, operator.add]


def test_equal_messages_without_ids(cli, database):
    reply = billed_reply()
    builder = (
        StateGraph(Appended)
        .add_node("talk", lambda _: {"log": [reply.model_copy(update={"id": None})]})
        .add_edge(START, "talk")
    )
    for _ in range(3):
        log = builder.compile(database.saver).invoke({"log": []}, config())["log"]
    assert [message.id for message in log] == [None] * 3
    assert models(cli, database) == {"big": (3, 300, 30)}


def test_the_functional_api(cli, database):
    @task
    def ask():
        return billed_reply()

    @entrypoint(checkpointer=database.saver)
    def flow(_):
        return [ask().result().content, ask().result()]

    flow.invoke("x", config())
    assert models(cli, database) == billed()


def test_output_that_no_checkpoint_took_up(cli, database):
    def broken(_):
        while not BILL:
            pass
        raise RuntimeError

    with pytest.raises(RuntimeError):
        talker().add_node(broken).add_edge(START, "broken").compile(database.saver).invoke(HELLO, config())
    assert models(cli, database) == billed() != {}


def test_a_tool_that_raises(cli, database):
    with pytest.raises(TimeoutError):
        agent(database.saver, "a", "boom").invoke(HELLO, config())
    assert tools(cli, database) == {"lookup": (2, 1)}


def test_a_rejection_is_not_the_tools_error(cli, database):
    graph = agent(database.saver, "a", middleware=[HumanInTheLoopMiddleware({"lookup": True})])
    graph.invoke(HELLO, config())
    graph.invoke(Command(resume={"decisions": [{"type": "reject", "message": "no"}]}), config())
    assert (tools(cli, database), models(cli, database)) == ({"lookup": (1, 0)}, billed())


def test_a_repair_is_not_the_tools_error(cli, sqlite_database):
    graph = agent(sqlite_database.saver, "a")
    graph.invoke(HELLO, config(), interrupt_before=["tools"])
    [call] = graph.get_state(config()).values["messages"][-1].tool_calls
    result = ToolMessage(NO_RESULT, tool_call_id=call["id"], status="error")
    graph.update_state(config(), {"messages": [result]}, as_node="tools")
    assert tools(cli, sqlite_database) == {"lookup": (1, 0)}


def test_what_cannot_be_read_is_named(cli, sqlite_database):
    agent(sqlite_database.saver, "a").invoke(HELLO, config())
    sqlite_database.execute("UPDATE checkpoints SET type = 'msgpack+aes'")
    assert "encrypted, pickled or damaged in 1 thread" in cli("stats", sqlite_database.location).stdout


def test_subagents_count_from_their_step_on_and_only_on_their_branch(sqlite_database):
    graph = deep_agent(sqlite_database.saver)
    graph.invoke(HELLO, config())
    first, start = billed()["small"][1:], before(graph, "tools")
    old_head = graph.get_state(config()).config
    BILL[:] = [("earlier", 0, 0)] * len(BILL)
    graph.invoke(None, start)
    history = explorer.open(sqlite_database.location).thread("t").history()
    tokens = history.subagent_tokens

    def pause():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        tokens.count(pause)
    assert tokens.at(history.head) is None
    tokens.count()
    steps = (history.find(at["configurable"]["checkpoint_id"]) for at in (start, old_head))
    assert [tokens.at(step) for step in (*steps, history.head)] == [(0, 0), first, billed()["small"][1:]]


def test_replies_that_a_subgraph_hands_back_are_not_added_again(sqlite_database):
    talker().add_node("inner", talker().compile()).add_edge("talk", "inner").compile(sqlite_database.saver).invoke(
        HELLO, config()
    )
    history = explorer.open(sqlite_database.location).thread("t").history()
    history.subagent_tokens.count()
    assert history.subagent_tokens.at(history.head) == (0, 0)


def test_usage_where_older_releases_kept_it(cli, sqlite_database):
    about = {"model_name": "old", "token_usage": {"prompt_tokens": 541, "completion_tokens": 24}}
    builder = StateGraph(MessagesState).add_node(
        "talk", lambda _: {"messages": [AIMessage("", response_metadata=about)]}
    )
    builder.add_edge(START, "talk").compile(sqlite_database.saver).invoke(HELLO, config())
    assert models(cli, sqlite_database) == {"old": (1, 541, 24)}
