"""The one sentence about an agent's thread names what its author knows."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import explorer
from tests.actions import agents
from tests.support.databases import config

ASK = {"messages": [("user", "ada")]}


def history_of(database):
    return explorer.open(database.location).thread("t").history()


def test_a_finished_agent_did_not_finish_after_a_hook(sqlite_database):
    agent = agents.assistant(sqlite_database.saver)
    agent.invoke(ASK, config())
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config())
    assert history_of(sqlite_database).headline() == "Finished after model."


def test_a_reply_that_opens_with_a_heading_runs_on_into_its_text(sqlite_database):
    reply = {"messages": [AIMessage("## Summary\n\nSales rose by 9%.")]}
    builder = StateGraph(MessagesState).add_node("write", lambda _: reply).add_edge(START, "write")
    builder.compile(sqlite_database.saver).invoke(ASK, config())
    assert history_of(sqlite_database).last_words == "Summary · Sales rose by 9%."


def test_a_failed_subagent_is_named(sqlite_database):
    @tool
    def search(to: str) -> str:
        """Searches."""
        raise TimeoutError("no reply")

    researcher = create_agent(agents.Scripted(calls="search"), [search], name="researcher")

    @tool
    def delegate(to: str) -> str:
        """Hands the work over."""
        return researcher.invoke({"messages": [("user", to)]})["messages"][-1].content

    with pytest.raises(TimeoutError):
        create_agent(agents.Scripted(calls="delegate"), [delegate], checkpointer=sqlite_database.saver).invoke(
            ASK, config()
        )
    assert history_of(sqlite_database).headline() == "delegate › tools raised TimeoutError: no reply"
