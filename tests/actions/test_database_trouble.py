"""A database that is locked, full, short of rights or impatient, and a reader that goes away."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from langgraph.graph import START, StateGraph

from explorer.runner.actions import Resume
from explorer.runner.events import Printed, TaskStarted
from explorer.worker.errors import Refused
from explorer.worker.saving.sqlite import Sqlite
from tests.actions import graphs
from tests.actions.portable import Log
from tests.support.databases import config


def test_a_locked_file_is_named_as_such(local_app):
    app = local_app.start(graphs.line, fail=True)
    with closing(sqlite3.connect(app.location, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "checkpoints.db cannot be written: another connection has locked it" in app.refused("resume")


def test_a_full_disk_is_named_as_such(sqlite_database):
    with closing(Sqlite(sqlite_database.location)) as database:
        database.prove_writable("t")
        database.query("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk
        with (
            pytest.raises(Refused, match=r"checkpoints\.db cannot be written: its disk is full"),
            database.transaction(),
        ):
            database.query(
                "INSERT INTO checkpoints (thread_id, checkpoint_id, checkpoint) VALUES (1, 1, zeroblob(1e6))"
            )


def test_neither_a_rehearsal_nor_a_run_leaves_files_beside_a_file_at_rest(local_app, tmp_path):
    app = local_app.start(graphs.line, fail=True)
    app.database.connection.close()
    before = Path(app.location).read_bytes()
    assert app.cli(*app.arguments("fork", "--set", "topic=y", "--run", "--dry-run")).exit_code == 0
    assert ([path.name for path in tmp_path.iterdir()], Path(app.location).read_bytes()) == (["checkpoints.db"], before)
    assert app.do("resume")["status"] == "done"
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoints.db"]


def slow(checkpointer=None):
    builder = StateGraph(Log).add_sequence([(name, lambda _, name=name: _slowly(name)) for name in "abc"])
    return builder.add_edge(START, "a").compile(checkpointer)


def _slowly(name):
    time.sleep(0.5 if name != "a" else 0)
    return {"log": [name]}


def test_a_server_that_ends_idle_sessions_fails_no_run(make_app, postgres_database):
    app = make_app(postgres_database).use(slow)
    app.graph.invoke({"log": []}, config(), interrupt_before=["b"])
    app.location += "&options=-cidle_session_timeout%3D300"
    with app.session(Resume("t")) as session:
        session.rehearse()
        time.sleep(0.5)  # the user reads the rehearsal
        *_, outcome = session.run()
    assert (outcome.status, app.values()["log"]) == ("done", ["a", "b", "c"])


@pytest.mark.parametrize("lacking", ["checkpoints", "checkpoint_writes"])
def test_a_missing_right_to_update_is_found_before_a_node_runs(make_app, postgres_database, lacking):
    app, role = make_app(postgres_database).start(graphs.line, fail=True), f"{postgres_database.name}_writer"
    app.database.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'hunter22'")
    app.database.execute(f"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {role}")
    app.database.execute(f"REVOKE UPDATE ON {lacking} FROM {role}")
    app.location = postgres_database.server.url(postgres_database.name, f"{role}:hunter22")
    message = app.refused("resume")
    assert f"permission denied for table {lacking}" in message
    assert f"GRANT UPDATE ON {lacking} TO {role};" in message


def test_a_locked_table_is_named_before_a_node_runs(make_app, postgres_database):
    app = make_app(postgres_database).start(graphs.line, fail=True)
    with psycopg.connect(app.location) as other:
        other.execute("LOCK TABLE checkpoints IN SHARE MODE")  # as CREATE INDEX does
        assert "another connection has locked it" in app.refused("resume")


@pytest.mark.parametrize(("mode", "is_cancelled"), [("SHARE", False), ("SHARE", True), ("ACCESS EXCLUSIVE", True)])
def test_a_lock_that_is_taken_during_the_run_is_named_and_waited_for(make_app, postgres_database, mode, is_cancelled):
    app = make_app(postgres_database).use(slow)
    app.graph.invoke({"log": []}, config(), interrupt_before=["b"])
    with psycopg.connect(app.location) as other, app.session(Resume("t")) as session:
        session.rehearse()
        for event in session.run():
            if isinstance(event, TaskStarted) and event.name == "b":
                other.execute(f"LOCK TABLE checkpoint_writes IN {mode} MODE")
            elif isinstance(event, Printed) and "has locked" in event.text:
                session.cancel() if is_cancelled else other.rollback()
    if is_cancelled:
        assert (event.status, "has locked it" in event.error, app.state().tasks[0].error) == ("failed", True, None)
    else:
        assert (event.status, app.values()["log"]) == ("done", ["a", "b", "c"])


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_goes_away_does_not_stop_the_run(local_app, options):
    app = local_app.use(slow)
    app.graph.invoke({"log": []}, config(), interrupt_before=["b"])
    command = [sys.executable, "-m", "explorer", *app.arguments("resume", "--yes", *options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.stdout.close()
    assert (process.returncode, app.values()["log"]) == (0, ["a", "b", "c"])
