"""Writes the two large checkpoint files on which speed is judged, and holds their graphs.

Usage: python -m benchmarks.workloads fleet FILE [THREADS]   a support desk: 27,000 tickets of 7 checkpoints, 1.4 GB
       python -m benchmarks.workloads long FILE [STEPS]      one chat thread: 1,500 steps, a message each, about 0.8 GB
The fleet is 100 real runs (1 failed, 3 waiting for a person) whose rows are repeated under new thread ids.
"""

import contextlib
import random
import sqlite3
import sys
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages
from langgraph.types import interrupt

WORDS = [
    "refund",
    "invoice",
    "outage",
    "password",
    "shipment",
    "account",
    "upgrade",
    "delay",
    "charge",
    "region",
    "plan",
    "order",
]
TEMPLATES = 100
rng = random.Random(7)


class Ticket(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    fate: str
    steps: int


def _text(words):
    return " ".join(rng.choices(WORDS, k=words))


def desk(checkpointer=None, *, asking="escalate"):
    def stage(name):
        def node(state):
            if name == "notify" and state["fate"] == "fail":
                raise TimeoutError("notify got no answer")
            if name == asking and state["fate"] == "wait":
                interrupt("Refund this customer?")
            return {"messages": [AIMessage(_text(130), name=name)]}

        return node

    names = ("classify", "retrieve", "draft", asking, "notify")
    builder = StateGraph(Ticket).add_sequence([(name, stage(name)) for name in names])
    return builder.add_edge(START, names[0]).compile(checkpointer)


def desk_after_deploy():
    return desk(asking="approve")


def talker(checkpointer=None):
    builder = StateGraph(Ticket).add_node("talk", lambda _: {"messages": [AIMessage(_text(70))]})
    builder.add_conditional_edges("talk", lambda s: "talk" if len(s["messages"]) <= s["steps"] else END)
    return builder.add_edge(START, "talk").compile(checkpointer)


def ticket(number):
    fate = {0: "fail", 1: "wait", 2: "wait", 3: "wait"}.get(number, "")
    return {"messages": [HumanMessage(_text(130))], "fate": fate}


def write_fleet(conn, threads=27_000):
    source = sqlite3.connect(":memory:", check_same_thread=False)
    graph = desk(SqliteSaver(source))
    for n in range(TEMPLATES):
        with contextlib.suppress(TimeoutError):
            graph.invoke(ticket(n), {"configurable": {"thread_id": str(n)}})
    tables = {
        table: [
            source.execute(f"SELECT * FROM {table} WHERE thread_id = ?", (str(n),)).fetchall() for n in range(TEMPLATES)
        ]
        for table in ("checkpoints", "writes")
    }
    SqliteSaver(conn).setup()
    for n in range(threads):
        for table, templates in tables.items():
            rows = [(f"ticket-{n}", *row[1:]) for row in templates[n % TEMPLATES]]
            conn.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        if n % 1000 == 0:
            conn.commit()
    conn.commit()


def write_long(conn, steps=1_500):
    config = {"configurable": {"thread_id": "long"}, "recursion_limit": steps + 10}
    talker(SqliteSaver(conn)).invoke({"messages": [HumanMessage("Go on.")], "steps": steps}, config, durability="sync")


if __name__ == "__main__":
    kind, path, *size = sys.argv[1:]
    with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        {"fleet": write_fleet, "long": write_long}[kind](connection, *map(int, size))
