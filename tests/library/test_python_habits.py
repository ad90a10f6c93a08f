"""What a Python programmer tries without looking it up: slices, `in`, `==`, `break`, and slips in arguments."""

import asyncio
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

import explorer
from explorer import errors
from explorer.api.events import TaskStarted
from explorer.housekeeping.savers import copy_to_sqlite
from tests.support.databases import config

GRAPH = {"graph": f"{__name__}:two_steps", "idle": 0}


def slow(state):
    time.sleep(0.5)
    return {"messages": [("ai", "slow")]}


def last(state):
    return {"messages": [("ai", "last")]}


def two_steps(checkpointer=None):
    return StateGraph(MessagesState).add_sequence([slow, last]).add_edge(START, "slow").compile(checkpointer)


@pytest.fixture
def db(sqlite_database, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    for thread_id in "abc":
        two_steps(sqlite_database.saver).invoke({"messages": []}, config(thread_id), interrupt_before=["slow"])
    with explorer.open(sqlite_database.location) as opened:
        yield opened


def test_a_history_is_a_sequence(db):
    history, again = db.thread("a").history(), db.thread("a").history()
    assert [step.step for step in history[::-1]] == [-1, 0]
    assert (again[0] in history, db.thread("b").head in history, history.index(again[1])) == (True, False, 1)
    assert (history[0] == again[0], history[0] == again[1], len({*history, *again})) == (True, False, 2)
    assert history.turn_near(history[0]) == history.turn_near(history[0], later=False)


def test_threads_compare_and_serve_as_ids(db):
    assert set(db.threads()) - {db.thread("a"), db.thread("c")} == {db.thread("b")}
    assert db.thread(db.thread("a")).thread_id == "a"
    assert db.threads(ids=db.threads(limit=2)) == [db.thread("c"), db.thread("b")]
    assert db.prune("0s", ids=[db.thread("a")]).kept == {"pending": 1}


def test_leaving_a_stream_keeps_the_work_of_the_running_node(db):
    thread = db.thread("a")
    for event in thread.resume(**GRAPH).stream():
        if isinstance(event, TaskStarted):
            break
    assert [message["content"] for message in thread.head.values["messages"]][:1] == ["slow"]


def test_leaving_a_batch_starts_no_more_threads(db):
    for _ in db.resume_all(jobs=1, **GRAPH).stream():
        break
    assert (db.thread("c").status, db.thread("a").next) == ("done", ["slow"])


@pytest.mark.parametrize(
    "make", [lambda db: db.thread("a").resume(**GRAPH), lambda db: db.resume_all(ids="a", **GRAPH)]
)
def test_a_second_run_does_not_claim_that_nothing_was_written(db, make):
    plan = make(db)
    plan.run()
    with pytest.raises(errors.BadInput, match="runs only once"):
        plan.run()
    assert db.thread("a").status == "done"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda db: db.prune(30), "30 is not a duration"),
        (lambda db: db.threads(older_than=30), "30 is not a duration"),
        (lambda db: db.threads(since=datetime(2025, 1, 1)), "is not a duration"),
        (lambda db: db.thread("a").resume(idle=timedelta(days=-1)), "is not a duration"),
        (lambda db: db.threads(where="user_id=42"), "where is a dict"),
        (lambda db: db.thread("a").resume(config="user=42"), "config must be a dict"),
        (lambda db: db.thread("a").resume(context="user=42"), "context must be a dict"),
        (lambda db: db.thread("a").replay(2), "2 is not a checkpoint"),
        (lambda db: db.resume_all(jobs=0), "jobs must be"),
    ],
)
def test_a_slip_is_refused_by_name(db, call, words):
    with pytest.raises(errors.BadInput, match=words):
        call(db)


def test_a_remedy_is_worded_for_a_program(db):
    with pytest.raises(errors.NotFound, match=r"no other branch\. Pass the checkpoint"):
        db.thread("a").restore()


def test_a_copy_inside_the_savers_own_loop_is_refused(tmp_path):
    async def copy():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            copy_to_sqlite(saver, tmp_path / "copy.db")

    with pytest.raises(errors.Unsupported, match="to_thread"):
        asyncio.run(copy())
    assert not list(tmp_path.iterdir())
