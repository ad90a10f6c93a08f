"""`doctor` on the fleet against the `get_state` loop, and the repair of many threads."""

import contextlib
import sqlite3
import tempfile
from pathlib import Path

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import workloads
from benchmarks.baselines import compare, state_loop
from benchmarks.measure import explorer

BROKEN = 1000


def write_broken(path: Path) -> None:
    """Tickets that each hold a tool call without a result."""
    with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        graph = workloads.desk(SqliteSaver(connection))
        for number in range(BROKEN):
            call = AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "call"}])
            graph.invoke(
                {"messages": ["Hello", call, "Well?"], "fate": ""}, {"configurable": {"thread_id": str(number)}}
            )


def main(folder: Path) -> None:
    fleet = folder / "fleet.db"
    baseline = state_loop(fleet)
    compare("doctor, fleet", explorer("doctor", fleet, "--json", runs=5), baseline)
    with tempfile.TemporaryDirectory() as scratch:
        write_broken(broken := Path(scratch, "broken.db"))
        print(f"doctor, {BROKEN:,} broken threads", explorer("doctor", broken, "--json"))
        fixing = ("--fix", "--graph", "benchmarks.workloads:desk", "--yes", "--json")
        print(f"doctor --fix, {BROKEN:,} threads", explorer("doctor", broken, *fixing, runs=1))
