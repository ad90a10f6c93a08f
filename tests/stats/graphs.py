"""Graphs whose true times and token counts are known. As a program, it runs `sleeper` until it is killed."""

import contextlib
import os
import signal
import sys
import time
import uuid
from typing import TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

NAP = 0.1
BILL = []
"""The name, input tokens and output tokens of each call that a `Billed` model has answered."""


class Billed(BaseChatModel):
    """Makes the tool calls of one entry of `turns` at a time, and then says "done"."""

    model: str
    turns: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "billed"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        turn = sum(message.type == "ai" for message in messages)
        wanted = self.turns[turn] if turn < len(self.turns) else []
        calls = [{"name": name, "args": arguments, "id": uuid.uuid4().hex} for name, arguments in wanted]
        return ChatResult(generations=[ChatGeneration(message=billed_reply(self.model, calls))])


def billed_reply(model="big", calls=()):
    read, written = 100 + 7 * len(BILL), 10 + len(BILL)
    BILL.append((model, read, written))
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    text = "" if calls else "done"
    return AIMessage(text, tool_calls=list(calls), usage_metadata=usage, response_metadata={"model_name": model})


def billed():
    """By model: the calls, and the tokens in and out."""
    by_model = {name: [call for call in BILL if call[0] == name] for name, _, _ in BILL}
    return {name: (len(its), sum(c[1] for c in its), sum(c[2] for c in its)) for name, its in by_model.items()}


def lookup(order: str) -> str:
    """Looks an order up."""
    if order == "boom":
        raise TimeoutError("the shop is down")
    return "not found"


def deep_agent(checkpointer=None):
    from deepagents import create_deep_agent

    helper = Billed(model="small", turns=[[("lookup", {"order": "a"})], [("lookup", {})]])
    subagent = {"name": "researcher", "description": "d", "system_prompt": "p", "model": helper, "tools": [lookup]}
    tasks = [("task", {"description": topic, "subagent_type": "researcher"}) for topic in ("France", "Spain")]
    return create_deep_agent(Billed(model="big", turns=[tasks]), subagents=[subagent], checkpointer=checkpointer)


class State(TypedDict, total=False):
    trouble: str
    other: str


def sleeper(checkpointer=None, **options):
    def slow(state):
        if state["trouble"] == "ask":
            interrupt("Go on?")
        elif os.environ.get("STATS_FAULT") == "raise":
            raise RuntimeError("no luck")
        elif os.environ.get("STATS_FAULT") == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(NAP)

    nodes = [("first", lambda _: {"other": "x"}), ("slow", slow), ("last", lambda _: {"other": "y"})]
    return StateGraph(State).add_sequence(nodes).add_edge(START, "first").compile(checkpointer, **options)


def fan(checkpointer=None):
    def fickle(_):
        if os.environ.get("STATS_FAULT"):
            time.sleep(NAP)
            raise RuntimeError("no luck")

    builder = StateGraph(State).add_node("steady", lambda _: {"other": "x"}).add_node(fickle)
    return builder.add_edge(START, "steady").add_edge(START, "fickle").compile(checkpointer)


if __name__ == "__main__":
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.sqlite import SqliteSaver

    kind = PostgresSaver if sys.argv[1].startswith("postgres") else SqliteSaver
    with contextlib.ExitStack() as stack:
        saver = stack.enter_context(kind.from_conn_string(sys.argv[1]))
        sleeper(saver).invoke({"trouble": ""}, {"configurable": {"thread_id": "t"}}, durability="sync")
