"""`doctor` on the fleet against the `get_state` loop, and the repair of many threads. Each figure is a whole process.

Usage: python -m benchmarks.doctor FLEET_FILE
"""

import contextlib
import sqlite3
import sys
import tempfile
from pathlib import Path

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import workloads
from benchmarks.measure import compile_bytecode, explorer, python
from benchmarks.reading import compare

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


if __name__ == "__main__":
    fleet = Path(sys.argv[1]).absolute()
    compile_bytecode()
    baseline = python("-m", "benchmarks.baseline", "threads", fleet)
    compare("doctor, fleet", explorer("doctor", fleet, "--json", runs=5), baseline)
    with tempfile.TemporaryDirectory() as folder:
        write_broken(broken := Path(folder, "broken.db"))
        print(f"doctor, {BROKEN:,} broken threads", explorer("doctor", broken, "--json"))
        fixing = ("--fix", "--graph", "benchmarks.workloads:desk", "--yes", "--json")
        print(f"doctor --fix, {BROKEN:,} threads", explorer("doctor", broken, *fixing, runs=1))
