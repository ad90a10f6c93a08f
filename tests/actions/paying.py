"""Parallel tool calls that each ask a question. Any release of LangGraph can load them."""

import asyncio
import sqlite3
import time
from pathlib import Path

from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt


def _delay(who, order):
    return 0.15 * Path(order).read_text().split().index(who)


@tool
def pay(who: str, order: str) -> str:
    """Pays someone after a look-up, whose latency varies."""
    time.sleep(_delay(who, order))
    return f"{who}: {interrupt(f'pay {who}?')}"


@tool("pay")
async def pay_async(who: str, order: str) -> str:
    """The same, for an event loop."""
    await asyncio.sleep(_delay(who, order))
    return f"{who}: {interrupt(f'pay {who}?')}"


def _payments(paying, checkpointer):
    return StateGraph(MessagesState).add_node(ToolNode([paying])).add_edge(START, "tools").compile(checkpointer)


def payments(checkpointer=None):
    return _payments(pay, checkpointer)


def on_a_sync_saver():
    """Its application cannot use `ainvoke`."""
    return payments(SqliteSaver(sqlite3.connect(":memory:")))


def async_payments(checkpointer=None):
    return _payments(pay_async, checkpointer)
