"""Times the wait from a save to the node's first line under `try --watch`, against a fresh script.

Usage: python -m benchmarks.loop
"""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measure

RUNS = 7
APP = """
import time
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
import prompts

agent = create_agent(ChatOpenAI(model="gpt-4o", api_key="never-used"), system_prompt=prompts.SYSTEM)

def greet(state):
    print("started", time.time(), flush=True)
    return {"messages": [("ai", prompts.SYSTEM)]}

builder = StateGraph(MessagesState).add_node(greet).add_node("agent", agent).add_edge(START, "greet")
"""
SCRIPT = """
from langgraph.checkpoint.sqlite import SqliteSaver
from app import builder
with SqliteSaver.from_conn_string("runs.db") as saver:
    graph, config = builder.compile(saver), {"configurable": {"thread_id": "t"}}
    graph.invoke({"messages": ["Hello"]}, config)
    print(graph.get_state(config).parent_config["configurable"]["checkpoint_id"])
"""


def main(folder: Path) -> None:
    measure.compile_bytecode()
    (folder / "app.py").write_text(APP)
    (folder / "prompts.py").write_text("SYSTEM = 'Be brief.'")
    (folder / "langgraph.json").write_text(json.dumps({"graphs": {"app": "./app.py:builder"}}))
    fresh, saves = [], []

    def run_script() -> str:
        began = time.time()
        _, started, checkpoint = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=folder, text=True).split()
        fresh.append(float(started) - began)
        return checkpoint

    checkpoint = run_script()
    command = [sys.executable, "-m", "explorer", "try", "runs.db", "t", checkpoint, "--watch", "--yes"]
    piped = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--python", sys.executable], cwd=folder, **piped) as watching:

        def next_line(start: str) -> str:
            return next(line for line in watching.stderr if line.startswith(start))

        for number in range(RUNS):
            next_line("Watching")
            run_script()  # in turns, so that both meet the same load
            began = time.time()
            (folder / "prompts.py").write_text(f"SYSTEM = 'Say {number}.'")
            saves.append(float(next_line("started").split()[1]) - began)
        watching.send_signal(signal.SIGTERM)
    script, save = statistics.median(fresh[1:]), statistics.median(saves)
    print(f"a fresh script, to the node's first line: {script:.2f} s")
    print(f"a save under --watch: {save:.3f} s ({script / save:.0f}× as fast)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
