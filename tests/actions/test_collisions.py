"""The application works on the same thread: before, during or after our run."""

import operator
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from explorer.errors import Refusal
from explorer.runner.actions import Resume
from explorer.runner.events import Outcome, TaskStarted
from explorer.runner.writers import has_other_writer
from tests.actions import graphs
from tests.support.databases import config
from tests.support.zoo_graphs import _ran


class Chat(TypedDict, total=False):
    log: Annotated[list, operator.add]
    gate: str


class DeltaChat(TypedDict, total=False):
    log: Annotated[list, DeltaChannel(lambda old, writes: [*(old or []), *(item for w in writes for item in w)])]
    gate: str


def _slow(state):
    """In a worker, it waits until the test opens the gate."""
    if "ZOO_LOG" in os.environ:
        deadline = time.monotonic() + 30
        while not Path(state["gate"]).exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    return {"log": [f"re: {state['log'][-1]}"]}


def _chat(schema, checkpointer):
    builder = StateGraph(schema).add_node("first", lambda _: None)
    builder.add_node("bot", lambda state: _slow(state)).add_node("after", lambda _: _ran("after"))
    return builder.add_edge(START, "first").add_edge("first", "bot").add_edge("bot", "after").compile(checkpointer)


def chat(checkpointer=None):
    return _chat(Chat, checkpointer)


def delta_chat(checkpointer=None):
    return _chat(DeltaChat, checkpointer)


def nested_chat(checkpointer=None):
    return StateGraph(Chat).add_node("inner", chat()).add_edge(START, "inner").compile(checkpointer)


def asks_beside_work(checkpointer=None):
    builder = StateGraph(Chat).add_node("asks", lambda _: {"log": [interrupt("ok?")]}).add_node("works", lambda _: None)
    return builder.add_edge(START, "asks").add_edge(START, "works").compile(checkpointer)


def run_beside(app, tmp_path, meanwhile):
    """Resumes the thread, and calls `meanwhile` while our run is inside the node `bot`."""
    with app.session(Resume("t")) as session:
        session.rehearse()
        for event in session.run():
            if isinstance(event, TaskStarted) and event.name.endswith("bot"):
                meanwhile()
                (tmp_path / "gate").touch()
    assert isinstance(event, Outcome)
    return event


def start_chat(app, factory, tmp_path):
    given = {"log": ["pizza"], "gate": str(tmp_path / "gate")}
    app.use(factory).graph.invoke(given, config(), interrupt_before="*")
    return app


@pytest.mark.parametrize("factory", [chat, delta_chat, nested_chat])
def test_a_turn_that_the_application_stores_during_our_run_stays_the_head(app, tmp_path, factory):
    theirs = []

    def new_turn():
        app.invoke({"log": ["cancel"]})
        theirs.extend((app.head, app.values()["log"]))

    outcome = run_beside(start_chat(app, factory, tmp_path), tmp_path, new_turn)
    assert (outcome.status, outcome.ok, outcome.checkpoint_id) == ("collided", False, theirs[0])
    assert [app.head, app.values()["log"]] == theirs
    assert "re: pizza" not in theirs[1]
    assert app.ran() == []


def test_a_turn_whose_id_is_lower_than_ours_still_ends_as_the_head(app, tmp_path, monkeypatch):
    """The application read the thread before our first checkpoint, and its clock is behind ours."""
    old = start_chat(app, chat, tmp_path).state().config
    then = time.time_ns()

    def late_edit():
        with monkeypatch.context() as patch:
            patch.setattr(checkpoint_ids.time, "time_ns", lambda: then)
            app.graph.update_state(old, {"log": ["cancel"]}, "after")

    assert run_beside(app, tmp_path, late_edit).status == "collided"
    assert app.values()["log"] == ["pizza", "cancel"]


def test_a_thread_that_is_deleted_during_our_run_does_not_come_back(app, tmp_path):
    outcome = run_beside(start_chat(app, chat, tmp_path), tmp_path, lambda: app.saver.delete_thread("t"))
    assert (outcome.status, app.rows()) == ("collided", [])


