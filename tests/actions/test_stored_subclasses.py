"""LangGraph stores a subclass of a standard type, such as pandas.Timestamp, under the subclass's name."""

import collections
import datetime
import decimal
import uuid
from typing import TypedDict

from langgraph.graph import START, StateGraph

from tests.support.databases import config


class Timestamp(datetime.datetime): ...


class Day(datetime.date): ...


class Span(datetime.timedelta): ...


class Money(decimal.Decimal): ...


class Id(uuid.UUID): ...


class Tags(frozenset): ...


class Queue(collections.deque): ...


class State(TypedDict, total=False):
    topic: str
    values: list
    kinds: list


def naming(checkpointer=None):
    builder = StateGraph(State).add_node("name", lambda state: {"kinds": [type(v).__name__ for v in state["values"]]})
    return builder.add_edge(START, "name").compile(checkpointer)


def test_a_run_sees_them_as_the_application_does(app):
    values = [Timestamp(2026, 1, 1), Day(2026, 1, 2), Span(3), Money("1.5"), Id(int=4), Tags("a"), Queue([5])]
    for thread in ("t", "forked", "theirs"):
        app.use(naming).graph.invoke({"topic": "x", "values": values}, config(thread), interrupt_before=["name"])
    expected = app.invoke(None, thread="theirs")
    assert expected["kinds"][1:] == ["Day", "Span", "Money", "Id", "Tags", "Queue"]
    app.do("resume")
    app.do("fork", "--set", "topic=y", "--run", thread="forked")
    assert app.values() == app.values("forked") | {"topic": "x"} == expected
