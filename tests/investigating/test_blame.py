import contextlib
import json
import operator
import sqlite3
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.cache.memory import InMemoryCache
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy, Command, interrupt

from tests.support import zoo_graphs as zoo
from tests.support.databases import config

LEAKS = Path(__file__).parent / "recorded" / "delta_leaks.db"


def blamed(cli, database, path, *options):
    return [(c["step"], c["nodes"], c["value"]) for c in cli.json("blame", database.location, "t", path, *options)]


def test_nodes_edits_and_input_are_named_on_one_branch_only(database, cli):
    graph = zoo.router(database.saver)
    graph.invoke({"route": "none", "log": []}, config())
    old_head, routed = list(graph.get_state_history(config()))[:2]
    graph.invoke(None, graph.update_state(routed.config, {"route": "outage"}))
    earlier = [(1, ["classify"], "billing"), (0, ["input"], "none")]
    assert blamed(cli, database, "route") == [(2, ["edit"], "outage"), *earlier]
    assert blamed(cli, database, "route", "--at", old_head.config["configurable"]["checkpoint_id"]) == earlier


def test_among_parallel_tasks_only_the_writer_is_named(database, cli):
    class Shared(TypedDict):
        log: Annotated[list, operator.add]
        found: Annotated[dict, operator.or_]

    builder = StateGraph(Shared)
    for name in ("a", "b"):
        builder.add_node(name, lambda _, name=name: {"log": [name], "found": {name: 1, "last": name}})
        builder.add_edge(START, name)
    builder.add_node("idle", lambda _: None).add_edge(START, "idle").compile(database.saver).invoke(
        {"log": []}, config()
    )
    writers = {path: sorted(blamed(cli, database, path)[0][1]) for path in ("log", "log[1]", "found.a", "found.last")}
    assert writers == {"log": ["a", "b"], "log[1]": ["b"], "found.a": ["a"], "found.last": ["b"]}


def test_a_message_is_followed_by_its_id(database, cli):
    steps = [
        ("reply", lambda _: {"messages": [AIMessage("draft", id="r")]}),
        ("trim", lambda _: {"messages": [RemoveMessage("h")]}),
        ("polish", lambda _: {"messages": [AIMessage("final", id="r")]}),
    ]
    graph = StateGraph(zoo.Chat).add_sequence(steps).add_edge(START, "reply").compile(database.saver)
    graph.invoke({"messages": [HumanMessage("hi", id="h")]}, config())
    assert blamed(cli, database, "messages[0].content") == [(3, ["polish"], "final"), (1, ["reply"], "draft")]


@pytest.mark.parametrize("graph", [zoo.chat, zoo.delta_chat])
def test_messages_across_turns(database, cli, graph):
    for city in ("Oslo", "Lima"):
        graph(database.saver).invoke({"messages": [HumanMessage(city)]}, config())
    assert blamed(cli, database, "messages[4].content") == [(5, ["input"], "Lima")]
    assert blamed(cli, database, "messages[6].content") == [(7, ["tools"], "18 °C")]
    assert "has the keys messages" in cli.refusal("blame", database.location, "t", "mesages", "--json")


def adds(name):
    return lambda _: {"log": [name]}


def test_steps_that_were_not_stored_have_no_known_writer(database, cli):
    builder = StateGraph(zoo.Trail).add_node("ask", lambda _: interrupt("?") and None).add_node("late", adds("late"))
    builder.add_node("early", adds("early")).add_edge(START, "early").add_edge(START, "ask").add_edge("ask", "late")
    graph = builder.compile(database.saver)
    graph.invoke({"log": []}, config(), durability="exit")
    graph.invoke(Command(resume="yes"), config(), durability="exit")
    assert blamed(cli, database, "log[1]") == [(2, [], "late")]


def test_a_cached_task_is_told_from_its_sibling(database, cli):
    builder = StateGraph(zoo.Trail).add_node("cached", adds("cached"), cache_policy=CachePolicy())
    builder.add_node("fresh", adds("fresh")).add_edge(START, "cached").add_edge(START, "fresh")
    graph = builder.compile(database.saver, cache=InMemoryCache())
    for thread_id in ("first", "t"):
        graph.invoke({"log": []}, config(thread_id))
    assert [blamed(cli, database, f"log[{n}]") for n in (0, 1)] == [[(1, [name], name)] for name in ("cached", "fresh")]


def test_an_error_handler_is_named(database, cli):
    builder = StateGraph(zoo.Trail).add_node("a", lambda _: 1 / 0, error_handler=adds("handled")).add_edge(START, "a")
    builder.compile(database.saver).invoke({"log": []}, config())
    assert blamed(cli, database, "log[0]") == [(1, ["__error_handler__a"], "handled")]


def test_a_copy_keeps_the_writers_of_its_original(database, cli):
    graph = zoo.router(database.saver)
    graph.invoke({"route": "none", "log": []}, config())
    graph.update_state(list(graph.get_state_history(config()))[1].config, None, "__copy__")
    assert [nodes for _, nodes, _ in blamed(cli, database, "route")] == [["classify"], ["input"]]


@pytest.fixture
def leaks(database):
    """What LangGraph 1.2.5 recorded, in each kind of store."""
    with contextlib.closing(sqlite3.connect(f"{LEAKS.as_uri()}?immutable=1", uri=True)) as source:
        source.row_factory = sqlite3.Row
        saver, load = database.saver, database.saver.serde.loads_typed
        for row in source.execute("SELECT * FROM checkpoints"):
            checkpoint = load((row["type"], row["checkpoint"]))
            parent = config(row["thread_id"], checkpoint_ns="", checkpoint_id=row["parent_checkpoint_id"])
            saver.put(parent, checkpoint, json.loads(row["metadata"]), checkpoint["channel_versions"])
        for row in source.execute("SELECT * FROM writes WHERE channel = 'log'"):
            at = config(row["thread_id"], checkpoint_ns="", checkpoint_id=row["checkpoint_id"])
            saver.put_writes(at, [("log", load((row["type"], row["value"])))], row["task_id"], row["task_path"])
    return database.location


def test_a_write_that_leaked_from_another_branch_is_credited_to_its_node(leaks, cli):
    def writers(thread_id, *options):
        head = ("show", leaks, thread_id, *options[1:])
        writes = cli.json(*head)["values"]["log"]["writes"]
        changes = (cli.json("blame", leaks, thread_id, f"log.writes[{n}]", *options)[0] for n in range(len(writes)))
        return [f"{c['value'][0]}:{'+'.join(c['nodes'])}{'*' * len(c['other_branch'])}" for c in changes][2:]

    assert writers("edit") == ["own:edit", "b:b*"]
    assert writers("as_b") == ["b:b*"]
    assert writers("paused") == ["own:edit"]
    assert writers("replay") == ["b:b*", "b:b", "c:c"]
    assert writers("input") == ["b:b*", "again:input", "a:a", "b:b", "c:c"]
    abandoned = cli.json("history", leaks, "edit")[1]["checkpoint_id"]
    assert writers("edit", "--at", abandoned) == ["own:edit*", "b:b", "c:c"]
    assert "edit, b (other branch)" in cli("blame", leaks, "edit", "log").stdout
