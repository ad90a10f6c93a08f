"""A fleet's healthy threads are told by their heads. That must spare the usual agents, and hide no finding."""

from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import add_messages
from langgraph.types import Command

import explorer
from explorer.analysis.findings.screening import plainly_healthy
from tests.doctor import graphs
from tests.doctor.support import findings
from tests.support.databases import config


def is_spared(database):
    with explorer.open(database.location) as db:
        return plainly_healthy(db.store, db.thread_keys(), quick=False) == {"t"}


def say(graph, text):
    graph.invoke({"messages": [text]}, config())


@pytest.mark.parametrize("build", [graphs.agent, graphs.deep, graphs.nested])
def test_an_agent_that_has_called_tools_is_spared(database, build):
    graph = build(database.saver)
    say(graph, "page:1")
    say(graph, "task:page:2" if build is graphs.deep else "page:2")
    say(graph, "mail:Ann")
    graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config())
    assert is_spared(database)
    assert findings(database.location) == []


def test_a_fault_inside_a_subagent_is_found(database):
    say(graphs.deep(database.saver), "task:sql:wrong")
    assert not is_spared(database)
    assert [(found.code, bool(found.ns)) for found in findings(database.location)] == [("swallowed-error", True)]


def merging(messages, batches):
    for batch in batches:
        messages = add_messages(messages, batch)
    return messages


@pytest.mark.parametrize("frequency", [1, 2, 3, 4, 5, 6, 100])
@pytest.mark.parametrize(
    ("last_but_two", "codes"), [([AIMessage("more")], []), ([RemoveMessage("call")], ["orphan-tool-result"])]
)
def test_wherever_a_delta_channels_snapshot_lies(database, frequency, last_but_two, codes):
    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(merging, snapshot_frequency=frequency)]

    call = AIMessage("", id="call", tool_calls=[{"name": "page", "args": {}, "id": "1"}])
    updates = [[call], [ToolMessage("a page", tool_call_id="1")], last_but_two, [AIMessage("so")], [AIMessage("end")]]
    nodes = {f"n{n}": lambda _, update=update: {"messages": update} for n, update in enumerate(updates)}
    say(graphs.chain(State, **nodes).compile(database.saver), HumanMessage("hello"))
    assert [found.code for found in findings(database.location)] == codes
    assert is_spared(database) == (not codes)
