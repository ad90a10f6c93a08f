"""Graphs that older LangGraph releases import too, in environments without pytest."""

import asyncio
import operator
import time
from typing import Annotated

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from tests.support.zoo_graphs import _ran


class Log(TypedDict, total=False):
    topic: str
    questions: list
    log: Annotated[list, operator.add]


def asks(checkpointer=None):
    def ask(state):
        return {"log": [interrupt(question) for question in state["questions"]]}

    return StateGraph(Log).add_node(ask).add_edge(START, "ask").compile(checkpointer)


def record(path, questions):
    with SqliteSaver.from_conn_string(path) as saver:
        for given in ({"questions": questions}, *(Command(resume=f"old {n}") for n in range(len(questions)))):
            asks(saver).invoke(given, {"configurable": {"thread_id": "t"}})


def chain(*nodes, state=Log, **options):
    builder = StateGraph(state, **options).add_sequence([("gate", lambda _: None), *nodes])
    return builder.add_edge(START, "gate")


class Counting(Log):
    left: RemainingSteps


def counting(checkpointer=None):
    return chain(("count", lambda state: {"log": [state["left"]]}), state=Counting).compile(checkpointer)


def gives_up(checkpointer=None):
    def work(state):
        return {"log": ["gave up" if state["left"] < 3 else "more" if len(state["log"]) < 30 else "the real answer"]}

    builder = chain(("work", work), state=Counting)
    builder.add_conditional_edges("work", lambda state: "work" if state["log"][-1] == "more" else "__end__")
    return builder.compile(checkpointer)


def gives_up_inside(checkpointer=None):
    return chain(("sub", gives_up())).compile(checkpointer)


def _unsaved():
    return chain(("a", lambda _: {"log": ["a"]}), ("b", lambda _: {"log": ["b"]})).compile(checkpointer=False)


def unsaved_node(checkpointer=None):
    return chain(("sub", _unsaved())).compile(checkpointer)


def unsaved_call(checkpointer=None):
    inner = _unsaved()

    async def call(_):
        return await inner.ainvoke({"log": []})

    return chain(("sub", call)).compile(checkpointer)


class Item(TypedDict):
    number: int


def _work(item: Item):
    _ran("work")
    time.sleep(0.05 if item["number"] else 0.01)
    if not item["number"]:
        raise ValueError("401")
    return {"log": [item["number"]]}


def _fan(work):
    builder = chain().add_node("work", work)
    return builder.add_conditional_edges("gate", lambda _: [Send("work", {"number": n}) for n in range(100)])


def fan(checkpointer=None):
    return _fan(_work).compile(checkpointer).with_config(max_concurrency=2)


def async_fan(checkpointer=None):
    async def work(item: Item):
        return await asyncio.to_thread(_work, item)

    return _fan(work).compile(checkpointer).with_config(max_concurrency=2)
