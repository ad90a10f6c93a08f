"""Graphs before and after a deploy. Each node says that it ran."""

import operator
import os
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.tools import StructuredTool
from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]
    item: Any


def say(name):
    def node(state):
        if log := os.environ.get("ZOO_LOG"):
            with Path(log).open("a") as file:
                print(name, file=file)
        return {"log": [name]}

    return node


def ask(state):
    return {"log": [interrupt("ok?")]}


def chain(schema, **nodes):
    return StateGraph(schema).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def review(checkpointer=None):
    return chain(Log, draft=say("draft"), review=ask, send=say("send")).compile(checkpointer)


def renamed(checkpointer=None):
    return chain(Log, draft=say("draft"), approve=ask, send=say("send")).compile(checkpointer)


def nested(checkpointer=None, inner=review):
    return chain(Log, first=say("first"), inner=inner()).compile(checkpointer)


def nested_renamed(checkpointer=None):
    return nested(checkpointer, renamed)


def other(checkpointer=None):
    return chain(TypedDict("Other", {"n": int}), count=lambda state: {"n": 1}).compile(checkpointer)


def without_item(checkpointer=None, **options):
    class Schema(TypedDict):
        log: Annotated[list, operator.add]

    return chain(Schema, draft=say("draft"), review=ask, send=say("send")).compile(checkpointer, **options)


def renamed_item(checkpointer=None):
    class Schema(TypedDict):
        log: Annotated[list, operator.add]
        items: Any

    return chain(Schema, draft=say("draft"), review=ask, send=say("send")).compile(checkpointer)


def gated(checkpointer=None):
    return review().builder.compile(checkpointer, interrupt_before=["review"])


def gated_without_item(checkpointer=None):
    return without_item(checkpointer, interrupt_before=["review"])


class WithTenant(BaseModel):
    log: Annotated[list, operator.add]
    item: Any = None
    tenant: str


def needs_tenant(checkpointer=None):
    return chain(WithTenant, draft=say("draft"), review=ask, send=say("send")).compile(checkpointer)


class Order(BaseModel):
    name: str


# Routers


def looping(checkpointer, router, schema=Log, **options):
    builder = StateGraph(schema, **options).add_node("work", say("work")).add_node("done", say("done"))
    return builder.add_edge(START, "work").add_conditional_edges("work", router).compile(checkpointer)


def three_rounds(checkpointer=None):
    return looping(checkpointer, lambda state: "work" if len(state["log"]) < 3 else "done")


def two_rounds(checkpointer=None):
    return looping(checkpointer, lambda state: "work" if len(state["log"]) < 2 else "done")


def two_rounds_async(checkpointer=None):
    async def route(state):
        return "work" if len(state["log"]) < 2 else "done"

    return looping(checkpointer, route)


def ends_early(checkpointer=None):
    return looping(checkpointer, lambda state: "work" if len(state["log"]) < 3 else END)


def raising(checkpointer=None):
    return looping(checkpointer, lambda state, config: int(config["configurable"]["api_key"]))


def with_reducer(checkpointer, reducer):
    class Schema(TypedDict):
        log: Annotated[list, reducer]

    return looping(checkpointer, lambda state: "work" if len(state["log"]) < 3 else "done", Schema)


def keeps_two(checkpointer=None):
    return with_reducer(checkpointer, lambda old, new: [*old, *new][-2:])


def shouting(checkpointer=None):
    return with_reducer(checkpointer, lambda old, new: [*old, *(word.upper() for word in new)])


def nested_three(checkpointer=None):
    return nested(checkpointer, three_rounds)


def nested_two(checkpointer=None):
    return nested(checkpointer, two_rounds)


def by_config(checkpointer=None):
    def route(state, config):
        return "done" if config["configurable"].get("plan") else END

    return looping(checkpointer, route)


class Customer(TypedDict):
    tier: str


def by_context(checkpointer=None):
    def route(state, runtime: Runtime[Customer]):
        return "done" if runtime.context["tier"] == "gold" else END

    return looping(checkpointer, route, context_schema=Customer)


def by_steps(checkpointer=None):
    class Schema(TypedDict):
        log: Annotated[list, operator.add]
        remaining_steps: RemainingSteps

    return looping(checkpointer, lambda state: "work" if state["remaining_steps"] > 3 else "done", Schema)


def by_untracked(checkpointer=None):
    class Schema(TypedDict):
        log: Annotated[list, operator.add]
        client: Annotated[Any, UntrackedValue]

    return looping(checkpointer, lambda state: "done" if state.get("client") else END, Schema)


def jumping(checkpointer=None, width=2):
    builder = StateGraph(Log).add_node("jump", lambda _: Command(goto="fan"))
    builder.add_node("fan", say("fan")).add_node("each", say("each")).add_edge(START, "jump")
    return builder.add_conditional_edges("fan", lambda _: [Send("each", {})] * width).compile(checkpointer)


def jumping_wider(checkpointer=None):
    return jumping(checkpointer, 3)


# Graphs that are built as the tests of other parts build them


def _recorded(write, checkpointer):
    """The graph that a function of `agent_threads` would run."""
    from unittest import mock

    with mock.patch("tests.support.agent_threads.say") as say_to:
        write(checkpointer)
    return say_to.call_args[0][0]


def support_chat(checkpointer=None):
    from tests.support import agent_threads

    return _recorded(agent_threads.support_chat, checkpointer)


def deep_agent(checkpointer=None):
    from tests.support import agent_threads

    return _recorded(agent_threads.deep_agent, checkpointer)


def swarm(checkpointer=None):
    from tests.support import agent_threads

    return _recorded(agent_threads.swarm, checkpointer)


def seeded(config):
    import random

    from tests.support import random_graphs

    return random_graphs.build(random.Random(config["configurable"]["seed"]))


def _asking_in_a_tool(checkpointer, node, *, is_found=True):
    def build():
        return StateGraph(Log).add_node(node, lambda _: {"item": interrupt("Pay?")}).add_edge(START, node).compile()

    def with_one_graph():
        return inner.invoke({"item": "unanswered"})["item"]

    inner = build()
    function = with_one_graph if is_found else lambda: build().invoke({})["item"]
    tools = ToolNode([StructuredTool.from_function(function, name="pay", description="Pays.")])
    return StateGraph(MessagesState).add_node(tools).add_edge(START, "tools").compile(checkpointer)


def in_a_tool(checkpointer=None):
    return _asking_in_a_tool(checkpointer, "review")


def renamed_in_a_tool(checkpointer=None):
    return _asking_in_a_tool(checkpointer, "approve")


def built_in_a_tool(checkpointer=None):
    return _asking_in_a_tool(checkpointer, "approve", is_found=False)
