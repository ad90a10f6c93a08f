"""Records `delta_leaks.db`. Run it with LangGraph 1.2.5, where a DeltaChannel takes in another branch's writes."""

import sqlite3
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    log: Annotated[list, DeltaChannel(lambda old, writes: [*old, *(item for write in writes for item in write)])]


if __name__ == "__main__":
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    nodes = [(name, lambda _, name=name: {"log": [name]}) for name in "abc"]
    graph = StateGraph(State).add_sequence(nodes).add_edge(START, "a").compile(SqliteSaver(connection))
    branches = {
        "edit": lambda old: graph.update_state(old, {"log": ["own"]}),
        "as_b": lambda old: graph.update_state(old, {"log": ["own"]}, "b"),
        "paused": lambda old: graph.update_state(old, {"log": ["own"]}, "b"),
        "replay": lambda old: graph.invoke(None, old),
        "input": lambda old: graph.invoke({"log": ["again"]}, old),
    }
    for thread_id, branch in branches.items():
        config = {"configurable": {"thread_id": thread_id}}
        graph.invoke({"log": ["in"]}, config, durability="sync", interrupt_before=["b"] * (thread_id == "paused"))
        branch(next(state.config for state in graph.get_state_history(config) if state.next == ("b",)))
        print(thread_id, graph.get_state(config).values["log"])
    connection.execute("VACUUM INTO ?", [str(Path(__file__).with_suffix(".db"))])
