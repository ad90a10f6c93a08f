"""The script that a user writes today, on LangGraph's own API: the baseline for the speed ratios.

Usage: python -m benchmarks.langgraph_script threads FLEET_FILE   each thread's step, next nodes and errors
       python -m benchmarks.langgraph_script agents AGENTS_FILE   the same for the agents
       python -m benchmarks.langgraph_script history LONG_FILE    the long thread's timeline
"""

import importlib
import sqlite3
import sys

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import workloads

job, path = sys.argv[1:]
conn = sqlite3.connect(path, check_same_thread=False)
if job != "history":
    build = importlib.import_module("benchmarks.agents").assistant if job == "agents" else workloads.desk
    graph = build(SqliteSaver(conn))
    thread_ids = [row[0] for row in conn.execute("SELECT DISTINCT thread_id FROM checkpoints")]
    snapshots = (graph.get_state({"configurable": {"thread_id": t}}) for t in thread_ids)
else:
    snapshots = workloads.talker(SqliteSaver(conn)).get_state_history({"configurable": {"thread_id": "long"}})
for snapshot in snapshots:
    print(snapshot.config["configurable"], snapshot.metadata["step"], snapshot.next, [t.error for t in snapshot.tasks])
