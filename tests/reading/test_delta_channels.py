from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import Miss, See, drive, explorer_on


def delta_graph(saver, key, reducer, updates, frequency=4):
    state = TypedDict("State", {key: Annotated[list, DeltaChannel(reducer, snapshot_frequency=frequency)]})
    nodes = [(f"n{n}", lambda _, update=update: {key: update}) for n, update in enumerate(updates)]
    return StateGraph(state).add_sequence(nodes).add_edge(START, "n0").compile(saver)


def concatenate(items, batches):
    return items + [item for batch in batches for item in batch]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_messages_fold_as_langgraph_folds_them_on_every_branch(database, cli, durability):
    updates = [
        [AIMessage("one", id="1"), AIMessage("two", id="2")],
        AIMessage("one again", id="1"),
        [RemoveMessage("2")],
        [{"role": "user", "content": "a dict"}],
        Overwrite([AIMessage("fresh", id="f")]),
        [("user", "a tuple"), "a string"],
        [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage("alone")],
    ]
    graph = delta_graph(database.saver, "messages", zoo._add_message_batches, updates)
    graph.invoke({"messages": [HumanMessage("hi")]}, config(), durability=durability, interrupt_before=["n2", "n6"])
    graph.invoke(None, config(), durability=durability, interrupt_before=["n6"])
    graph.invoke(None, config(), durability=durability)
    earlier = next(s for s in graph.get_state_history(config()) if s.next == ("n2",)).config
    graph.update_state(earlier, None, "__copy__")
    graph.invoke(None, graph.update_state(earlier, {"messages": [AIMessage("edit")]}, "n2"), durability=durability)

    for snapshot in graph.get_state_history(config()):
        values = cli.json("show", database.location, "t", snapshot.config["configurable"]["checkpoint_id"])["values"]
        assert [m["content"] for m in values.get("messages", [])] == [m.content for m in snapshot.values["messages"]]


def test_any_other_value_is_shown_as_its_snapshot_and_writes(database, cli):
    delta_graph(database.saver, "numbers", concatenate, [[n] for n in range(1, 6)]).invoke({"numbers": [0]}, config())
    assert cli.json("show", database.location, "t")["values"]["numbers"] == {
        "$type": "langgraph.channels.DeltaChannel",
        "snapshot": [0, 1, 2, 3],
        "writes": [[4], [5]],
    }


def test_missing_ancestors_make_the_value_unknown_and_not_short(database, cli):
    zoo.delta_chat(database.saver).invoke({"messages": [HumanMessage("Oslo")]}, config())
    history = cli.json("history", database.location, "t")
    database.execute(f"DELETE FROM checkpoints WHERE checkpoint_id < '{history[1]['checkpoint_id']}'")
    messages = cli.json("show", database.location, "t")["values"]["messages"]
    assert messages["snapshot"] == {"$type": "unknown", "detail": "earlier checkpoints are missing"}


GUESS = "messages is a DeltaChannel, assumed to merge messages by id."


def test_a_guess_says_so_and_a_snapshot_does_not(database, cli):
    updates = [[AIMessage(str(n))] for n in range(4)]
    delta_graph(database.saver, "messages", concatenate, updates).invoke({"messages": [HumanMessage("hi")]}, config())
    thread = (database.location, "t")
    head, snapshot = (step["checkpoint_id"] for step in cli.json("history", *thread)[:2])
    assert [cli.json("show", *thread, at)["guessed"] for at in (head, snapshot)] == [["messages"], []]
    assert "DeltaChannel" not in cli("show", *thread, snapshot).stdout
    for command in (("show", *thread), ("diff", *thread, head), ("blame", *thread, "messages")):
        assert cli(*command).stdout.count(GUESS) == 1
    assert [found["guessed"] for found in cli.json("diff", *thread, head)] == [True]
    assert all(change["guessed"] for change in cli.json("blame", *thread, "messages"))


def test_the_screen_says_that_it_guesses(sqlite_database):
    zoo.delta_chat(sqlite_database.saver).invoke({"messages": [HumanMessage("Oslo")]}, config())
    tabs = [step for key in "432" for step in ("1", Miss(GUESS), key, See(GUESS))]
    app = explorer_on(sqlite_database.location, thread="t")
    drive(app, *tabs, "tab b", See("Who wrote messages"), See(GUESS), "escape f", See("Fork t"), See(GUESS))


def test_raw_writes_against_a_snapshot_are_unknown(database, cli):
    graph = delta_graph(database.saver, "numbers", concatenate, [[n] for n in range(1, 6)])
    graph.invoke({"numbers": [0]}, config())
    thread = (database.location, "t")
    ids = [step["checkpoint_id"] for step in cli.json("history", *thread)]
    kinds = [
        [(found["kind"], found["path"]) for found in cli.json("diff", *thread, *steps)]
        for steps in ([ids[0]], [ids[1]], [ids[2]], [ids[3], ids[0]])
    ]
    assert kinds == [[("added", "numbers.writes[1]")], *[[("unknown", "numbers")]] * 3]

    refusal = cli.refusal("blame", *thread, "numbers[0]")
    assert "reducer is not stored" in refusal
    assert "There is no" not in refusal
    assert [change["nodes"] for change in cli.json("blame", *thread, "numbers.writes[0]")] == [["n3"]]
    for path in (["numbers[0]", "--at", ids[2]], ["numbers.snapshot[0]"]):
        *unsure, first = cli.json("blame", *thread, *path)
        assert [bool(change["unreadable"]) for change in unsure] == [True] * 3
        assert first["nodes"] == ["input"]


def test_the_snapshot_of_a_replay_is_no_change_of_raw_writes(database, cli):
    graph = delta_graph(database.saver, "numbers", concatenate, [[1], [2]], frequency=100)
    graph.invoke({"numbers": [0]}, config())
    graph.invoke(None, list(graph.get_state_history(config()))[1].config)
    [copy] = (step for step in cli.json("history", database.location, "t") if step["source"] == "fork")
    changes = cli.json("blame", database.location, "t", "numbers", "--at", copy["checkpoint_id"])
    assert [change["nodes"] for change in changes] == [["n0"], ["input"]]
