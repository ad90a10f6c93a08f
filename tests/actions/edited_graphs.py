"""Graphs whose state is not shown the way in which it is held."""

import enum
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph


class Role(enum.IntEnum):
    VIEWER = 1
    EDITOR = 2
    ADMIN = 3


def one_step(state, node, saver):
    return StateGraph(state).add_node("step", node).add_edge(START, "step").compile(saver)


class Access(TypedDict):
    roles: set[Role]
    record: dict[str, Any]


def access(saver=None):
    return one_step(Access, lambda _: None, saver)


class Window(TypedDict):
    messages: Annotated[list, DeltaChannel(lambda old, writes: [*old, *(m for write in writes for m in write)][-2:])]
    notes: Annotated[dict, DeltaChannel(lambda old, writes: old | {k: v for write in writes for k, v in write.items()})]


def window(saver=None):
    return one_step(Window, lambda _: {"messages": [AIMessage("ok")], "notes": {"/a.md": {"content": "old"}}}, saver)
