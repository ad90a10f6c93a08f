"""An application that the tests copy into a project. Each import, and each refund, leaves a line in a file."""

import os
import time
from pathlib import Path
from typing import TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, StateGraph

HERE = Path(__file__).parent


def note(name, text):
    with (HERE / name).open("a") as file:
        file.write(f"{text}\n")


def wait_while(name):
    while (HERE / name).exists():
        time.sleep(0.02)


note("imports", os.getpid())
print("printed by the import")
wait_while("hold-import")


class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        call = {"name": "refund", "args": {"amount": 42}, "id": f"call-{len(messages)}"}
        wants_refund = messages[-1].text == "Refund"
        reply = AIMessage("", tool_calls=[call]) if wants_refund else AIMessage(f"Heard: {messages[-1].text}")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def refund(amount: int):
    """Refunds an order."""
    note("refunds", amount)
    print('{"jsonrpc": "2.0", "id": 1, "result": {}}')
    os.write(1, b"straight to the descriptor\n")
    return f"sent ${amount}"


def agent(checkpointer=None):
    middleware = [HumanInTheLoopMiddleware({"refund": True})]
    return create_agent(Model(), [refund], system_prompt="Be brief.", middleware=middleware, checkpointer=checkpointer)


class Job(TypedDict, total=False):
    divisor: int
    password: str
    command: list
    result: int
    is_sent: bool


def divide(state, config):
    note("running", os.getpid())
    print("key is", config["configurable"].get("api_key"))
    wait_while("hold-node")
    return {"result": 12 // state["divisor"]}


def job(checkpointer=None):
    steps = [("divide", divide), ("send", lambda _: {"is_sent": True})]
    return StateGraph(Job).add_sequence(steps).add_edge(START, "divide").compile(checkpointer)


def count(state):
    note("running", os.getpid())
    time.sleep(0.05)
    return {"result": state["result"] + 1}


def endless(checkpointer=None):
    return StateGraph(Job).add_node(count).add_edge(START, "count").add_edge("count", "count").compile(checkpointer)
