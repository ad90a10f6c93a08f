"""Threads of awkward shapes, each from a real run, and each in a file of its own. Most are named `t`."""

import contextlib
import operator
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt

THREAD: Any = {"configurable": {"thread_id": "t"}, "recursion_limit": 100_000}
WIDTHS = (500, 2500, 5000)


class Work(TypedDict, total=False):
    n: int
    text: str
    log: Annotated[list[Any], operator.add]


def _chain(*nodes: tuple[str, Any]) -> Any:
    return StateGraph(Work).add_sequence(nodes).add_edge(START, nodes[0][0])


def _fan_out(worker: Any, width: int) -> Any:
    builder = _chain(("plan", lambda _: {"n": 0})).add_node("work", worker)
    return builder.add_conditional_edges("plan", lambda _: [Send("work", {"n": n}) for n in range(width)])


def small() -> Any:
    return _chain(*((name, lambda state: {"n": state["n"] + 1, "log": ["step"]}) for name in "abc"))


def tasks() -> Any:
    return _fan_out(lambda task: {"log": [f"result {task['n']}"]}, 2000)


def wide() -> Any:
    """As many tasks as the input's `n`. Every second one asks a question."""
    builder = _chain(("plan", lambda _: {"text": "A plan."}))
    builder.add_node("work", lambda task: {"log": [interrupt("May I?") if task["n"] % 2 else task["n"]]})
    return builder.add_conditional_edges("plan", lambda state: [Send("work", {"n": n}) for n in range(state["n"])])


def steps() -> Any:
    builder = _chain(("tick", lambda state: {"n": state["n"] + 1}))
    return builder.add_conditional_edges("tick", lambda state: "tick" if state["n"] < 20_000 else END)


def subgraphs() -> Any:
    inner = _chain(("inner", lambda task: {"log": [task["n"]]})).compile()
    return _fan_out(lambda task: {"log": inner.invoke(task)["log"]}, 3000)


def value() -> Any:
    return _chain(("fetch", lambda _: {"text": "fifty megabytes of words\n" * 2_000_000}), ("use", lambda _: {"n": 1}))


def _start(graph: Any) -> None:
    graph.invoke({"n": 0}, THREAD, durability="sync")


def _branch(graph: Any) -> None:
    _start(graph)
    past = list(graph.get_state_history(THREAD))
    for n in range(300):
        graph.invoke(None, graph.update_state(past[1 + n % 2].config, {"n": n}))


def _each_width(graph: Any) -> None:
    for width in WIDTHS:
        graph.invoke({"n": width}, {"configurable": {"thread_id": str(width)}})


SHAPES: dict[str, tuple[Callable[[], Any], Callable[[Any], None]]] = {
    "small": (small, _start),
    "tasks": (tasks, _start),
    "wide": (wide, _each_width),
    "branches": (small, _branch),
    "steps": (steps, _start),
    "subgraphs": (subgraphs, _start),
    "value": (value, _start),
}


def write_shape(name: str, path: Path) -> None:
    build, run = SHAPES[name]
    with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        run(build().compile(SqliteSaver(connection)))
