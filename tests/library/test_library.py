"""The library, used as docs/library.md says."""

import gc
import json
import random
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import explorer
from explorer import errors
from explorer.api import parallel
from explorer.api.documents import step_document
from explorer.history import timeline
from tests.actions import graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

ROOT = Path(__file__).parents[2]
APP = """
import os
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

def charge(state):
    if __name__ == "__main__":
        raise RuntimeError("card declined")

graph = StateGraph(MessagesState).add_node(charge).add_edge(START, "charge")
if __name__ == "__main__":
    with SqliteSaver.from_conn_string("app.db") as saver:
        graph.compile(saver).invoke({"messages": []}, {"configurable": {"thread_id": "order-7"}})
"""


def test_the_manuals_example(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    subprocess.run([sys.executable, "app.py"], cwd=tmp_path, capture_output=True)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1]
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True).splitlines()
    assert printed[0] == "order-7 RuntimeError('card declined')"
    assert [line.split(" ", 1)[1] for line in printed[1:-1]] == ["('__start__',) ['charge']", "() ['__start__']"]
    assert printed[-1] == "done"


@pytest.fixture
def db(database, monkeypatch):
    monkeypatch.chdir(ROOT)
    with explorer.open(database.location) as opened:
        yield opened


def named(factory):
    return {"graph": f"{factory.__module__}:{factory.__name__}", "idle": 0}


def test_attributes_are_named_as_the_json_keys(database, db, cli):
    zoo.approval(database.saver).invoke({"topic": "x"}, config(api_key="sk-123456789"))
    [listed], [thread] = cli.json("threads", database.location), db.threads(status="interrupted")
    assert {key: getattr(thread, key) for key in listed} == listed
    shown, step = cli.json("show", database.location, "t"), thread.head
    plain = ["checkpoint_id", "parent_checkpoint_id", "step", "source", "created_at", "seconds", "next", "values"]
    assert {key: getattr(step, key) for key in plain} == {key: shown[key] for key in plain}
    assert all(hasattr(step, key) for key in shown)
    assert all(hasattr(step.tasks[0], key) for key in shown["tasks"][0])
    assert (str(step.metadata["api_key"]), step.revealed().metadata["api_key"]) == ("‹masked›", "sk-123456789")


def test_a_thread_is_answered_forked_and_restored(database, db):
    graph = zoo.approval(database.saver)
    graph.invoke({"topic": "x"}, config())
    thread = db.thread("t")
    plan = thread.resume(answer=None, **named(zoo.approval))
    assert ([task.name for task in plan.rehearsal.tasks], thread.status) == (["approve"], "interrupted")
    assert (plan.run().status, thread.status) == ("done", "done")
    done = graph.get_state(config()).values
    assert thread.fork(set={"topic": "42"}, remove="log[0]", **named(zoo.approval)).run().status == "stored"
    assert [(found.path, found.kind) for found in thread.history().diff(thread.head)] == [
        (("topic",), "changed"),
        (("log", 0), "removed"),
    ]
    assert next(thread.history().blame("topic")).nodes == ["edit"]
    asked = next(step for step in thread.history() if step.next == ["approve"])
    thread.replay(asked, answer="no", **named(zoo.approval)).run()
    assert thread.head.values["log"] == ["draft", "approve='no'", "ship"]
    thread.restore(**named(zoo.approval)).run()
    assert graph.get_state(config()).values == {"topic": "42", "log": done["log"][1:]}


