"""Real agents with scripted models, whose threads the tests of summaries and of the timeline read."""

import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware, TodoListMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

CONFIG = {"configurable": {"thread_id": "t"}}


class Scripted(BaseChatModel):
    """Each line of its script is a reply, or a list of tool calls as (name, arguments)."""

    script: list

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, *_, **__):
        line = self.script.pop(0)
        calls = [] if isinstance(line, str) else [{"name": n, "args": a, "id": uuid.uuid4().hex} for n, a in line]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else line, tool_calls=calls))])


def lookup_order(order: str):
    """Looks an order up."""
    if order == "FR":
        raise TimeoutError("no answer")
    return "not found" if order == "ZZ" else "delivered"


def refund(order: str, amount: int):
    """Refunds an order."""
    return f"sent ${amount}"


def say(graph, text, config=CONFIG, **options):
    graph.invoke({"messages": [{"role": "user", "content": text}]}, config, **options)


def support_chat(saver, **options):
    """Two turns. The second waits for the approval of a refund."""
    script = [
        [("lookup_order", {"order": "ZZ"})],
        "No such order.",
        [("refund", {"order": "A1", "amount": 42})],
        "Done.",
    ]
    middleware = [
        TodoListMiddleware(),
        HumanInTheLoopMiddleware({"refund": True}),
        ModelCallLimitMiddleware(run_limit=9),
    ]
    graph = create_agent(Scripted(script=script), [lookup_order, refund], middleware=middleware, checkpointer=saver)
    say(graph, "Where is ZZ?", **options)
    say(graph, "Refund A1", **options)
    return graph


def deep_agent(saver, orders=("A1", "ZZ"), **options):
    from deepagents import create_deep_agent

    subagents = [
        {
            "name": f"clerk-{order}",
            "description": "Checks an order.",
            "system_prompt": "Check it.",
            "model": Scripted(script=[[("lookup_order", {"order": order})], f"{order} is checked."]),
            "tools": [lookup_order],
        }
        for order in orders
    ]
    calls = [("task", {"description": f"Check {order}", "subagent_type": f"clerk-{order}"}) for order in orders]
    model = Scripted(script=[calls, "All checked."])
    say(create_deep_agent(model, subagents=subagents, checkpointer=saver), "Check my orders", **options)


def swarm(saver, **options):
    """`triage` hands off to `billing` from a tool, with the whole conversation."""

    def transfer(runtime: ToolRuntime):
        """Hands the customer over."""
        messages = [*runtime.state["messages"], ToolMessage("Transferred", tool_call_id=runtime.tool_call_id)]
        return Command(goto="billing", graph=Command.PARENT, update={"messages": messages})

    script = [[("lookup_order", {"order": "A1"})], [("transfer", {})]]
    builder = StateGraph(MessagesState).add_node(
        "triage", create_agent(Scripted(script=script), [lookup_order, transfer])
    )
    builder.add_node("billing", create_agent(Scripted(script=["Refunded."]), [])).add_edge(START, "triage")
    say(builder.compile(checkpointer=saver), "Refund A1", **options)
