"""A graph whose routers the config lays out. TROUBLE names the nodes and routers that raise."""

import os

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from tests.support.zoo_graphs import Trail, _ran, _step

ROUTES = {"x": "x", "y": "y", "z": "z", "end": END, "send": [Send("z", {}), Send("z", {})]}


def _trouble(name):
    if name in os.environ.get("TROUBLE", "").split():
        raise RuntimeError(f"{name} is down")


def routed(checkpointer, config):
    """`pay` has routers, and perhaps a `goto` and a plain edge. `beside` runs in the same step."""
    given = config["configurable"]

    def pay(_):
        _trouble("pay")
        _ran("pay")
        return Command(update={"log": ["pay"]}, goto=ROUTES[given["goto"]] if given["goto"] else ())

    def router(name, says):
        def route(state):
            _trouble(name)
            assert state["log"] == ["pay"]
            return ROUTES[says]

        route.__name__ = name
        return route

    def beside(_):
        _trouble("beside")

    builder = StateGraph(Trail).add_node(pay).add_node(beside).add_edge(START, "pay").add_edge(START, "beside")
    for name in "xyz":
        builder.add_node(name, _step(name))
    if given["edge"]:
        builder.add_edge("pay", given["edge"])
    for number, says in enumerate(given["routers"].split()):
        builder.add_conditional_edges("pay", router(f"router{number}", says), [*"xyz", END] if given["ends"] else None)
    return builder.compile(checkpointer)


def says_y(checkpointer, config):
    """The same graph, whose router now says something else."""
    return routed(checkpointer, {"configurable": {**config["configurable"], "routers": "y"}})


def says_z_y(checkpointer, config):
    return routed(checkpointer, {"configurable": {**config["configurable"], "routers": "z y"}})
