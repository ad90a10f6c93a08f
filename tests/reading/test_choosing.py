"""Choosing threads by status, metadata and age, in the commands and the library."""

from datetime import timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph

import explorer
from explorer.api.choosing import read_where
from explorer.errors import BadInput
from explorer.history import times

METADATA = {
    "number": {"user_id": 42, "beta": True},
    "text": {"user_id": "42", "beta": 1},
    "other": {"user_id": 420, "note": "a=b"},
    "failed": {"user_id": 7},
}


class State(TypedDict):
    order: str


def work(state):
    if state["order"] == "order failed":
        raise ValueError("no")


@pytest.fixture
def location(database):
    graph = StateGraph(State).add_node(work).add_edge(START, "work").compile(checkpointer=database.saver)
    for name, metadata in METADATA.items():
        config = {"configurable": {"thread_id": name}, "metadata": metadata}
        graph.batch([{"order": f"order {name}"}], config, return_exceptions=True)
    return database.location


def test_the_options_choose_the_same_threads_to_list_and_to_search(cli, location):
    for options, expected in {
        "--where user_id=42": ["text", "number"],
        "--where user_id=42 --where beta=true": ["number"],
        "--where beta=True": ["number"],
        "--where beta=1": ["text"],
        "--where user_id=7 --where user_id=420": ["failed", "other"],
        "--where note=a=b": ["other"],
        "--where nobody=null": [],
        "--limit 2": ["failed", "other"],
        "--status done --limit 1": ["other"],
        "--where user_id=42 --limit 1": ["text"],
        "--since 1h --status failed": ["failed"],
        "--older-than 1h": [],
    }.items():
        assert [each["thread_id"] for each in cli.json("threads", location, *options.split())] == expected, options
        hits = cli.json("search", location, "order", *options.split())
        assert list(dict.fromkeys(hit["thread_id"] for hit in hits)) == expected, options


def test_a_limit_or_a_recent_time_leaves_the_other_heads_unread(location, monkeypatch):
    with explorer.open(location) as db:
        read, heads = [], db.store.brief_heads
        monkeypatch.setattr(db.store, "brief_heads", lambda keys: read.extend(keys) or heads(keys))
        monkeypatch.setattr("explorer.history.choosing._SMALLEST_PAGE", 1)
        assert [thread.thread_id for thread in db.threads(limit=1)] == ["failed"]
        later = times.now() + timedelta(days=2)
        monkeypatch.setattr(times, "now", lambda: later)
        assert db.threads(since="1d") == []
        assert [key.thread_id for key in read] == ["failed"]
        assert len(db.threads(older_than="1d", since="3d", where={"user_id": 42})) == 2


@pytest.mark.parametrize("condition", ["user_id", "=42", "user_id!=42", "user_id>=42", "user_id==42"])
def test_a_condition_that_is_no_equation_is_refused(condition):
    with pytest.raises(BadInput, match="KEY=VALUE"):
        read_where([condition])
