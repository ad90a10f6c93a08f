"""Scripts that run their graph as they are imported, as tutorials write them."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

HEAD = """
import asyncio, dataclasses, operator, os, sqlite3
from typing import Annotated, TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict):
    log: Annotated[list, operator.add]

def effect(name):
    with open("effects", "a") as file:
        print(name, file=file)

def email(state):
    effect("email")
    return {"log": ["email"]}

def ask(state):
    return {"log": [shown(interrupt("ok?"))]}

def shown(answer):
    return answer

builder = StateGraph(State).add_sequence([email, ask]).add_edge(START, "email")
config, start = {"configurable": {"thread_id": "t"}}, {"log": []}

def saver():
    return SqliteSaver(sqlite3.connect("app.db", check_same_thread=False))
"""

SCRIPTS = {
    "the result is used": """
graph = builder.compile(saver())
results = []
results.append(graph.invoke(start, config))
with open("effects", "a") as report:
    print("report", len(results), file=report)
print(results[0]["log"][-1])
""",
    "stream, update_state and batch": """
graph = builder.compile(saver())
graph.update_state(config, start)
for event in graph.stream(start, config):
    print(event)
graph.batch([start], {"configurable": {"thread_id": "other"}})
""",
    "a chat loop with a bare except": """
graph = builder.compile(saver())
while True:
    try:
        if (text := input("User: ")) == "quit":
            break
        graph.invoke(start, config)
    except:
        print("Try again")
""",
    "a with block": """
with SqliteSaver.from_conn_string("app.db") as opened:
    opened.setup()
    opened.delete_thread("t")
    graph = builder.compile(opened)
    graph.invoke(start, config)
""",
    "a fresh file each time": """
if os.path.exists("app.db"):
    os.remove("app.db")
graph = builder.compile(saver())
graph.invoke(start, config)
""",
    "its own SQL": """
own = saver()
own.setup()
own.conn.execute("SELECT count(*) FROM checkpoints").fetchall()
own.conn.execute("DELETE FROM checkpoints")
own.conn.commit()
graph = builder.compile(own)
graph.invoke(start, config)
""",
    "asyncio.run": """
async def main():
    async with AsyncSqliteSaver.from_conn_string("app.db") as opened:
        await opened.setup()
        graph = builder.compile(opened)
        print((await graph.ainvoke(start, config))["log"])

asyncio.run(main())
""",
    "a factory": """
def build():
    made = builder.compile(saver())
    print(made.invoke(start, config)["log"])
    return made.with_config(tags=["built"])

graph = build()
""",
    "a helper module": """
from helper import SUFFIX
graph = builder.compile(saver())
if __name__ == "__main__":
    graph.invoke(start, config)

def shown(answer):
    return answer + SUFFIX
""",
    "a database of its own that it makes anew": """
if os.path.exists("shop.db"):
    os.remove("shop.db")
sqlite3.connect("shop.db").executescript("CREATE TABLE store (name); INSERT INTO store VALUES ('a')")
graph = builder.compile(saver())
graph.invoke(start, config)
""",
    "a second example": """
builder.compile().invoke(start)
with SqliteSaver.from_conn_string("app.db") as opened:
    graph = builder.compile(opened)
    graph.invoke(start, config)
with open("report", "w") as report:
    state = builder.compile().invoke(start)
    report.write("kept")

def summary():
    return state
""",
    "later definitions": """
first = builder.compile(saver())
first.invoke(start, config)
SUFFIX = "".join([])

def shown(answer):
    return answer + SUFFIX

second = StateGraph(State)
for node in (email, ask):
    second.add_node(node)
