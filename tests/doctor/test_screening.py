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


def test_only_a_model_can_call_a_tool(database):
    call = {"role": "user", "content": "hi", "tool_calls": [{"id": "1", "name": "page", "args": {}}]}
    result = {"role": "tool", "content": "a page", "tool_call_id": "1"}
    graphs.plain_dicts(database.saver).invoke({"messages": [call, result]}, config())
    assert [found.code for found in findings(database.location)] == ["orphan-tool-result"]


def test_a_branch_that_makes_up_for_unstored_steps_hides_nothing(database):
    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(merging)]

    graph = graphs.chain(State, reply=lambda _: {"messages": [AIMessage("ok")]}).compile(database.saver)
    say(graph, HumanMessage("", id="empty"))
    graph.invoke({"messages": [HumanMessage("one")]}, config(), durability="exit")
    before = graph.get_state(config()).config
    graph.invoke({"messages": [RemoveMessage("empty")]}, config(), interrupt_before=["reply"])
    graph.invoke({"messages": [HumanMessage("two")]}, before)
    history = list(graph.get_state_history(config()))
    assert len(history) == history[0].metadata["step"] + 2
    assert [found.code for found in findings(database.location)] == ["empty-message"]
