"""Random graphs, and random ways to run them, each decided by a seed."""

import contextlib
import functools
import operator
import random
from typing import Annotated, TypedDict

from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt

NAMES = [
    "a",
    "b",
    "a+b",
    "c++",
    "+",
    "tools",
    "join",
    "branch",
    "two words",
    "x, y",
    "[/b]",
    "ノード",
    "_p",
    "0",
    "log2",
]
ROUNDS = 30


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]


class Trouble(Exception):
    pass


def build(rng, checkpointer=None, depth=0):
    names = rng.sample(NAMES, rng.randint(2, 7 - 2 * depth))
    builder = StateGraph(Log)
    for position, name in enumerate(names):
        is_subgraph = depth < 2 and rng.random() < 0.12
        action = _as_node(build(rng, depth=depth + 1)) if is_subgraph else _node(rng, name, names[position + 1 :])
        handler = _node(rng, f"after {name}", []) if rng.random() < 0.15 else None
        builder.add_node(name, action, defer=rng.random() < 0.15, error_handler=handler)
    builder.add_edge(START, names[0])
    for position, name in enumerate(names[1:], 1):
        earlier, kind = names[:position], rng.random()
        if kind < 0.3 and position > 1:
            builder.add_edge(rng.sample(earlier, rng.randint(2, min(position, 3))), name)
        if kind > 0.2:
            builder.add_edge(rng.choice([START, *earlier]), name)
    for name in rng.sample(names, rng.randint(0, 2)):
        builder.add_conditional_edges(name, _router(rng, names))
    breakpoints = rng.sample(names, 1) if rng.random() < 0.2 else None
    return builder.compile(checkpointer, interrupt_before=breakpoints)


def _as_node(subgraph):
    return lambda _: {"log": subgraph.invoke({"log": []})["log"][-1:]}


def _node(rng, name, later):
    kind = rng.choices(["plain", "silent", "fails", "asks", "goto"], [8, 1, 2, 2, 1])[0]
    target = rng.choice([*later, END])
    failures = iter(range(rng.randint(1, 2)))

    def node(_):
        if kind == "fails" and next(failures, None) is not None:
            raise Trouble(name)
        if kind == "asks":
            return {"log": [f"{name}={interrupt({'from': name})}"]}
        if kind == "goto":
            return Command(update={"log": [name]}, goto=target)
        return None if kind == "silent" else {"log": [name]}

    return node


def _router(rng, names):
    targets, sends = rng.sample(names, rng.randint(1, 2)), rng.random() < 0.5
    turns = iter(range(rng.randint(1, 2)))

    def route(_):
        if next(turns, None) is None:
            return END
        return [Send(target, {"log": []}) for target in targets * 2] if sends else targets

    return route


def exercise(rng, graph, config):
    """Starts a run, then resumes, answers, replays, edits, copies or restarts it a few times."""
    config = {**config, "recursion_limit": ROUNDS}
    invoke = functools.partial(graph.invoke, durability=rng.choice(["async", "async", "async", "exit"]))
    for turn in range(rng.randint(1, 6)):
        move = rng.choice(["go on", "go on", "go on", "replay", "edit", "copy", "input"]) if turn else "input"
        with contextlib.suppress(Trouble, GraphRecursionError, InvalidUpdateError):
            if move == "input":
                invoke({"log": ["in"]}, config)
            elif move == "go on":
                answers = {asked.id: "yes" for asked in graph.get_state(config).interrupts if rng.random() < 0.8}
                invoke(Command(resume=answers) if answers else None, config)
            else:
                past = rng.choice(list(graph.get_state_history(config))).config
                if move == "edit":
                    graph.update_state(past, {"log": ["edit"]}, rng.choice([n for n in graph.nodes if n != START]))
                elif move == "copy":
                    graph.update_state(past, None, "__copy__")
                else:
                    invoke(None, {**past, "recursion_limit": ROUNDS})


def run(seed, checkpointer, config):
    rng = random.Random(seed)
    graph = build(rng, checkpointer)
    exercise(rng, graph, config)
    return graph
