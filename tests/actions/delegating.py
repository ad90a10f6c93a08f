"""Agents that call other agents, in each of the usual ways. Every model call and tool call is logged."""

import asyncio
import operator
from itertools import chain
from typing import Annotated, TypedDict

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from tests.support.zoo_graphs import _ran


class Model(BaseChatModel):
    """Makes its calls, then reports what they returned."""

    who: str
    calls: list

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        _ran(f"model:{self.who}")
        if messages[-1].type == "tool":
            reply = AIMessage(f"{self.who}({', '.join(sorted(m.text for m in messages if m.type == 'tool'))})")
        else:
            calls = [{"name": n, "args": a, "id": f"{self.who}-{at}"} for at, (n, a) in enumerate(self.calls)]
            reply = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def look(up: str) -> str:
    """Looks something up, and asks first if it is a secret."""
    found = interrupt("Which secret?") if up == "secret" else up
    _ran(f"look:{found}")
    return found


def _looking(who, up):
    return Model(who=who, calls=[("look", {"up": up})])


def _tasks(who, *names):
    return Model(who=who, calls=[("task", {"description": "go", "subagent_type": name}) for name in names])


def _subagent(name, up):
    return {"name": name, "description": name, "system_prompt": name, "model": _looking(name, up), "tools": [look]}


def deep(checkpointer=None, up="a"):
    subagents = [_subagent("ann", up), _subagent("bob", "b")]
    return create_deep_agent(_tasks("lead", "ann", "bob"), subagents=subagents, checkpointer=checkpointer)


def asking(checkpointer=None):
    return deep(checkpointer, "secret")


def two_deep(checkpointer=None):
    subagents = [{"name": "team", "description": "team", "runnable": deep()}, _subagent("cat", "c")]
    return create_deep_agent(_tasks("boss", "team", "cat"), subagents=subagents, checkpointer=checkpointer)


def _as_tool(name, agent):
    @tool(name)
    def call() -> str:
        """Asks another agent."""
        return agent().invoke({"messages": [("user", "go")]})["messages"][-1].text

    return call


def _lead(checkpointer, ann, bob):
    model = Model(who="lead", calls=[("ann", {}), ("bob", {})])
    return create_agent(model, [_as_tool("ann", ann), _as_tool("bob", bob)], checkpointer=checkpointer)


class _Team:
    def __init__(self, who, up, **options):
        self.agent = create_agent(_looking(who, up), [look], **options)

    def get(self):
        return self.agent


def unnamed(checkpointer=None):
    """Only the tool that was called tells the two graphs apart."""
    return _lead(checkpointer, _Team("ann", "a").get, _Team("bob", "b").get)


def remembering(checkpointer=None):
    return _lead(checkpointer, _Team("ann", "a").get, _Team("bob", "b", checkpointer=True).get)


def built_late(checkpointer=None, up="a"):
    """No graph exists until its tool runs. Deep Agents keep their messages in a DeltaChannel."""
    return _lead(
        checkpointer,
        lambda: create_deep_agent(_looking("ann", up), [look]),
        lambda: create_agent(_looking("bob", "b"), [look]),
    )


def built_late_asking(checkpointer=None):
    return built_late(checkpointer, "secret")


def _counting():
    class State(TypedDict):
        messages: Annotated[
            list, DeltaChannel(lambda old, writes: add_messages(old, [*chain(*writes)]), snapshot_frequency=3)
        ]

    steps = [(f"n{n}", lambda _, n=n: {"messages": [AIMessage(str(n), id=f"ann-{n - 1}")]}) for n in range(1, 5)]
    steps.append(("sum", lambda state: {"messages": [AIMessage(" ".join(m.text for m in state["messages"]))]}))
    return StateGraph(State).add_sequence(steps).add_edge(START, "n1").compile()


def built_late_with_snapshots(checkpointer=None):
    return _lead(checkpointer, _counting, _Team("bob", "b").get)


def _named(checkpointer, node):
    def ask(state):
        return {"messages": [AIMessage(look.func("secret"))]}

    ann = StateGraph(MessagesState).add_node(node, ask).add_edge(START, node).compile()
    return create_deep_agent(
        _tasks("lead", "ann"),
        subagents=[{"name": "ann", "description": "", "runnable": ann}],
        checkpointer=checkpointer,
    )


def before_a_rename(checkpointer=None):
    return _named(checkpointer, "ask")


def after_a_rename(checkpointer=None):
    return _named(checkpointer, "confirm")


def in_threads(checkpointer=None):
    builder = StateGraph(MessagesState)
    model = Model(who="lead", calls=[("ann", {}), ("bob", {})])
    tools = [_as_tool("ann", _Team("ann", "a").get), _as_tool("bob", _Team("bob", "b").get)]
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    return builder.add_edge(START, "model").add_edge("model", "tools").compile(checkpointer)


class Research(TypedDict):
    topic: str
    notes: Annotated[list, operator.add]


def _note(name):
    async def node(state):
        await asyncio.sleep(0.05)
        _ran(f"{name}:{state['topic']}")
        return {"notes": [f"{name} {state['topic']}"]}

    return name, node


def _supervisor(checkpointer, *, at_once):
    researcher = StateGraph(Research).add_sequence([_note("search"), _note("sum")]).add_edge(START, "search").compile()

    async def supervise(state):
        calls = [researcher.ainvoke({"topic": topic}) for topic in "abc"]
        results = await asyncio.gather(*calls) if at_once else [await call for call in calls]
        return {"notes": [result["notes"][-1] for result in results]}

    return StateGraph(Research).add_node(supervise).add_edge(START, "supervise").compile(checkpointer)


def gathering(checkpointer=None):
    """One node runs its researchers at once, as open_deep_research does."""
    return _supervisor(checkpointer, at_once=True)


def in_turn(checkpointer=None):
    return _supervisor(checkpointer, at_once=False)
