"""Graphs in which `charge` fails and has an error handler, beside a fragile `ship`."""

from typing import Annotated

from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from typing_extensions import TypedDict

from tests.actions.graphs import _fail, _fragile
from tests.support.zoo_graphs import Trail, _ran, _step


class Deltas(TypedDict, total=False):
    topic: str
    log: Annotated[list, DeltaChannel(lambda log, writes: [*(log or []), *(line for w in writes for line in w)])]


def _charge(_):
    _ran("charge")
    raise RuntimeError("card declined")


def _refund(_):
    _ran("refund")
    return Command(update={"log": ["refund"]}, goto="apologize")


def _shop(handler=_refund, state=Trail):
    builder = StateGraph(state).add_node("charge", _charge, error_handler=handler, input_schema=state)
    builder.add_node("ship", _fragile("ship")).add_node("apologize", _step("apologize"))
    return builder.add_edge(START, "charge").add_edge(START, "ship")


def refunds(checkpointer=None):
    return _shop().compile(checkpointer)


def refunds_in_deltas(checkpointer=None):
    return _shop(state=Deltas).compile(checkpointer)


def refunds_by_default(checkpointer=None):
    return _shop(None).set_node_defaults(error_handler=_refund_or_fail).compile(checkpointer)


def _refund_or_fail(state, config):
    if config["metadata"]["langgraph_path"][1] == "ship":
        _fail("ship")
    return _refund(state)


def refunds_inside(checkpointer=None):
    return StateGraph(Trail).add_node("shop", refunds()).add_edge(START, "shop").compile(checkpointer)


def cannot_refund(checkpointer=None):
    return _shop(lambda state: _fail("refund") or _refund(state)).compile(checkpointer)


def asks_to_refund(checkpointer=None):
    return _shop(lambda _: {"log": [interrupt("Refund?")]}).compile(checkpointer)


def fails_on_its_answer(checkpointer=None):
    return _shop(lambda _: {"log": [str(int(interrupt("How much?")))]}).compile(checkpointer)


def asks_twice_to_refund(checkpointer=None):
    return _shop(lambda _: {"log": [interrupt("Refund?"), interrupt("Refund?")]}).compile(checkpointer)
