"""Graphs before and after a deploy. Each factory takes the names, so that a test can rename any of them."""

import operator
import time
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from tests.support.zoo_graphs import Trail, _ask, _chain, _ran, _step


def reviewed(checkpointer=None, review="review"):
    nodes = {"draft": _step("draft"), review: _ask("ask", "Send it?"), "send": _step("send")}
    return _chain(Trail, **nodes).compile(checkpointer)


def approved(checkpointer=None):
    return reviewed(checkpointer, "approve")


def unreviewed(checkpointer=None):
    return _chain(Trail, draft=_step("draft"), send=_step("send")).compile(checkpointer)


def undrafted(checkpointer=None):
    return _chain(Trail, review=_ask("ask", "Send it?"), send=_step("send")).compile(checkpointer)


def alone(checkpointer=None, name="review"):
    return _chain(Trail, **{name: _ask("ask", "Send it?")}).compile(checkpointer)


def alone_renamed(checkpointer=None):
    return alone(checkpointer, "approve")


def _twice(state):
    _ran("twice")
    return {"log": [interrupt("First?"), interrupt("Second?")]}


def _late(node):
    def later(state):
        time.sleep(0.05)  # lets the sibling tasks store their writes
        return node(state)

    return later


def wide(checkpointer=None, names=("quick", "item", "ask", "merge"), key="notes"):
    """A finished task, a fan-out and a question, all before one join."""
    quick, item, ask, merge = names
    state = TypedDict("Wide", {"log": Annotated[list, operator.add], key: Annotated[list, operator.add]}, total=False)

    def each(given):
        _ran(f"item:{given[key][0]}")
        return {key: [interrupt("Item?") if given[key] == ["b"] else given[key][0]]}

    builder = StateGraph(state)
    builder.add_node("plan", lambda _: {key: ["planned"]}).add_node("early", _step("early"))
    builder.add_node(quick, _step("quick")).add_node(item, each).add_node(ask, _late(_twice))
    builder.add_node(merge, lambda state: {"log": ["merged " + " ".join(state[key])]})
    builder.add_edge(START, "plan").add_edge(START, "early").add_edge("plan", quick).add_edge("plan", ask)
    builder.add_conditional_edges("plan", lambda _: [Send(item, {key: [name]}) for name in "ab"], [item])
    return builder.add_edge(["early", quick, item, ask], merge).compile(checkpointer)


def wide_renamed(checkpointer=None):
    return wide(checkpointer, ("fast", "each", "inquire", "combine"), "remarks")


def wide_reworded(checkpointer=None):
    return wide(checkpointer, ("quick", "each_item", "inquire", "merge"))


def outer(checkpointer=None, names=("team", "confirm"), key="note", memory=None):
    state = TypedDict("Inner", {"log": list, key: str}, total=False)

    def write(_):
        _ran("write")
        return {key: "kept"}

    nodes = {"write": write, names[1]: lambda state: {"log": [interrupt("Go?"), state[key]]}}
    inner = _chain(state, **nodes).compile(memory)
    return _chain(Trail, before=_step("before"), **{names[0]: inner}, after=_step("after")).compile(checkpointer)


def outer_renamed(checkpointer=None):
    return outer(checkpointer, ("crew", "verify"), "memo")


def remembering(checkpointer=None):
    return outer(checkpointer, memory=True)


def remembering_renamed(checkpointer=None):
    return outer(checkpointer, ("crew", "verify"), "memo", memory=True)


class Order(BaseModel):
    item: str


class Purchase(BaseModel):
    item: str
    count: int = 1


def _extend(items, batches):
    return [*items, *(item for batch in batches for item in batch)]


def folded(checkpointer=None, key="orders", ask="ask", kind=Order):
    from langgraph.channels import DeltaChannel

    state = TypedDict("Folded", {key: Annotated[list, DeltaChannel(_extend)], "topic": str, "out": str}, total=False)

    def ship(state):
        interrupt("Ship?")
        return {"out": " ".join(f"{type(order).__name__}:{order.item}" for order in state[key])}

    nodes = {"a": lambda _: {key: [kind(item="tea")]}, "b": lambda _: {key: [kind(item="jam")]}, ask: ship}
    return _chain(state, **nodes).compile(checkpointer)


def folded_renamed(checkpointer=None):
    return folded(checkpointer, "purchases", "ship", Purchase)


class Query(BaseModel):
    topic: str
    log: list = []


class TenantQuery(Query):
    tenant: str


def _asks_for_tenant(schema):
    return _chain(schema, ask=lambda state: {"log": [interrupt("More?"), getattr(state, "tenant", None)]})


def untenanted(checkpointer=None):
    return _asks_for_tenant(Query).compile(checkpointer)


def tenanted(checkpointer=None):
    return _asks_for_tenant(TenantQuery).compile(checkpointer)


def untenanted_inside(checkpointer=None):
    return _chain(Trail, team=untenanted()).compile(checkpointer)


def tenanted_inside(checkpointer=None):
    return _chain(Trail, team=tenanted()).compile(checkpointer)


class Noted(Trail, total=False):
    note: Any


def noted(checkpointer=None, schema=Noted):
    nodes = {"first": lambda _: {"note": "n"} if schema is Noted else {}, "gate": _step("gate"), "last": _step("last")}
    return _chain(schema, **nodes).compile(checkpointer, interrupt_before=["gate"])


def unnoted(checkpointer=None):
    return noted(checkpointer, Trail)


_HIDDEN = {}


def delegating(checkpointer=None, name="tools"):
    """Its node calls a graph that LangGraph cannot reach, as a tool calls a subagent."""
    _HIDDEN["agent"] = lambda: folded(key="orders")

    def delegate(state, config: RunnableConfig):
        return {"log": [_HIDDEN["agent"]().invoke({"topic": "x"}, config)["out"]]}

    builder = _chain(Trail, model=_step("model"), **{name: delegate})
    return builder.add_edge(name, END).compile(checkpointer)


def delegating_renamed(checkpointer=None):
    return delegating(checkpointer, "act")
