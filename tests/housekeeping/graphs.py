"""Graphs whose final state needs more, or less, than their last checkpoint."""

import contextlib
import operator
from typing import Annotated, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph import END, START, StateGraph

from tests.support.databases import config


class Work(TypedDict, total=False):
    brief: list
    title: str
    log: Annotated[list, operator.add]
    fail: bool


def worker(saver, steps=3, item="x"):
    """`brief` is written once, so in Postgres all checkpoints share its blob."""

    def work(state):
        if state.get("fail") and state["log"]:
            raise RuntimeError("it broke")
        return {"log": [item]}

    builder = StateGraph(Work).add_node("work", work).add_edge(START, "work")
    return builder.add_conditional_edges("work", lambda s: "work" if len(s["log"]) % steps else END).compile(saver)


def run(graph, thread_id="t", **values):
    with contextlib.suppress(RuntimeError):
        graph.invoke({"brief": ["the brief"], "log": [], **values}, config(thread_id), durability="sync")


def _extend(items, batches):
    return [*items, *(item for batch in batches for item in batch)]


def delta(saver, snapshot_frequency):
    """`files` is written only on request."""
    channel = Annotated[list, DeltaChannel(_extend, snapshot_frequency=snapshot_frequency)]

    class Delta(TypedDict):
        notes: channel
        files: channel
        file: str

    def note(state):
        return {"notes": [len(state["notes"])]} | ({"files": [state["file"]]} if state["file"] else {})

    builder = StateGraph(Delta).add_sequence([("wait", lambda _: {}), ("note", note), ("rest", lambda _: {})])
    return builder.add_edge(START, "wait").compile(saver)


class Memory(TypedDict, total=False):
    title: str
    seen: Annotated[list, operator.add]


def with_subgraphs(saver):
    """One subgraph remembers its calls, and the other begins anew each time."""

    def inner(checkpointer):
        def recall(state):
            return {"seen": ["call"], "title": f"call {len(state['seen']) + 1}"}

        return StateGraph(Memory).add_node("recall", recall).add_edge(START, "recall").compile(checkpointer)

    builder = StateGraph(Work).add_sequence([("fresh", inner(None)), ("lasting", inner(True))])
    return builder.add_edge(START, "fresh").compile(saver)
