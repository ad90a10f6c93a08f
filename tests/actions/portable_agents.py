"""Graphs that a node reaches in ways that LangGraph does not see. They need no LangChain, so any release runs them."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from tests.support.zoo_graphs import _ran


class State(TypedDict):
    topic: str
    log: Annotated[list, operator.add]


def _logging(name):
    return name, lambda state: _ran(name) or {"log": [name]}


def _inner():
    return StateGraph(State).add_sequence([_logging("first"), _logging("second")]).add_edge(START, "first").compile()


def _outer(checkpointer, inner):
    builder = StateGraph(State).add_node(*_logging("other"))
    builder.add_node("call", lambda state: {"log": inner().invoke({"topic": "y"})["log"]})
    return builder.add_edge(START, "call").add_edge(START, "other").compile(checkpointer)


def found(checkpointer=None):
    graphs = {"inner": _inner()}
    return _outer(checkpointer, lambda: graphs["inner"])


def importing_late(checkpointer=None):
    def inner():
        from tests.actions.imported_late import graph

        return graph

    return _outer(checkpointer, inner)


def built_late(checkpointer=None):
    return _outer(checkpointer, _inner)
