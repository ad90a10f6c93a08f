"""The support agent of the manual, with two bugs on purpose. Its model is scripted, so it needs no key."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

PROMPT = "You help the customers of a shop."
ORDERS = {"A7": {"item": "lamp", "price": 1990}, "B8": {"item": "desk", "price": 24900}}


def lookup_order(order_id: str) -> dict:
    """Finds an order."""
    return ORDERS[order_id]


def refund(order_id: str) -> str:
    """Pays an order back."""
    return f"Refunded {order_id}"


class Scripted(BaseChatModel):
    """Calls a tool on the last word of a request, and reads prices as cents only if its prompt says so."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages))])

    def reply(self, messages):
        prompt, last = messages[0].text, messages[-1]
        if last.type == "human":
            name = "refund" if "refund" in last.text.lower() else "lookup_order"
            arguments = {"order_id": last.text.split()[-1].strip("?.")}
            return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call_{len(messages)}"}])
        for order in ORDERS.values():
            if order["item"] in last.text:
                price = order["price"] / 100 if "cents" in prompt else order["price"]
                return AIMessage(f"Your {order['item']} cost ${price:,.2f}.")
        return AIMessage(last.text)


graph = create_agent(
    Scripted(),
    tools=[lookup_order, refund],
    system_prompt=PROMPT,
    middleware=[HumanInTheLoopMiddleware({"refund": True})],
)
