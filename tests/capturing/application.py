"""The application whose steps the tests capture. They copy it to a project of its own, and edit it there."""

import asyncio
import datetime
import enum
import operator
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel


def did(what):
    with Path("effects.log").open("a") as log:
        log.write(what + "\n")


class Model(BaseChatModel):
    """Calls a tool with the user's text, and then repeats the tool's result."""

    calls: str = "price"

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        did("model")
        last = messages[-1]
        args = {"description": last.text, "subagent_type": "clerk"} if self.calls == "task" else {"item": last.text}
        calls = [] if last.type == "tool" else [{"name": self.calls, "args": args, "id": uuid.uuid4().hex}]
        reply = AIMessage("" if calls else f"It is {last.text}", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


PRICES = {"tea": 3}


@tool
def price(item: str) -> str:
    """Looks a price up."""
    did("price")
    return f"{PRICES[item]} euros"


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    data: Any


def line(*nodes, state=State, **options):
    return StateGraph(state, **options).add_sequence(nodes).add_edge(START, nodes[0].__name__)


def think(state):
    return {"messages": [Model().invoke(state["messages"])]}


def shop(handles_errors=False):
    builder = line(think).add_node("tools", ToolNode([price], handle_tool_errors=handles_errors))
    builder.add_conditional_edges("think", lambda state: "tools" if state["messages"][-1].tool_calls else END)
    return builder.add_edge("tools", "think")


def lenient_shop():
    return shop(handles_errors=True)


def deep():
    from deepagents import create_deep_agent

    clerk = {"name": "clerk", "description": "Knows prices.", "system_prompt": "Be exact.", "tools": [price]}
    return create_deep_agent(Model(calls="task"), subagents=[{**clerk, "model": Model()}])


def nested():
    return StateGraph(State).add_node("inner", shop().compile()).add_edge(START, "inner")


def handing_over():
    def leave(state):
        return Command(graph=Command.PARENT, goto="after", update={"data": "handed"})

    builder = StateGraph(State).add_node("inner", line(leave).compile()).add_node("after", lambda state: {})
    return builder.add_edge(START, "inner")


def asking():
    def approve(state):
        return {"data": interrupt({"question": "Pay?"})}

    return line(approve)


def fanning():
    def look(item):
        return {"log": [PRICES[item]]}

    builder = StateGraph(State).add_node(look)
    return builder.add_conditional_edges(START, lambda state: [Send("look", item) for item in state["data"]])


def racing():
    async def look(state):
        return {"log": [PRICES[state["data"]]]}

    async def chat(state):
        await asyncio.sleep(2)
        return {"messages": [await Model().ainvoke("Hi")]}

    return line(look).add_node(chat).add_edge(START, "chat")


@dataclass
class Shopper:
    user: str


def remembering():
    async def greet(state, config, runtime: Runtime[Shopper]):
        liked = await runtime.store.aget(("likes", runtime.context.user), "drink")
        await runtime.store.aput(("likes", runtime.context.user), "drink", {"name": "water"})
        return {"data": f"{config['configurable']['greeting']} {liked.value['name']}"}

    return line(greet, context_schema=Shopper)


def with_own_store():
    import sqlite3

    from langgraph.store.sqlite import SqliteStore

    own = SqliteStore(sqlite3.connect("memory.db", isolation_level=None, check_same_thread=False))

    def recall(state):
        return {"data": own.get(("notes",), "first").value}

    return line(recall).compile(store=own)


class Size(enum.Enum):
    BIG = "big"


class Order(BaseModel):
    size: Size
    at: datetime.datetime


def odd_values():
    order = Order(size=Size.BIG, at=datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC))
    return [order, Shopper("é"), {1: b"\xff"}, {"$type": "x", "$bytes": "?"}, {2}, float("inf"), Path("a"), None]


def echoing():
    def echo(state, config):
        return {"log": [state["data"], config["configurable"].get("api_key")]}

    return line(echo)


def describing():
    def describe(state):
        return {"log": [repr(state["data"])]}

    return line(describe)


def raising():
    def fail(state):
        raise ValueError(state["data"])

    return line(fail)


def counting():
    from langgraph.channels import DeltaChannel

    class Counted(TypedDict):
        seen: Annotated[list, DeltaChannel(lambda old, new: [*old, *(n for part in new for n in part)])]

    def count(state):
        return Command(update={"seen": [len(state["seen"])]}, goto="count" if len(state["seen"]) < 300 else END)

    return line(count, state=Counted)


def with_openai():
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-mock", base_url=os.environ["MOCK_URL"], max_retries=0)

    def chat(state):
        return {"messages": [model.invoke(state["messages"])]}

    return line(chat)