second.add_edge(START, "email")
second.add_edge("email", "ask")
graph = second.compile(saver())
""",
}

HELPER = """
from langgraph.graph import START, StateGraph
demo = StateGraph(dict).add_node("n", lambda _: print("helper", file=open("effects", "a"))).add_edge(START, "n")
demo.compile().invoke({})
SUFFIX = "".join([])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def run_script(tail):
    Path("agent.py").write_text(HEAD + tail)
    Path("helper.py").write_text(HELPER)
    subprocess.run([sys.executable, "-B", "agent.py"], check=True, input=b"hi\nquit\n", capture_output=True)
    with closing(sqlite3.connect("app.db")) as connection:  # takes away the -wal file that the script left
        connection.execute("SELECT count(*) FROM checkpoints")
    Path("effects").write_text("")


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_is_rehearsed_and_resumed_without_its_own_run(cli, name):
    run_script(SCRIPTS[name])
    stored = Path("app.db").read_bytes()
    action = ("resume", "app.db", "t", "--graph", "agent.py:graph", "--answer", "yes")
    assert ".py starts its own work at line" in str(cli.json(*action, "--dry-run")["rehearsal"]["notes"])
    assert Path("app.db").read_bytes() == stored
    assert cli.json(*action, "--yes")["status"] == "done"
    assert cli.json("show", "app.db", "t")["values"]["log"] == ["email", "yes"]
    assert Path("effects").read_text() == ""
    if name == "a second example":
        assert Path("report").read_text() == "kept"


def test_a_main_function_names_the_graph_that_it_runs(cli):
    run_script(
        "def main():\n    builder.compile(saver()).invoke(start, config)\n\nif __name__ == '__main__':\n    main()"
    )
    assert cli.json("resume", "app.db", "t", "--graph", "agent:main", "--answer", "1", "--yes")["status"] == "done"
    assert Path("effects").read_text() == ""


def test_a_node_that_needs_what_the_script_reads_from_the_keyboard_is_refused(cli):
    run_script("""
name = input("Who are you? ")
def shown(answer):
    return name
graph = builder.compile(saver())
graph.invoke(start, config)
""")
    refusal = cli.refusal("resume", "app.db", "t", "--graph", "agent.py:graph", "--answer", "1", "--yes")
    assert "shown uses 'name', which the script gets from a run or from input" in refusal


def test_new_objects_are_stored_under_the_scripts_own_name(cli):
    run_script("""
@dataclasses.dataclass
class Reply:
    text: str
shown = Reply
graph = builder.compile(saver())
graph.invoke(start, config)
""")
    cli.json("resume", "app.db", "t", "--graph", "agent.py:graph", "--answer", "yes", "--yes")
    assert cli.json("show", "app.db", "t")["values"]["log"][-1] == {"$type": "__main__.Reply", "text": "yes"}


def test_the_scripts_connection_leaves_no_files_behind(cli):
    run_script("builder.compile(saver()).invoke(start, config)")
    Path("app.db").rename("copy.db")
    Path("app.db").write_bytes(Path("copy.db").read_bytes())
    Path("agent.py").write_text(HEAD + "graph = builder.compile(own := saver())\nprint(own.get_tuple(config))")
    cli.json("resume", "copy.db", "t", "--graph", "agent.py:graph", "--answer", "1", "--dry-run")
    assert [path.name for path in Path().glob("app.db*")] == ["app.db"]


def test_a_script_on_postgres_changes_no_row(cli, postgres_database):
    run = f"""
from langgraph.checkpoint.postgres import PostgresSaver
with PostgresSaver.from_conn_string({postgres_database.location!r}) as opened:
    opened.setup()
    opened.delete_thread("t")
    graph = builder.compile(opened)
    graph.invoke(start, config)
"""
    Path("agent.py").write_text(HEAD + run)
    subprocess.run([sys.executable, "agent.py"], check=True)
    cli.json("resume", postgres_database.location, "t", "--graph", "agent.py:graph", "--answer", "yes", "--yes")
    assert cli.json("show", postgres_database.location, "t")["values"]["log"] == ["email", "yes"]
    assert Path("effects").read_text() == "email\n"


def test_a_script_that_reads_its_command_line_is_told_where_and_what_to_do(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        "import argparse",
        "parser = argparse.ArgumentParser()",
        'parser.add_argument("text")',
        "parser.parse_args()",
    ]
    Path("agent.py").write_text(
        "\n".join(lines) + HEAD + "graph = builder.compile(saver())\ngraph.invoke(start, config)"
    )
    subprocess.run([sys.executable, "agent.py", "hi"], check=True)
    message = cli.refusal("resume", "app.db", "t", "--graph", "agent.py:graph", "--answer", "1", "--yes")
    assert 'command line as it is imported (agent.py, line 4). Move that under `if __name__ == "__main__":`' in message
    assert "--graph" not in message
