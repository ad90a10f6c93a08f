"""Finding the graph, its interpreter and its environment. Each test here starts workers of its own."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from explorer.errors import Refusal
from explorer.runner.actions import Resume
from explorer.runner.candidates import GraphNeeded
from explorer.runner.process import Workers
from explorer.runner.project import find_python, read_project
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from tests.actions import graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

APPLICATION = """
import contextlib, operator, os
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    topic: str
    log: Annotated[list, operator.add]

builder = StateGraph(State).add_sequence([(n, lambda _, n=n: {"log": [n + os.getenv("SUFFIX", "")]}) for n in "abc"])
builder.add_edge(START, "a")
compiled = builder.compile()
other = StateGraph(State).add_node("z", lambda _: None).add_edge(START, "z").compile()
number = 3

def factory():
    return builder.compile()

async def async_factory(checkpointer):
    return builder.compile(checkpointer)

@contextlib.asynccontextmanager
async def opened(config):
    assert config["configurable"]["thread_id"] == "t"
    yield compiled

def needy(model):
    pass
"""


@pytest.fixture
def project(tmp_path, monkeypatch, sqlite_database):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "SUFFIX"):
        monkeypatch.delenv(name, raising=False)
    # The application that wrote the thread has ended.
    monkeypatch.setattr("explorer.runner.activity.has_other_writer", lambda _: False)
    Path("src/shop").mkdir(parents=True)
    Path("src/shop/__init__.py").touch()
    Path("src/shop/app.py").write_text(APPLICATION)
    graphs.line(sqlite_database.saver).invoke({"topic": "x"}, config(), interrupt_before=["b"])
    return sqlite_database


def manifest(**fields):
    Path("langgraph.json").write_text(json.dumps(fields))


def test_every_way_to_name_a_graph(project):
    workers = Workers()

    def rehearse(graph):
        with Session(project.location, Resume("t"), Settings(graph), workers) as session:
            return [task.name for task in session.rehearse().tasks]

    Path("broken.py").write_text("import a_missing_package")
    Path("quitter.py").write_text("raise SystemExit(3)")
    try:
        for name in ("compiled", "builder", "factory", "async_factory", "opened"):
            assert rehearse(f"src/shop/app.py:{name}") == rehearse(f"shop.app:{name}") == ["b"]
        causes = {
            "shop.app:number": "gives a int",
            "shop.app:nope": "has no 'nope'",
            "shop.app:needy": "missing 1 required",
            "broken:graph": r"a_missing_package' \(broken.py, line 1\)",
            "quitter:graph": "exits with 3",
            "nope.py:graph": "there is no file",
            "shop": "not module:attr",
            "forge.graph:build_graph": "the installed agent 'forge' did not write this thread",
            None: "^An action needs your graph, and no langgraph.json here or above lists one. Name the",
        }
        for graph, cause in causes.items():
            with pytest.raises(GraphNeeded, match=cause):
                rehearse(graph)
    finally:
        workers.close()


def test_the_manifests_graph_that_fits_runs_with_its_env_file(project, cli):
    manifest(graphs={"z": "./src/shop/app.py:other", "abc": {"path": "./src/shop/app.py:compiled"}}, env=".env")
    Path(".env").write_bytes(b'\xef\xbb\xbfexport SUFFIX="!"\r\n')
    assert cli.json("resume", project.location, "t", "--yes")["rehearsal"]["graph"] == "abc"
    assert graphs.line(project.saver).get_state(config()).values["log"] == ["a", "b!", "c!"]


def test_the_user_chooses_among_several_that_fit(project):
    manifest(graphs={name: f"shop.app:{name}" for name in ("compiled", "factory", "other")}, dependencies=["."])
    with Session(project.location, Resume("t"), Settings()) as session, pytest.raises(GraphNeeded) as needed:
        session.rehearse()
    assert needed.value.fitting == ("compiled", "factory")
    assert needed.value.failures["other"] == "it has no node 'a', 'b'"


def test_a_users_own_forge_package_wins(project, cli):
    Path("forge").mkdir()
    Path("forge/__init__.py").touch()
    Path("forge/graph.py").write_text(APPLICATION + "\nbuild_graph = factory")
    assert cli.json("resume", project.location, "t", "--yes")["status"] == "done"


def test_the_bundled_forge_needs_no_option_and_not_the_projects_interpreter(project, cli):
    subprocess.run([sys.executable, "-m", "forge.demo", "demo.db"], check=True, capture_output=True)
    venv.create(".venv", symlinks=True)
    [killed] = cli.json("threads", "demo.db", "--status", "pending")
    done = cli.json("resume", "demo.db", killed["thread_id"], "--yes")
    assert [task["name"] for task in done["rehearsal"]["tasks"]] == ["editor"]
    assert cli.json("show", "demo.db", killed["thread_id"])["values"]["test_result"]["passed"]


def test_the_choice_of_interpreter(project, cli, monkeypatch):
    assert find_python(None) == sys.executable
    for name in (".venv", "active"):
        venv.create(name, symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert find_python(None) == str(Path(".venv/bin/python").absolute())
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("active").absolute()))
    assert find_python(None) == str(Path("active/bin/python").absolute())
    assert find_python(".venv") == str(Path(".venv/bin/python").absolute())
    assert "no Python interpreter at nope" in cli.refusal("resume", project.location, "t", "--python", "nope")
    assert "active/bin/python -m pip install -U langgraph" in cli.refusal("resume", project.location, "t")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("langgraph.json", b'{"graphs": {,}}', "langgraph.json cannot be read"),
        ("langgraph.json", b'{"graphs": []}', r"\$.graphs"),
        (".env", "A=1".encode("utf-16"), "not UTF-8"),
        (".env", b'A=1\n\nKEY="secret', "Line 3 of .env"),
    ],
)
def test_a_bad_project_file_is_refused(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.chdir(tmp_path)
    manifest(env=".env")
    Path(name).write_bytes(content)
    with pytest.raises(Refusal, match=cause):
        read_project()


def test_an_encrypted_thread_is_forked_with_the_graphs_own_serializer(local_app):
    app = local_app
    app.saver.serde = graphs.encrypting()
    app.use(graphs.line).invoke({"topic": "x"}, fail=True, user="ada")
    assert "encrypted" in app.refused("resume")
    app.spec = f"{graphs.__name__}:encrypted"
    app.do("fork", "--set", "topic=y", "--run", "--new-thread", "copy")
    assert (app.ran(), app.values("copy")["topic"]) == (["b", "c"], "y")
    assert app.database.execute("SELECT DISTINCT type FROM checkpoints") == [("msgpack+reversed",)]


SCRIPT = """
import atexit, dataclasses, pathlib, sqlite3, sys
from typing import TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

