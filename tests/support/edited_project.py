"""A small application with an environment of its own, whose files and packages a test changes."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

APP = """
from typing import Any, TypedDict
import sys
PRELOADED = "library" in sys.modules
import library
import helper
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    question: str
    answer: Any
    preloaded: bool

def reply(state):
    return {"answer": helper.WORD() if callable(helper.WORD) else helper.WORD, "preloaded": PRELOADED}

graph = StateGraph(State).add_node(reply).add_edge(START, "reply")
"""
RECORD = """
import asyncio
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from app import graph

async def record():
    async with AsyncSqliteSaver.from_conn_string("runs.db") as saver:
        app, config = graph.compile(saver), {"configurable": {"thread_id": "t"}}
        await app.ainvoke({"question": "Why?", "messages": ["Why?"]}, config)
        print((await app.aget_state(config)).parent_config["configurable"]["checkpoint_id"])

asyncio.run(record())
"""


class EditedProject:
    def __init__(self, folder, app=APP):
        self.root, environment = folder / "project", folder / "environment"
        self.root.mkdir()
        venv.create(environment, symlinks=True)
        self.python = str(environment / "bin" / "python")
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
        # The tests' own packages count as installed there.
        packages = sysconfig.get_path("purelib")
        self.install("tests.pth", f"{packages}\nimport site; site.PREFIXES.append({sys.prefix!r})\n")
        self.install("library.py", "")
        self.write("app.py", app)
        self.write("helper.py", "WORD = 'one'")
        self.write("langgraph.json", json.dumps({"graphs": {"app": "./app.py:graph"}}))

    def write(self, name, text):
        (self.root / name).write_text(text)

    def install(self, name, text):
        (self.site / name).write_text(text)

    def record(self):
        """Runs the thread `t`. `checkpoint` is then the one before its last step."""
        self.checkpoint = subprocess.check_output([self.python, "-c", RECORD], cwd=self.root, text=True).strip()
        return self.root / "runs.db"
