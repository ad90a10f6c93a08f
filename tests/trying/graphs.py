"""Applications to try. A value in the config stands for an edit of the code, so that one worker serves many tests."""

import asyncio
import operator
import os
import sqlite3
import threading
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config, get_store
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.sqlite import SqliteStore
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt


def today(key, default=None):
    return get_config()["configurable"].get(key, default)


def effect(name):
    with Path(today("log")).open("a") as log:
        print(name, file=log)


class Numbers(TypedDict, total=False):
    n: int
    notes: Annotated[list, operator.add]


def divide(state):
    effect("divide")
    match today("trouble"):
        case "hang":
            print("hanging")
            time.sleep(600)
        case "crash":
            os._exit(7)
        case "killed":
            os.kill(os.getpid(), 9)
        case "exit":
            raise SystemExit(3)
        case "flood":
            for n in range(5000):
                print(f"\x1b[2J[/bold] line {n}")
        case "vary":
            return {"n": len(Path(today("log")).read_text().split()) // 3}
        case "unstorable":
            return {"n": object()}
        case "secret":
            return {"notes": [f"used {today('api_key')}"]}
    return {"n": state["n"] // today("by", 2)}


def numbers():
    graph = StateGraph(Numbers).add_node(divide, cache_policy=CachePolicy()).add_edge(START, "divide")
    for name in ("big", "small"):
        graph.add_node(name, lambda _, name=name: effect(name) or {"notes": [name]})
    graph.add_conditional_edges("divide", lambda state: "big" if str(state["n"]) >= today("limit", "4") else "small")
    return graph.compile(cache=InMemoryCache())


def fan_out():
    def square(n):
        effect(f"square{n}")
        return {"notes": [n * n + today("plus", 0) + 0 // (n - today("bad", 0))]}

    graph = StateGraph(Numbers).add_node(square).add_node("total", lambda state: {"n": sum(state["notes"])})
    graph.add_conditional_edges(START, lambda state: [Send("square", n) for n in (1, 2, 3)])
    return graph.add_edge("square", "total").compile()


def asking():
    def ask(_):
        return {"notes": [interrupt("first?"), interrupt("second?")]}

    return StateGraph(Numbers).add_node(ask).add_edge(START, "ask").compile()


def nested():
    return StateGraph(Numbers).add_node("inner", numbers()).add_edge(START, "inner").compile()


def with_memory():
    def note(state):
        return {"notes": [state["n"]]}

    inner = StateGraph(Numbers).add_node(note).add_edge(START, "note").compile(checkpointer=True)
    graph = StateGraph(Numbers).add_node("outer", lambda state: {"notes": [inner.invoke({"n": state["n"]})["notes"]]})
    return graph.add_edge(START, "outer").compile()


def routed():
    graph = StateGraph(Numbers).add_node("first", lambda _: {"n": 1}).add_node("last", lambda _: None)
    return (
        graph.add_edge(START, "first").add_conditional_edges("first", lambda _: 1 // today("by") and "last").compile()
    )


def functional():
    @task
    def halve(n):
        effect("halve")
        return n // today("by", 2)

    @entrypoint()
    def flow(given):
        return halve(given["n"]).result()

    return flow


def remembering():
    def remember(_):
        if not today("remembers"):
            return {"notes": []}
        with closing(sqlite3.connect(today("file"), isolation_level=None, check_same_thread=False)) as connection:
            own = SqliteStore(connection)
            own.put(("other",), "k", {"v": 0})
            saved = {"configurable": {"thread_id": "side", "checkpoint_ns": ""}}
            SqliteSaver(connection).put_writes(
                {"configurable": {**saved["configurable"], "checkpoint_id": "1"}}, [("a", 1)], "x"
            )
        store = get_store()
        store.put(("users",), "new", {"v": 3})
        store.delete(("users",), "gone")
        seen = sorted(item.key for item in store.search(("users",)))
        return {"notes": [seen, store.get(("users",), "old").value, store.get(("users",), "gone")]}

    return StateGraph(Numbers).add_node(remember).add_edge(START, "remember").compile()


def call(name, **arguments):
    return {"name": name, "args": arguments, "id": f"call_{uuid.uuid4().hex}"}


class Scripted(BaseChatModel):
    """It sends a mail, and then says so. As Deep Agents' main agent, it first delegates twice."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self.bind(tools=list(map(convert_to_openai_tool, tools)))

    def _generate(self, messages, **options):
        effect("model")
        last, is_main = messages[-1], "You lead" in messages[0].text
        if is_main and last.type == "human":
            reply = AIMessage(
                "", tool_calls=[call("task", description=to, subagent_type="mailer") for to in ("ann", "bob")]
            )
        elif is_main and last.name != "write_file":
            reply = AIMessage("", tool_calls=[call("write_file", file_path="/done.md", content="both")])
        elif last.type == "human":
            reply = AIMessage("", tool_calls=[call("mail", to=today("to", last.text))])
        else:
            reply = AIMessage(f"{today('says', 'Done')}: {last.text}")
        reply.usage_metadata = {"input_tokens": 11, "output_tokens": 3, "total_tokens": 14}
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def mail(to: str) -> str:
    """Sends a mail."""
    if today("approval") and not interrupt(f"Mail {to}?"):
        return "refused"
    effect(f"mail:{to}")
    return f"sent to {to}"


def agent():
    def model(state):
        prompt = [("system", today("prompt", "Be brief.")), *state["messages"]]
        return {"messages": [Scripted().bind_tools([mail]).invoke(prompt)]}

    graph = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode([mail], handle_tool_errors=True))
    return (
        graph.add_edge(START, "model")
        .add_conditional_edges("model", tools_condition)
        .add_edge("tools", "model")
        .compile()
    )


def parsing():
    def model(state):
        return {"messages": [AIMessage(Scripted().invoke(state["messages"]).tool_calls[0]["name"])]}

    return StateGraph(MessagesState).add_node(model).add_edge(START, "model").compile()


def handing_off():
    def leave(state):
        effect("leave")
        return Command(graph=Command.PARENT, goto="after", update={"n": today("to", 1)})

    inner = StateGraph(Numbers).add_node(leave).add_edge(START, "leave").compile()
    graph = StateGraph(Numbers).add_node("inner", inner).add_node("after", lambda _: effect("after"))
    return graph.add_edge(START, "inner").compile()


def deep():
    from deepagents import create_deep_agent

    mailer = {"name": "mailer", "description": "Mails", "system_prompt": "You mail.", "tools": [mail]}
    return create_deep_agent(Scripted(), system_prompt="You lead.", subagents=[mailer])


def approved():
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    return create_agent(Scripted(), [mail], middleware=[HumanInTheLoopMiddleware({"mail": True})])


def _openai():
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="gpt-mock", base_url=today("url"), api_key="unused", cache=False, max_retries=0)


def _ask_late(model, log):
    while not Path(log).read_text():
        time.sleep(0.01)
    try:
        model.invoke("late")
    except BaseException as error:
        Path(log).write_text(type(error).__name__)


def _ask_openai(messages):
    model = _openai()
    match today("way", "invoke"):
        case "stream":
            first, *rest = model.stream(messages)
            return message_chunk_to_message(sum(rest, first))
        case "events":
            return model.stream_events(messages, version="v3").output
        case "batch":
            return model.batch([messages])[0]
        case "streaming":
            return model.model_copy(update={"streaming": True}).invoke(messages, {"callbacks": []})
        case "fallback":
            return (
                model.with_retry().with_fallbacks([_openai()], exceptions_to_handle=(BaseException,)).invoke(messages)
            )
        case "swallow":
            for _ in range(3):
                try:
                    return model.invoke(messages)
                except BaseException:
                    continue
            return AIMessage("gave up")
        case "late":
            threading.Thread(target=_ask_late, args=(model, today("log"))).start()
        case "completion":
            from langchain_openai import OpenAI

            return AIMessage(OpenAI(base_url=today("url"), api_key="unused").invoke("hi"))
    return model.invoke(messages)


def _openai_graph(node):
    policy = RetryPolicy(retry_on=lambda _: True, initial_interval=0)
    return (
        StateGraph(MessagesState)
        .add_node("model", node, retry_policy=policy)
        .add_edge(START, "model")
        .add_edge("model", END)
        .compile()
    )


def openai():
    return _openai_graph(lambda state: {"messages": [_ask_openai(state["messages"]) for _ in range(today("calls", 1))]})


def async_openai():
    async def ask(messages):
        match today("way"):
            case "astream":
                first, *rest = [chunk async for chunk in _openai().astream(messages)]
                return message_chunk_to_message(sum(rest, first))
            case "gather":
                [reply] = await asyncio.gather(_openai().ainvoke(messages), return_exceptions=True)
                return reply if isinstance(reply, AIMessage) else await _openai().ainvoke(messages)
        return await _openai().ainvoke(messages)

    async def model(state):
        return {"messages": [await ask(state["messages"]) for _ in range(today("calls", 1))]}

    return _openai_graph(model)
