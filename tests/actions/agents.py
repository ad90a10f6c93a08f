"""Agents as LangChain builds them, with a scripted chat model."""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, tool

from tests.support.zoo_graphs import _ran


class Scripted(BaseChatModel):
    """Calls its tool with the user's words, then repeats the result."""

    calls: str

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        _ran(f"model:{self.calls}")
        last = messages[-1]
        call = {"name": self.calls, "args": {"to": last.content}, "id": f"call{len(messages)}"}
        reply = AIMessage(last.content) if last.type == "tool" else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def mail(to: str) -> str:
    """Sends a mail."""
    _ran(f"mail:{to}")
    return f"sent to {to}"


def _approving(checkpointer, tools=(mail,), *middleware):
    approval = HumanInTheLoopMiddleware(interrupt_on={"mail": True})
    return create_agent(Scripted(calls="mail"), tools, middleware=[approval, *middleware], checkpointer=checkpointer)


def assistant(checkpointer=None):
    return _approving(checkpointer)


def per_call(checkpointer=None):
    approval = HumanInTheLoopMiddleware(interrupt_on={"mail": True}, interrupt_mode="per_call")
    return create_agent(Scripted(calls="mail"), [mail], middleware=[approval], checkpointer=checkpointer)


def with_async_tool(checkpointer=None):
    async def send(to: str) -> str:
        return mail.func(to)

    return _approving(checkpointer, [StructuredTool.from_function(coroutine=send, name="mail", description="Mails.")])


def with_async_middleware(checkpointer=None):
    class Async(AgentMiddleware):
        async def awrap_model_call(self, request, handler):
            return await handler(request)

    return _approving(checkpointer, [mail], Async())


def with_sync_middleware(checkpointer=None):
    class Sync(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request)

    return _approving(checkpointer, [mail], Sync())


def supervisor(checkpointer=None):
    agents = {"helper": assistant()}

    @tool
    def delegate(to: str) -> str:
        """Hands the work to another agent."""
        return agents["helper"].invoke({"messages": [("user", to)]})["messages"][-1].content

    return create_agent(Scripted(calls="delegate"), [delegate], checkpointer=checkpointer)
