"""Writes a fleet of tool-calling agents with subagents, and holds their graph.

Usage: python -m benchmarks.agents FILE [THREADS]   3,000 conversations and one long one, 0.6 GB
Fifty conversations are real runs of a Deep Agent with a scripted model. The rest are copies, with ids of their own.
Of every fifty, the first has failed, three wait for an approval, and one holds a tool call without a result.
"""

import contextlib
import random
import sqlite3
import sys
import uuid

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command

from benchmarks.copies import Template, recording_task_ids
from benchmarks.workloads import WORDS

TEMPLATES = 50
LONG_TURNS = 60
# What the user asks for last. Whoever asks for a refund approves it too, except in their last turn.
ENDINGS = {0: "outage", 1: "refund", 2: "refund", 3: "refund", 4: "refund"}
BROKEN = 4


def _text(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


class Scripted(BaseChatModel):
    """Its reply follows from the transcript alone, so a step can be run again."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        asked = max(index for index, message in enumerate(messages) if isinstance(message, HumanMessage))
        request = messages[asked].text
        rounds = _rounds(request)[sum(isinstance(message, AIMessage) for message in messages[asked:]) :]
        calls = [{"name": name, "args": args, "id": str(uuid.uuid4())} for name, args in (rounds or [[]])[0]]
        read = sum(len(message.text) for message in messages) // 4
        reply = AIMessage(
            "" if calls else _text(request, 90),
            tool_calls=calls,
            usage_metadata={"input_tokens": read, "output_tokens": 120, "total_tokens": read + 120},
            response_metadata={"model_name": "scripted", "finish_reason": "tool_calls" if calls else "stop"},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _rounds(request):
    """The tool calls with which the model answers a request, one list for each of its replies."""
    wish, topic = request.split(maxsplit=1)
    look_up = [("look_up_order", {"order": topic[:12]})]
    search = [("search_articles", {"query": f"{topic[:40]} {n}"}) for n in range(2)]
    kinds = ("research", "outage-check") if wish == "outage" else ("research", "research")
    delegate = [("task", {"subagent_type": "researcher", "description": f"{kind} {topic}"}) for kind in kinds]
    return {
        "status": [look_up],
        "explain": [look_up, delegate],
        "outage": [look_up, delegate],
        "refund": [look_up, [("refund", {"order": topic[:12], "amount": 42})]],
        "research": [search, look_up],
        "outage-check": [search, [("look_up_order", {"order": "outage!"})]],
    }[wish]


def look_up_order(order: str):
    """Looks an order up."""
    if order == "outage!":
        raise TimeoutError("the order service gave no answer")
    return {"order": order, "state": "shipped", "notes": _text(order, 60)}


def search_articles(query: str):
    """Searches the help centre."""
    return _text(query, 250)


def refund(order: str, amount: int):
    """Refunds an order."""
    return f"Sent ${amount} for {order}."


def assistant(checkpointer=None):
    researcher = create_agent(Scripted(), [search_articles, look_up_order], name="researcher")
    return create_deep_agent(
        Scripted(),
        [look_up_order, refund],
        subagents=[{"name": "researcher", "description": "Reads the help centre.", "runnable": researcher}],
        interrupt_on={"refund": True},
        checkpointer=checkpointer,
    )


def _converse(graph, thread_id, turns, ending=None):
    rng = random.Random(thread_id)
    config = {"configurable": {"thread_id": thread_id}, "metadata": {"user_id": rng.randrange(20)}}
    wishes = rng.choices(["status", "explain", "refund"], k=turns)
    for wish in wishes:
        graph.invoke({"messages": [f"{wish} {_text(rng.random(), 25)}"]}, config)
        if wish == "refund":
            graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    if ending:
        with contextlib.suppress(TimeoutError):
            graph.invoke({"messages": [f"{ending} {_text(rng.random(), 25)}"]}, config)
    return config


def write_agents(connection, threads=3_000):
    source = sqlite3.connect(":memory:", check_same_thread=False)
    graph = assistant(SqliteSaver(source))
    with recording_task_ids() as recipes:
        for n in range(TEMPLATES):
            config = _converse(graph, str(n), 1 + n % 4, ENDINGS.get(n))
            if n == BROKEN:  # the application answers the approval with a message, and the call stays open
                graph.update_state(config, {"messages": [HumanMessage("status Never mind.")]}, as_node="tools")
    templates = [Template(source, str(n), recipes) for n in range(TEMPLATES)]
    _converse(assistant(SqliteSaver(connection)), "long", min(LONG_TURNS, threads))
    for n in range(threads):
        templates[n % TEMPLATES].copy(connection, f"chat-{n}", minutes_earlier=20 * (threads - n))
    connection.commit()
    _remember(connection, threads)


def _remember(connection, notes):
    """The long-term Store, with a note for each thread."""
    connection.isolation_level = None  # the Store begins its own transactions
    store = SqliteStore(connection)
    store.setup()
    store.batch([PutOp(("users", str(n % 20)), f"note-{n}", {"text": _text(n, 40)}) for n in range(notes)])


if __name__ == "__main__":
    path, *size = sys.argv[1:]
    with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as file:
        file.execute("PRAGMA synchronous=OFF")
        write_agents(file, *map(int, size))
