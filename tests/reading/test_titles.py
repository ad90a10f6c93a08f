"""A thread's title, from every shape of input."""

import shutil
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import START, StateGraph, add_messages

import explorer
from tests.support.databases import config

ASKED = "Where is order 7?"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CHATS = {
    "object": [SystemMessage("Be brief."), AIMessage("Hello!"), HumanMessage(ASKED)],
    "dict": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ASKED}],
    "tuples": [("system", "Be brief."), ("user", ASKED)],
    "one tuple": ("human", ASKED),
    "one object": HumanMessage(ASKED),
    "blocks": [HumanMessage([IMAGE, {"type": "text", "text": ASKED}])],
    "string": ASKED,
    "strings": [ASKED, "Hurry."],
    "lines": "\n  Where is\r\n\torder 7?\n",
}
INPUTS = {
    "text": ({"count": 3, "topic": "tides", "aside": "later"}, "tides"),
    "after an id": ({"user_id": "u-1", "topic": "tides"}, "tides"),
    "only an id": ({"user_id": "u-1"}, "u-1"),
    "after a secret": ({"api_key": "sk-4fG7hJ9kL2mN5pQ8", "topic": "tides"}, "tides"),
    "nested": ({"topic": {"lines": ["", "tides"]}}, "tides"),
    "paragraphs": ("Tides\n\nWhy two?\n\nBe brief\n\n", "Tides · Why two? Be brief"),
    "plain": ("tides", "tides"),
    "long": ("x" * 100_000, "x" * 199 + "…"),
    "no text": ([1, 2], None),
}


class Chat(TypedDict):
    messages: Annotated[list, add_messages]
    topic: str


def add_batches(messages, writes):
    for write in writes:
        messages = add_messages(messages, write)
    return messages


class DeltaChat(TypedDict):
    messages: Annotated[list, DeltaChannel(add_batches)]


def chat(saver, state=Chat, reply=lambda _: {"messages": [AIMessage("Soon.")]}):
    return StateGraph(state).add_node("reply", reply).add_edge(START, "reply").compile(checkpointer=saver)


def record(saver):
    """Returns the title that each thread should have."""
    expected = {}
    for state in (Chat, DeltaChat):
        graph = chat(saver, state)
        for name, messages in {**CHATS, "greeted first": []}.items():
            thread = config(f"{state.__name__} {name}")
            graph.invoke({"messages": messages}, thread)
            graph.invoke({"messages": [HumanMessage("And order 8?" if messages else ASKED)]}, thread)
            expected[f"{state.__name__} {name}"] = ASKED
    for name, (given, title) in INPUTS.items():
        entrypoint(checkpointer=saver)(lambda _: "the result").invoke(given, config(name))
        expected[name] = title
    chat(saver).invoke({"messages": ASKED}, config("only the end"), durability="exit")
    chat(saver).update_state(config("seeded"), {"messages": ASKED})
    prompter = chat(saver, reply=lambda state: {"messages": [HumanMessage(f"Write about {state['topic']}.")]})
    prompter.invoke({"topic": "tides"}, config("prompted"))
    return expected | {"only the end": ASKED, "seeded": ASKED, "prompted": "tides"}


def titles(cli, location):
    return {thread["thread_id"]: thread["title"] for thread in cli.json("threads", location, "--titles")}


def test_every_shape_of_input(cli, database):
    expected = record(database.saver)
    assert titles(cli, database.location) == expected
    assert "title" not in cli.json("threads", database.location)[0]
    assert ASKED in cli("threads", database.location).stdout
    [done] = cli.json("threads", database.location, "--group", "--titles", "--status", "done", "--limit", 1)
    assert done["titles"] == ["tides"]


def test_a_live_saver():
    expected = record(saver := InMemorySaver())
    with explorer.open(saver) as db:
        assert {thread.thread_id: thread.title for thread in db.threads()} == expected


def test_a_pruned_chat_keeps_its_title(cli, database):
    chats = {name: title for name, title in record(database.saver).items() if "Chat" in name}
    assert cli.json("prune", database.location, "--older-than", "0", "--yes")["pruned"]["checkpoints"]
    assert titles(cli, database.location).items() >= chats.items()


def test_a_damaged_first_row_leaves_the_title_to_the_head(cli, sqlite_database):
    for name in ("first", "all"):
        chat(sqlite_database.saver).invoke({"messages": ASKED}, config(name))
    sqlite_database.execute(
        "UPDATE checkpoints SET checkpoint = x'c1' WHERE thread_id = 'all' OR parent_checkpoint_id IS NULL"
    )
    assert titles(cli, sqlite_database.location) == {"first": ASKED, "all": None}


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[1].glob("data/zoo/*.db")), ids=lambda file: file.stem)
def test_every_release(cli, file, tmp_path):
    found = titles(cli, shutil.copy(file, tmp_path))
    assert (found["chat"], found["linear-failed"]) == ("Lisbon", "demo")
