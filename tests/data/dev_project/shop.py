"""A project for `langgraph dev`: no graph has a checkpointer or a Store of its own."""

import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt


class Order(TypedDict, total=False):
    item: str
    count: int
    log: Annotated[list, operator.add]


@dataclass
class Customer:
    name: str
    address: dict


def remember(state: Order, runtime: Runtime[Customer]):
    runtime.store.put(("customers", runtime.context.name), "last", {"item": state["item"]})
    return {"log": ["remembered"]}


def ship(state: Order, runtime: Runtime[Customer]):
    last = runtime.store.get(("customers", runtime.context.name), "last")
    share = 12 // state["count"]
    runtime.store.put(("shipped",), state["item"], {"share": share})
    return {"log": [f"{last.value['item']} to {runtime.context.address['city']}"]}


def shop():
    return StateGraph(Order, Customer).add_sequence([remember, ship]).add_edge(START, "remember").compile()


def ask(state: Order):
    return {"log": [interrupt(f"Ship {state['item']}?")]}


def reply(state: MessagesState):
    return {"messages": [AIMessage("Grüße from the shop")]}


orders, returns = shop(), shop()  # both fit a thread, so only its graph_id tells them apart
asking = StateGraph(Order).add_node(ask).add_edge(START, "ask").compile()
review = StateGraph(Order).add_node("approval", asking).add_edge(START, "approval").compile()
chat = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
