"""Graphs that a user talks to, with a scripted chat model."""

import operator
from typing import Annotated, Literal, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from pydantic import BaseModel, Field

from tests.actions.agents import Scripted
from tests.support.zoo_graphs import _ran


class Mailer(Scripted):
    """Mails each name after "mail", and otherwise repeats what it was told last."""

    calls: str = "mail"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        _ran("model")
        last = messages[-1]
        names = last.text.split()[1:] if last.type == "human" and last.text.startswith("mail ") else []
        calls = [{"name": "mail", "args": {"to": name, "copies": 1}, "id": f"call-{name}"} for name in names]
        reply = AIMessage("" if calls else f"heard {last.text}", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def mail(to: str, copies: int) -> str:
    """Sends a mail."""
    _ran(f"mail:{to}:{copies}")
    if to == "nobody":
        raise RuntimeError("the server hung up")
    return f"sent to {to}"


def chat(checkpointer=None):
    return create_agent(Mailer(), [mail], checkpointer=checkpointer)


def deep(checkpointer=None):
    from deepagents import create_deep_agent

    return create_deep_agent(Mailer(), [mail], checkpointer=checkpointer)


def _approving(checkpointer, allowed=True, **options):
    approval = HumanInTheLoopMiddleware({"mail": allowed}, **options)
    return create_agent(Mailer(), [mail], middleware=[approval], checkpointer=checkpointer)


def batched(checkpointer=None):
    return _approving(checkpointer)


def per_call(checkpointer=None):
    return _approving(checkpointer, interrupt_mode="per_call")


def approve_only(checkpointer=None):
    return _approving(checkpointer, {"allowed_decisions": ["approve"]}, interrupt_mode="per_call")


def tool_node(checkpointer=None):
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([mail], handle_tool_errors=False))
    builder.add_node("agent", lambda state: {"messages": [Mailer().invoke(state["messages"])]})
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    return builder.compile(checkpointer)


class Added(TypedDict):
    messages: Annotated[list[AnyMessage], operator.add]


def _one(state, node, checkpointer, **options):
    return StateGraph(state).add_node("work", node).add_edge(START, "work").compile(checkpointer, **options)


def added(checkpointer=None):
    return _one(Added, lambda state: {"messages": [Mailer().invoke(state["messages"])]}, checkpointer)


def gated(checkpointer=None):
    return _one(MessagesState, lambda state: _ran("work"), checkpointer, interrupt_before=["work"])


class Order(BaseModel):
    item: str
    count: int = 1


def orders(checkpointer=None):
    return _one(Order, lambda state: {"count": state.count * 2}, checkpointer)


def shout(checkpointer=None):
    @entrypoint(checkpointer=checkpointer)
    def shouting(text: str):
        _ran("shouting")
        return text.upper()

    return shouting


class Answered(TypedDict, total=False):
    topic: str
    answer: object


def inbox(checkpointer=None):
    config = {"allow_accept": True, "allow_edit": True, "allow_respond": False, "allow_ignore": True}
    request = {"action_request": {"action": "mail", "args": {"to": "ada"}}, "config": config, "description": "Send it?"}
    return _one(Answered, lambda state: {"answer": interrupt([request])}, checkpointer)


def plain(checkpointer=None):
    return _one(Answered, lambda state: {"answer": interrupt("Well?")}, checkpointer)


class Review(BaseModel):
    approved: bool = True
    risk: Literal["low", "high"]
    limit: int = Field(description="In euros")
    note: str | None = None


def reviewed(checkpointer=None):
    def ask(state):
        return {"answer": interrupt("Refund?", response_schema=Review).model_dump()}

    return _one(Answered, ask, checkpointer)