def test_a_plan_that_is_dropped_or_left_open_leaves_no_process(sqlite_database, monkeypatch):
    monkeypatch.chdir(ROOT)
    graphs.line(sqlite_database.saver).invoke({"topic": "x"}, config(), interrupt_before=["b"])
    before = set(psutil.Process().children())
    with explorer.open(sqlite_database.location) as db:
        db.thread("t").resume(**named(graphs.line))
        gc.collect()
        assert set(psutil.Process().children()) == before
        kept = db.thread("t").resume(**named(graphs.line))
        assert set(psutil.Process().children()) > before
    assert set(psutil.Process().children()) == before
    with pytest.raises(errors.Cancelled):
        kept.run()


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda db: db.thread("nothing"), errors.NotFound, "`Database.threads` lists them"),
        (lambda db: db.threads(status="stuck"), errors.BadInput, "failed, interrupted"),
        (lambda db: db.thread("t").history().find("zz"), errors.NotFound, "no checkpoint 'zz'"),
        (lambda db: db.thread("t").resume(), errors.ThreadBusy, "pass idle=0"),
        (lambda db: db.thread("t").resume(graph=object()), errors.BadInput, "Name the graph as text"),
        (lambda db: db.thread("t").resume(answer={1}), errors.BadInput, "plain JSON"),
        (lambda db: db.thread("t").resume(**named(zoo.router)), errors.SetupProblem, "that one as graph="),
        (lambda db: db.thread("t").fork(set={"nope": 1}, **named(graphs.line)), errors.Rejected, "no key 'nope'"),
    ],
)
def test_errors_have_a_type_and_name_no_option(sqlite_database, monkeypatch, call, kind, words):
    monkeypatch.chdir(ROOT)
    graphs.line(sqlite_database.saver).invoke({"topic": "x"}, config(), interrupt_before=["b"])
    with explorer.open(sqlite_database.location) as db, pytest.raises(kind) as raised:
        call(db)
    assert (words in str(raised.value), " --" in str(raised.value)) == (True, False)


def test_a_live_checkpointer():
    saver = InMemorySaver()
    zoo.approval(saver).invoke({"topic": "x"}, config())
    with explorer.open(saver) as db:
        assert [(thread.status, thread.node) for thread in db.threads()] == [("interrupted", "approve")]
        with pytest.raises(errors.Unsupported):
            db.thread("t").resume(answer=1)


@pytest.mark.parametrize("release", ["0.2.60", "0.6.11", "1.3.6"])
def test_no_answer_depends_on_what_was_loaded_before(tmp_path, monkeypatch, release):
    with explorer.open(shutil.copy(ROOT / f"tests/data/zoo/langgraph-{release}.db", tmp_path)) as db:
        whole = {thread: list(map(step_document, thread.history().load())) for thread in db.threads()}
        monkeypatch.setattr(timeline, "_FIRST_PAGE", 1)
        monkeypatch.setattr(timeline, "_PAGE", 2)
        for thread, documents in whole.items():
            assert [step_document(step) for step in thread.history()] == documents
            for document in random.Random(0).sample(documents, min(len(documents), 4)):
                assert step_document(thread.history().find(document["checkpoint_id"])) == document


def test_a_program_with_threads_reads_on_several_cores_without_a_fork(sqlite_database, monkeypatch, cli):
    graph = zoo.linear(sqlite_database.saver)
    for number in range(9):
        graph.invoke({"topic": f"needle {number}"}, config(f"t{number}"))
    expected = [hit["thread_id"] for hit in cli.json("search", sqlite_database.location, "needle")]
    monkeypatch.setattr(parallel, "PROCESSES", 2)
    monkeypatch.setattr("explorer.api.search.batches", lambda keys: [keys[:3], keys[3:6], keys[6:]])
    monkeypatch.setattr("os.fork", lambda: pytest.fail("forked"))
    found = []
    with explorer.open(sqlite_database.location) as db:
        monkeypatch.setattr(type(db.store), "scan", lambda *_: pytest.fail("read in this process"))
        reader = threading.Thread(target=lambda: found.extend(hit.thread_id for hit in db.search("needle")))
        reader.start()
        reader.join()
    assert found == expected != []


def test_importing_the_library_imports_neither_langgraph_nor_textual():
    script = "import explorer, json, sys; explorer.open; explorer.Plan; print(json.dumps(list(sys.modules)))"
    modules = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"langgraph", "textual"} & set(modules)
