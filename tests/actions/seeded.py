"""Random graphs whose every decision follows from the seed and the state, so that any process builds the same one."""

import operator
import random
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from tests.actions.graphs import _fail
from tests.support.zoo_graphs import _ran


class State(TypedDict, total=False):
    topic: str
    log: Annotated[list, operator.add]


def seeded(checkpointer, config):
    given = config["configurable"]
    return _build(random.Random(given["seed"]), "", given.get("is_async", False), checkpointer)


def _build(rng, prefix, is_async, checkpointer=None):
    """Edges lead forwards, and a router leads back only while the log is short, so every run ends."""
    names = [f"{prefix}{letter}" for letter in "abcdef"[: rng.randint(2, 6 - 2 * len(prefix))]]
    builder = StateGraph(State)
    for position, name in enumerate(names):
        if len(prefix) < 2 and rng.random() < (0.08 if prefix else 0.18):
            node = _subgraph_node(rng, name, is_async)
        else:
            node = _node(rng, name, names[position + 1 :], is_async)
        builder.add_node(name, node, defer=rng.random() < 0.12)
    builder.add_edge(START, names[0])
    for position, name in enumerate(names[1:], 1):
        earlier, kind = names[:position], rng.random()
        if kind < 0.3 and position > 1:
            builder.add_edge(rng.sample(earlier, 2), name)
        else:
            builder.add_edge(rng.choice([START, *earlier, *earlier]), name)
    for name in rng.sample(names[:-1], rng.randint(0, min(2, len(names) - 1))):
        builder.add_conditional_edges(name, _router(rng, names[names.index(name) + 1 :]))
    if rng.random() < 0.3:
        builder.add_conditional_edges(names[-1], lambda state: names[0] if 0 < len(state["log"]) < 4 else END)
        builder.add_node(f"{prefix}tick", lambda _: {"log": ["tick"]}).add_edge(names[0], f"{prefix}tick")
    gate = {rng.choice(["interrupt_before", "interrupt_after"]): rng.sample(names, 1)} if rng.random() < 0.2 else {}
    return builder.compile(checkpointer, **gate)


def _subgraph_node(rng, name, is_async):
    first, second = _build(rng, name, is_async), _build(rng, name.upper(), is_async)
    calls = rng.choice(["1", "1", "2", "11", "12", "21"])
    asks = rng.choice([None, None, "before", "after"])

    def ask(when):
        return [interrupt(name)] if asks == when else []

    def node(state):
        log = ask("before")
        for call in calls:
            log += (first if call == "1" else second).invoke({"log": []})["log"]
        return {"log": [f"{name}({' '.join(log + ask('after'))})"]}

    async def async_node(state):
        log = ask("before")
        for call in calls:
            log += (await (first if call == "1" else second).ainvoke({"log": []}))["log"]
        return {"log": [f"{name}({' '.join(log + ask('after'))})"]}

    return async_node if is_async else node


def _node(rng, name, later, is_async):
    kind = rng.choices(["plain", "silent", "fails", "asks", "asks twice", "goto"], [6, 1, 3, 2, 0.5, 1])[0]
    target = rng.choice([*later, END])

    def node(state):
        if kind == "fails":
            _fail(name)
        answers = [interrupt(f"{name}{n}") for n in range({"asks": 1, "asks twice": 2}.get(kind, 0))]
        _ran(name)
        update = {"log": ["-".join([name, str(len(state["log"])), *answers])]}
        return None if kind == "silent" else Command(update=update, goto=target) if kind == "goto" else update

    async def async_node(state):
        return node(state)

    return async_node if is_async else node


def _router(rng, later):
    targets, sends = [rng.choice([*later, END]) for _ in range(3)], rng.random() < 0.5

    def route(state):
        target = targets[len(state["log"]) % 3]
        return [Send(target, {"log": ["sent"] * n}) for n in range(2)] if sends and target != END else target

    return route
