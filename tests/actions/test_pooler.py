"""Behind PgBouncer in transaction mode, the explorer and the application take turns on the same sessions."""

import os
import shutil
import subprocess
import time

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from explorer.errors import Refusal
from explorer.runner.actions import Resume
from explorer.runner.events import Printed
from tests.actions import graphs

POOL = 2  # one session holds the thread's lock, and one does the work
IDLE_TIMEOUT = 2
SETTINGS = """
[databases]
* = host={folder} port=5432 user=postgres
[pgbouncer]
listen_port = 6432
unix_socket_dir = {folder}
auth_type = any
pool_mode = transaction
default_pool_size = {pool}
query_wait_timeout = 10
idle_transaction_timeout = {idle}
"""


@pytest.fixture
def pooled_app(make_app, postgres_database):
    if not (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed.")
    folder = postgres_database.server.folder
    (folder / "pgbouncer.ini").write_text(SETTINGS.format(folder=folder, pool=POOL, idle=IDLE_TIMEOUT))
    command, user = [program, "--quiet", folder / "pgbouncer.ini"], "postgres" if os.geteuid() == 0 else None
    with subprocess.Popen(command, user=user) as pooler:
        try:
            while not (folder / ".s.PGSQL.6432").exists():
                assert pooler.poll() is None
                time.sleep(0.01)
            app = make_app(postgres_database)
            app.location = app.location.replace("port=5432", "port=6432")
            with psycopg.connect(app.location, autocommit=True, prepare_threshold=None) as connection:
                app.saver = PostgresSaver(connection)
                yield app
        finally:
            pooler.kill()
            pooler.wait()
            (folder / ".s.PGSQL.6432").unlink(missing_ok=True)


def left_on_sessions(app):
    """Open transactions keep the clients apart, so each is given another session of the pool."""
    found = """SELECT current_setting('default_transaction_read_only'), (SELECT count(*) FROM pg_prepared_statements),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
    with psycopg.connect(app.location) as first, psycopg.connect(app.location) as second:
        return {client.execute(found).fetchone() for client in (first, second)}


def test_an_action_leaves_nothing_on_the_shared_sessions(pooled_app):
    app = pooled_app.start(graphs.line, fail=True)
    app.words("resume")
    assert left_on_sessions(app) == {("off", 0, 0)}
    assert app.do("fork", "--set", "topic=y", "--run")["status"] == "done"
    assert left_on_sessions(app) == {("off", 0, 0)}
    assert app.ran() == ["b", "c"]
    assert app.start(graphs.line, thread="other").values("other")["log"] == ["a", "b", "c"]


def test_the_lock_holds_through_a_long_node_and_ends_with_the_run(pooled_app, tmp_path):
    app = pooled_app.start(graphs.held, {"topic": str(tmp_path / "go")}, fail=True)
    with app.session(Resume("t")) as first:
        first.rehearse()
        events = first.run()
        next(event for event in events if isinstance(event, Printed))
        time.sleep(IDLE_TIMEOUT + 1)
        with app.session(Resume("t")) as second, pytest.raises(Refusal, match="Another explorer"):
            second.rehearse()
            next(second.run())
    (tmp_path / "go").touch()
    assert app.do("resume")["status"] == "done"
