"""What the tests' server runs. A node fails while the file that its state names exists, or waits for it to go."""

import operator
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt


class State(TypedDict, total=False):
    item: str
    count: int
    outage: str
    gate: str
    log: Annotated[list, operator.add]


@dataclass
class Customer:
    name: str = "nobody"
    api_key: str = ""


def logs(name):
    return lambda state: {"log": [name]}


def check(state, detail=""):
    if Path(state.get("outage", "/absent")).exists():
        raise ConnectionError(f"the warehouse is down{detail}")


def pack(state, runtime: Runtime[Customer]):
    while Path(state.get("gate", "/absent")).exists():
        time.sleep(0.02)
    runtime.store.put(("orders", runtime.context.name), "last", {"item": state["item"]})
    return {"log": ["pack"]}


def ship(state, runtime: Runtime[Customer]):
    check(state, f" for {runtime.context.api_key}")
    return {"log": [f"{state['item']} to {runtime.context.name}"], "count": state.get("count", 0) + 1}


def ask(state):
    return {"log": [interrupt(f"Ship {state['item']}?")]}


def flaky(state):
    check(state)
    return {"log": ["flaky"]}


def route(state):
    check(state)
    return "last"


def builder(**nodes):
    made = StateGraph(State, Customer)
    for name, node in nodes.items():
        made.add_node(name, node or logs(name))
    return made


def chain(**nodes):
    made = builder(**nodes)
    for source, target in zip([START, *nodes], nodes, strict=False):
        made.add_edge(source, target)
    return made


orders = chain(pack=pack, ship=ship, bill=None).compile()
review = chain(first=None, approval=chain(draft=None, ask=ask).compile(), last=None).compile()
joined = builder(a=None, b=None, c=ask).add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "c").compile()
siblings = builder(good=None, flaky=flaky, last=None).add_edge(START, "good").add_edge(START, "flaky")
siblings = siblings.add_edge("good", "last").compile()
routed = chain(first=None).add_node("last", logs("last")).add_conditional_edges("first", route, ["last", END]).compile()
fanned = builder(ask=ask).add_conditional_edges(
    START, lambda _: [Send("ask", {"item": item}) for item in "xy"], ["ask"]
)
fanned = fanned.compile()
branching = chain(first=None).add_node("few", logs("few")).add_node("many", logs("many"))
branching = branching.add_conditional_edges("first", lambda s: "many" if s["count"] > 1 else "few", ["few", "many"])
branching = branching.compile()
counting = chain(add=lambda state: {"count": state["count"] - 1})
counting = counting.add_conditional_edges("add", lambda state: "add" if state["count"] else END).compile()


def grow(state):
    return {"count": state["count"] - 1, "item": "tea", "log": [f"{state['count']:.<1000}"]}


growing = chain(before=chain(inner=None).compile(), grow=grow).add_node("after", chain(ask=ask).compile())
growing = growing.add_conditional_edges(
    "grow", lambda s: "grow" if s["count"] else "after", ["grow", "after"]
).compile()
uneven = chain(a=None, b=None).add_node("x", logs("x")).add_node("c", flaky).add_edge(START, "x")
uneven = uneven.add_edge(["x", "b"], "c").compile()
jumping = builder(last=None).add_node("first", lambda _: Command(goto="last"), destinations=("last",))
jumping = jumping.add_edge(START, "first").compile()


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        last = messages[-1]
        calls = [{"id": f"call-{len(messages)}", "name": "refund", "args": {"order": 7}}] * ("refund" in last.text)
        usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
        reply = AIMessage("" if calls else f"Noted: {last.text}", tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def refund(order: int) -> str:
    """Pays an order back."""
    return f"paid {order} back"


agent = create_agent(Scripted(), [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})])
