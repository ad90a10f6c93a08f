"""Small graphs with no checkpointer of their own, as a server runs them."""

import operator
import os
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt


class Order(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    note: str


class Note(TypedDict):
    note: str


def _pay(state):
    if reason := os.environ.get("DECLINE"):
        raise RuntimeError(reason)
    return {"log": [f"paid {interrupt('Pay the confidential bill?')}"]}


def factory(checkpointer=None):
    builder = StateGraph(Order).add_node("left", lambda _: {"log": ["confidential left"]})
    builder.add_node("right", lambda _: {"note": "confidential note"}).add_node("pay", _pay)
    builder.add_edge(START, "left").add_edge(START, "right").add_edge(["left", "right"], "pay")
    return builder.compile(checkpointer)


def notes(checkpointer=None):
    """On Postgres, its head has no blob."""
    builder = StateGraph(Note).add_node("write", lambda _: {"note": "written"}).add_edge(START, "write")
    return builder.compile(checkpointer)


bare = factory()


@dataclass
class Shop:
    region: str
    limits: dict


class Visit(TypedDict):
    log: Annotated[list, DeltaChannel(lambda old, new: [*old, *(entry for part in new for entry in part)])]


def _greet(state, runtime: Runtime[Shop]):
    return {"log": [f"{state['log']} in {runtime.context.region}, up to {runtime.context.limits['refund']}"]}


def served(checkpointer=None):
    inner = StateGraph(Visit, context_schema=Shop).add_node("look", lambda _: {}).add_edge(START, "look").compile()
    builder = StateGraph(Visit, context_schema=Shop).add_sequence([("greet", _greet), ("inner", inner)])
    return builder.add_edge(START, "greet").compile(checkpointer)
