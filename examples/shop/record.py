"""Runs four customers' chats into app.db."""

import contextlib

from agent import graph
from langgraph.checkpoint.sqlite import SqliteSaver

CHATS = {
    "order-7": ["Where is order a7?"],  # the tool raises
    "order-8": ["What did I pay for B8?"],  # the answer is wrong
    "order-9": ["Please refund A7."],  # waits for an approval
    "order-10": ["Please refund B8.", "No, wait. What did I pay for B8?"],  # leaves a tool call without a result
}

with SqliteSaver.from_conn_string("app.db") as graph.checkpointer:
    for thread_id, texts in CHATS.items():
        graph.checkpointer.delete_thread(thread_id)
        for text in texts:
            with contextlib.suppress(KeyError):
                graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread_id, "user_id": 42}})
