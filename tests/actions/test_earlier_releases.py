"""Threads that earlier releases of LangGraph wrote."""

import shutil
from pathlib import Path

import pytest

from tests.support import zoo_graphs as zoo
from tests.support.databases import SqliteDatabase, config

RECORDED = Path(__file__).parents[1] / "data/zoo"
MERGED = ["plan", "a.py", "b.py", "c.py", "merge"]


def ended_with(location, factory, thread):
    """The values as today's LangGraph reads them, once nothing is left to run."""
    with SqliteDatabase(location) as database:
        state = factory(database.saver).get_state(config(thread))
    assert not state.tasks
    return state.values


@pytest.mark.parametrize("release", ["0.2.60", "0.3.34", "0.6.11", "1.0.5"])
def test_stuck_threads_go_on(local_app, tmp_path, release):
    app = local_app
    app.location = shutil.copy(RECORDED / f"langgraph-{release}.db", tmp_path)
    app.use(zoo.fan_out).do("resume", thread="fan-out-killed")
    assert app.ran() == ["edit:c.py", "merge"]
    app.do("fork", "--set", "topic=y", "--run", "--new-thread", "copy", thread="fan-out-failed")
    assert app.ran() == ["edit:c.py", "merge"]
    app.use(zoo.approval).do("resume", "--answer", "yes", thread="approval-waiting")
    assert app.ran() == ["approve", "ship"]

    assert ended_with(app.location, zoo.fan_out, "fan-out-killed") == {"topic": "demo", "log": MERGED}
    assert ended_with(app.location, zoo.fan_out, "copy") == {"topic": "y", "log": MERGED}
    approved = {"topic": "demo", "log": ["draft", "approve='yes'", "ship"]}
    assert ended_with(app.location, zoo.approval, "approval-waiting") == approved
