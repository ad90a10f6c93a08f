"""The application of `install-beside`. Run as a script, it leaves a thread that failed in its second node."""

import operator
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    log: Annotated[list[str], operator.add]


def fetch(state: State) -> State:
    return {"log": ["fetch"]}


def send(state: State) -> State:
    if __name__ == "__main__":
        raise ConnectionError("the mail server is down")
    return {"log": ["send"]}


builder = StateGraph(State).add_sequence([fetch, send]).add_edge(START, "fetch")

if __name__ == "__main__":
    with SqliteSaver.from_conn_string("app.db") as saver, suppress(ConnectionError):
        builder.compile(saver).invoke({"log": []}, {"configurable": {"thread_id": "t"}})