@pytest.fixture
def live(app):
    """A pending thread, just written by an application that is still connected."""
    app.use(graphs.line).graph.invoke({"topic": "x"}, config(), interrupt_before=["b"])
    app.idle = "10m"
    return app


def test_every_action_on_a_thread_that_may_be_running_is_refused(live):
    first = live.before("a")
    for action in (["resume"], ["fork", "--set", "topic=y"], ["replay", first], ["restore", first]):
        assert "may still be running it" in live.refused(*action)
    live.idle = "0"
    assert "last active" in live.words("resume")
    assert live.do("resume")["status"] == "done"


def test_a_thread_that_has_been_quiet_for_long_enough_runs(live):
    live.idle = "0.05s"
    time.sleep(0.1)
    assert live.do("resume")["status"] == "done"


@pytest.mark.parametrize("first", [["resume", "--step"], ["fork", "--set", "topic=y"]])
def test_a_head_that_the_explorer_left_is_taken_up_at_once(live, first):
    live.do(*first, "--idle", "0")
    live.ran()
    assert "could have taken it up" in live.words("resume")
    assert live.do("resume")["status"] == "done"


def test_a_failed_or_waiting_thread_is_not_taken_for_a_running_one(app):
    app.idle = "10m"
    assert app.start(graphs.line, fail=True).do("resume")["status"] == "done"
    assert app.start(asks_beside_work, thread="u").do("resume", "--answer", "1", thread="u")["status"] == "done"


def test_a_question_beside_an_unfinished_sibling_may_be_running(app):
    app.start(asks_beside_work).idle = "10m"
    table = "writes" if "://" not in app.location else "checkpoint_writes"
    app.database.execute(f"DELETE FROM {table} WHERE channel = '__no_writes__'")
    assert "may still be running it" in app.refused("resume", "--answer", "1")


def test_a_failed_subgraph_that_the_application_has_taken_up_may_be_running(app, tmp_path):
    app.use(nested_chat).idle = "10m"
    with pytest.raises(IndexError):
        app.invoke({"log": [], "gate": ""})
    assert app.words("resume")
    inner = app.state().tasks[0].state.config
    app.graph.update_state(inner, {"log": ["mended"]}, "first")
    assert "may still be running it" in app.refused("resume")


_charging, _charged = threading.Event(), threading.Event()


def approvals(checkpointer=None):
    def charge(_):
        answers = []
        for question in ("Order?", "Charge?"):
            answers.append(interrupt(question))
            if answers[-1] == "slowly" and "ZOO_LOG" not in os.environ and not _charged.is_set():
                _charging.set()
                _charged.wait(30)
        return {"log": answers}

    return StateGraph(Chat).add_node(charge).add_edge(START, "charge").compile(checkpointer)


def nested_approvals(checkpointer=None):
    return StateGraph(Chat).add_node("inner", approvals()).add_edge(START, "inner").compile(checkpointer)


@contextmanager
def answering(app):
    """The application has taken an answer, and stays in that node."""
    _charging.clear(), _charged.clear()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(app.graph.invoke, Command(resume="slowly"), config())
        try:
            assert _charging.wait(30)
            time.sleep(0.2)  # LangGraph stores the answer in the background
            yield
        finally:
            _charged.set()
    running.result()


@pytest.mark.parametrize("earlier", [None, "by the application", "by the explorer"])
@pytest.mark.parametrize("factory", [approvals, nested_approvals])
def test_an_answer_that_the_application_is_working_on_is_refused_however_old_the_question(app, factory, earlier):
    app.start(factory).idle = "0.001s"
    if earlier == "by the application":
        app.invoke(Command(resume="yes"))
    elif earlier:
        app.do("resume", "--answer", "yes")
    assert "has given an answer" not in app.words("resume", "--answer", "ours")
    with answering(app):
        for action in (["resume", "--answer", "ours"], ["fork", "--set", "gate=x"]):
            assert "has given an answer in t and stored no result since" in app.refused(*action)
        assert "It may be running the thread now" in app.words("resume", "--answer", "ours", "--idle", "0")
    assert app.words("fork", "--set", "gate=x")


