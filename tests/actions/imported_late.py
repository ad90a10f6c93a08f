"""A subgraph and its class, which are imported only once a node calls for them."""

from dataclasses import dataclass
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


@dataclass
class Note:
    text: str


class State(TypedDict):
    topic: str
    note: Note
    log: list


def write(_):
    return {"note": Note("kept")}


def ask(state):
    return {"log": [interrupt("Go on?"), state["note"].text]}


graph = StateGraph(State).add_sequence([write, ask]).add_edge(START, "write").compile()
