"""Projects that `langgraph dev` or Aegra serves."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from explorer.runner.project import find_python, read_project

GRAPH = """
from __future__ import annotations
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict
from langgraph.graph import START, StateGraph
import shared

if TYPE_CHECKING:
    from langgraph_sdk.runtime import ServerRuntime

@dataclass
class Plan:
    title: str

class State(TypedDict, total=False):
    plan: Plan
    seen: str

def build(seen="plain"):
    def finish(state):
        assert isinstance(state.get("plan", Plan("")), Plan) and os.path.isdir("libs")
        return {"plan": Plan("new"), "seen": seen + os.getenv("SUFFIX", "")}
    return StateGraph(State).add_node(finish).add_edge(START, "finish").compile()

graph = build()

def by_runtime(runtime: ServerRuntime):
    return build(runtime.execution_runtime.access_context)

def by_any_name(settings):
    return build(settings["configurable"]["thread_id"])

async def by_both(rt: ServerRuntime, c):
    return build(c["configurable"]["thread_id"] + rt.access_context)
"""

# A server executes the file under a name of its own making.
SERVER = """
import importlib.util, sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
name, has_plan = sys.argv[1:]
sys.path.append("libs")
spec = importlib.util.spec_from_file_location(name, "src/agent/graph.py")
module = sys.modules[name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
module.graph.checkpointer = SqliteSaver(sqlite3.connect("app.db", check_same_thread=False))
config = {"configurable": {"thread_id": "t"}, "metadata": {} if "aegra" in name else {"graph_id": "my-agent"}}
module.graph.invoke({"plan": module.Plan("old")} if has_plan else {"seen": ""}, config, interrupt_before=["finish"])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "SUFFIX"):
        monkeypatch.delenv(name, raising=False)
    for name, text in {"src/agent/__init__.py": "", "src/agent/graph.py": GRAPH, "libs/shared.py": ""}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def serve(attribute="graph", module="__src__agent__graph", file="langgraph.json", has_plan=True, **fields):
    graphs = {"my-agent": f"./src/agent/graph.py:{attribute}"}
    Path(file).write_text(json.dumps({"graphs": graphs, "dependencies": ["libs", "some-package"], **fields}))
    subprocess.run([sys.executable, "-c", SERVER, module, "yes" if has_plan else ""], check=True)


def resumed(cli, *options, database="app.db"):
    assert cli.json("resume", database, "t", "--yes", *options)["status"] == "done"
    return cli.json("show", database, "t")["values"]


@pytest.mark.parametrize(
    ("attribute", "seen"),
    [("by_runtime", "threads.create_run"), ("by_any_name", "t"), ("by_both", "tthreads.create_run")],
)
def test_a_factory_gets_what_a_server_gives_it(cli, attribute, seen):
    serve(attribute)
    assert resumed(cli)["seen"] == seen


@pytest.mark.parametrize("has_plan", [True, False])
@pytest.mark.parametrize(
    ("module", "file"), [("__src__agent__graph", "langgraph.json"), ("aegra_graphs.my_agent", "aegra.json")]
)
def test_classes_keep_the_servers_module_name(cli, module, file, has_plan):
    serve(module=module, file=file, has_plan=has_plan, env={"LANGGRAPH_STRICT_MSGPACK": "true"})
    assert resumed(cli)["plan"] == {"$type": f"{module}.Plan", "title": "new"}


@pytest.mark.parametrize("options", [(), ("--graph", "my-agent"), ("--graph", "agent/graph.py:graph")])
def test_from_a_subfolder_the_graph_runs_in_the_projects_folder(cli, monkeypatch, options):
    serve(env=".env")
    Path(".env").write_text("SUFFIX=!")
    monkeypatch.chdir("src")
    assert resumed(cli, *options, database="../app.db")["seen"] == "plain!"


def test_a_manifest_above_has_no_say_over_other_graphs_or_repositories(monkeypatch):
    Path("langgraph.json").write_text(json.dumps({"graphs": {"g": "./src/agent/graph.py:graph"}, "env": {"A": "1"}}))
    monkeypatch.chdir("libs")
    assert read_project().variables == read_project("agent.graph:graph").variables == {"A": "1"}
    assert read_project("shared.py:graph").variables == {}
    Path(".git").mkdir()
    assert read_project().graphs == {}


def test_a_uv_workspace_gives_its_environment(tmp_path, monkeypatch):
    venv.create(".venv", symlinks=True)
    Path("src/langgraph.json").write_text(json.dumps({"source": {"kind": "uv", "root": ".."}}))
    monkeypatch.chdir("src/agent")
    assert find_python(None, read_project().homes) == str(tmp_path / ".venv/bin/python")


def test_a_file_whose_module_name_is_taken(cli):
    Path("libs/json.py").write_text(GRAPH)
    Path("langgraph.json").write_text(json.dumps({"graphs": {"g": "./libs/json.py:graph"}, "dependencies": ["libs"]}))
    subprocess.run([sys.executable, "-c", SERVER, "__libs__json", "yes"], check=True)
    assert resumed(cli)["plan"] == {"$type": "__libs__json.Plan", "title": "new"}