def test_a_repeated_answer_is_told_from_the_one_before(app):
    _charged.set()
    app.start(approvals).invoke(Command(resume="slowly"))
    app.idle = "10m"
    app.saver.put_writes(app.state().config, [("__resume__", "slowly")], "00000000-0000-0000-0000-000000000000")
    assert "has given an answer" in app.refused("resume", "--answer", "ours")


def test_an_answer_whose_application_is_gone_does_not_keep_us_off(local_app):
    app = local_app.start(approvals)
    app.saver.put_writes(app.state().config, [("__resume__", "yes")], "00000000-0000-0000-0000-000000000000")
    app.database.connection.close()
    app.idle = "10m"
    assert app.do("resume", "--answer", "ours")["status"] == "interrupted"


def test_a_recent_failure_may_be_under_retry(app):
    app.start(graphs.line, fail=True).idle = "10m"
    assert "may be retrying it" in app.words("resume")
    assert "may be retrying it" not in app.words("resume", "--idle", "0.001s")


def queued(checkpointer=None):
    builder = StateGraph(Chat).add_node("bot", _slow).add_node("later", lambda _: _ran("later"))
    return builder.add_edge(START, "bot").add_edge(START, "later").compile(checkpointer).with_config(max_concurrency=1)


@pytest.mark.parametrize(("factory", "finished"), [(chat, "bot"), (queued, "bot"), (queued, "later")])
def test_a_result_that_the_application_stores_stops_us_before_the_next_task(app, tmp_path, factory, finished):
    given = {"log": ["pizza"], "gate": str(tmp_path / "gate")}
    app.use(factory).graph.invoke(given, config(), interrupt_before=["bot"])
    head = app.state()
    [task] = (task for task in head.tasks if task.name == finished)
    outcome = run_beside(app, tmp_path, lambda: app.saver.put_writes(head.config, [("log", ["theirs"])], task.id))
    assert (outcome.status, app.ran(), app.head) == ("collided", [], head.config["configurable"]["checkpoint_id"])


@contextmanager
def holding_open(location, mode):
    """Another process has the file open. It is killed in the end, and so leaves the -wal file behind."""
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], uri=True); c.execute('select * from writes')"
    command = [sys.executable, "-uc", f"{script}; print(); input()", f"file:{location}?mode={mode}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.kill()


@pytest.mark.parametrize(("mode", "is_writer"), [("rw", True), ("ro", False)])
def test_only_a_writer_keeps_us_off_a_sqlite_file(local_app, mode, is_writer):
    app = local_app.use(graphs.line)
    app.graph.invoke({"topic": "x"}, config(), interrupt_before=["b"])
    app.database.connection.close()
    assert not has_other_writer(app.location)
    with holding_open(app.location, mode):
        assert has_other_writer(app.location) == is_writer
    app.idle = "10m"
    assert app.do("resume")["status"] == "done"


def test_a_writer_that_cannot_be_inspected_is_found_by_its_lock(local_app, monkeypatch):
    app = local_app.start(graphs.line)
    app.database.connection.close()
    monkeypatch.setattr("psutil.process_iter", list)  # as from inside another container
    with holding_open(app.location, "rw"):
        assert has_other_writer(app.location)
    assert not has_other_writer(app.location)


def test_an_application_that_starts_after_the_rehearsal_is_noticed(local_app):
    app = local_app.use(graphs.line)
    app.graph.invoke({"topic": "x"}, config(), interrupt_before=["b"])
    app.database.connection.close()
    with app.session(Resume("t"), idle=timedelta(minutes=10)) as session:
        session.rehearse()
        with type(app.database)(app.location), pytest.raises(Refusal, match="may still be running"):
            list(session.run())
    assert app.ran() == []


@pytest.mark.parametrize("action", [["resume"], ["fork", "--set", "topic=y"]])
def test_a_clock_that_is_behind_the_head_runs_no_node(app, monkeypatch, action):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint_ids, "_last_v6_timestamp", time.time_ns() // 100 + 0x01B21DD213814000 + 120 * 10**7)
        app.start(graphs.line, fail=True)
    assert "s behind the thread's last checkpoint" in app.refused(*action)