@dataclasses.dataclass
class Plan:
    title: str

class State(TypedDict):
    plan: Plan

def shout(state):
    atexit.register(pathlib.Path("flushed").touch)
    return {"plan": Plan(state["plan"].title.upper())}

builder = StateGraph(State).add_node(shout).add_edge(START, "shout")
graph = builder.compile()

if __name__ == "__main__":
    saver = SqliteSaver(sqlite3.connect("script.db", check_same_thread=False))
    builder.compile(saver, interrupt_before=["shout"]).invoke({"plan": Plan("a")}, {"configurable": {"thread_id": "t"}})
"""


def test_a_script_keeps_its_classes_its_allowlist_and_its_exit_handlers(project, cli):
    Path("my-script.py").write_text(SCRIPT)
    manifest(graphs={"script": "./my-script.py:graph"}, env={"LANGGRAPH_STRICT_MSGPACK": "true"})
    subprocess.run([sys.executable, "my-script.py"], check=True)
    cli.json("fork", "script.db", "t", "--set", "plan.title=b", "--run", "--yes")
    assert cli.json("show", "script.db", "t")["values"] == {"plan": {"$type": "__main__.Plan", "title": "B"}}
    assert Path("flushed").exists()


def test_the_allowlist_of_strict_mode_is_kept(project, cli):
    zoo.typed(project.saver).invoke({"topic": "x"}, config("typed"), interrupt_before=["use"])
    root = os.path.relpath(Path(zoo.__file__).parents[2])
    graph = f"{zoo.__name__}:typed"
    manifest(graphs={"typed": graph}, dependencies=[f"./{root}"], env={"LANGGRAPH_STRICT_MSGPACK": "true"})
    cli.json("resume", project.location, "typed", "--yes")
    assert cli.json("show", project.location, "typed")["values"]["log"] == ["Plan:Fix totals"]
