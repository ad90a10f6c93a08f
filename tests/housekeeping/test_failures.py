"""Policies, lost connections, locks and full disks: what is reported is what happened."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from explorer.housekeeping.prune import delete, plan
from explorer.storage.sqlite import writing
from tests.housekeeping.graphs import run, worker

TABLES = ("checkpoints", "checkpoint_writes", "checkpoint_blobs")
NOW = ("--older-than", "0", "--yes")


def rows(database, thread_id):
    return [database.execute(f"SELECT count(*) FROM {t} WHERE thread_id = ?", thread_id)[0][0] for t in TABLES]


@pytest.mark.parametrize("table", TABLES)
def test_rows_that_a_policy_keeps_are_not_reported_as_deleted(cli, postgres_database, table):
    database, role = postgres_database, f"pruner_{postgres_database.name}"
    for thread_id in ("mine", "theirs"):
        run(worker(database.saver), thread_id)
    if table == "checkpoint_blobs":
        cli.json("prune", database.location, *NOW)
    database.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'x'")
    database.execute(f"GRANT SELECT, DELETE ON {', '.join(TABLES)} TO {role}")
    database.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
    database.execute(f"CREATE POLICY seeing ON {table} FOR SELECT USING (true)")
    database.execute(f"CREATE POLICY deleting ON {table} FOR DELETE USING (thread_id = 'mine')")
    url, before = database.server.url(database.name, f"{role}:x"), rows(database, "theirs")
    size = cli.json("size", url)["bytes"]

    result = cli("prune", url, *NOW, "--json")
    pruned = json.loads(result.stdout)["pruned"]
    assert (result.exit_code, pruned["threads"], pruned["protected"]) == (1, 1, ["theirs"])
    assert pruned["bytes"] == size - cli.json("size", url)["bytes"] > 0
    assert rows(database, "theirs") == before
    assert "kept the rows of 1 thread: theirs. Row-level security" in cli("prune", url, *NOW).stdout


@pytest.mark.parametrize(
    ("left", "timing", "status", "said"),
    [
        (4, "IMMEDIATE", 2, "was lost"),
        (2, "IMMEDIATE", 1, "Deleted 2 checkpoints"),
        (4, "DEFERRED", 1, "may have deleted more"),
    ],
)
def test_a_lost_connection_is_a_refusal_only_if_nothing_went(
    cli, postgres_database, monkeypatch, left, timing, status, said
):
    """The server ends the connection when so many checkpoints are left: at once, or during the commit."""
    run(worker(postgres_database.saver))
    postgres_database.execute(f"""
        CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF (SELECT count(*) FROM checkpoints) = {left} THEN
                PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5);
            END IF;
            RETURN NULL;
        END $$""")
    postgres_database.execute(f"""
        CREATE CONSTRAINT TRIGGER hang_up AFTER DELETE ON checkpoints DEFERRABLE INITIALLY {timing}
        FOR EACH ROW EXECUTE FUNCTION hang_up()""")
    monkeypatch.setattr(delete, "BYTES_AT_ONCE", 1)
    result = cli("prune", postgres_database.location, *NOW)
    assert result.exit_code == status and said in result.output and "was lost" in result.output
    assert rows(postgres_database, "t")[0] == left + 1


def test_a_locked_file_is_named_as_the_cause(cli, sqlite_database, monkeypatch):
    monkeypatch.setattr(writing, "_WAIT_SECONDS", 0.05)
    run(worker(sqlite_database.saver))
    sqlite_database.connection.execute("BEGIN IMMEDIATE")
    for options in (NOW, ("--older-than", "1y", "--yes", "--vacuum")):
        assert "another connection has locked it" in cli.refusal("prune", sqlite_database.location, *options)


def test_an_export_from_a_locked_file_names_the_cause(cli, sqlite_database, tmp_path):
    run(worker(sqlite_database.saver))
    sqlite_database.execute("PRAGMA journal_mode = DELETE")
    sqlite_database.connection.execute("BEGIN EXCLUSIVE")
    sqlite_database.connection.execute("DELETE FROM writes")
    assert "another connection has locked it" in cli.refusal("export", sqlite_database.location, "t", tmp_path / "out")


def test_a_vacuum_that_fails_after_the_deleting_is_no_refusal(cli, sqlite_database, monkeypatch):
    run(worker(sqlite_database.saver))
    monkeypatch.setattr(writing, "_WAIT_SECONDS", 0.05)
    prune = plan.delete_rows

    def prune_and_lock(*arguments):
        pruned = prune(*arguments)
        sqlite_database.connection.execute("BEGIN IMMEDIATE")
        return pruned

    monkeypatch.setattr(plan, "delete_rows", prune_and_lock)
    result = cli("prune", sqlite_database.location, *NOW, "--vacuum", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["pruned"]["checkpoints"]) == (1, 4)
    assert "another connection has locked it" in document["vacuum_error"]


@pytest.mark.parametrize("command", ["prune a.db --older-than 0 --yes", "export a.db t out.db"])
def test_a_full_disk_is_named_as_the_cause(sqlite_database, tmp_path, command):
    disk = tmp_path / "disk"
    disk.mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", disk, "--chdir", disk]
    if not shutil.which("bwrap") or subprocess.run([*small_disk, "true"]).returncode:
        pytest.skip("It takes bubblewrap to make a small disk.")
    run(worker(sqlite_database.saver, 3, "y" * 10_000))
    with closing(sqlite3.connect(tmp_path / "a.db")) as copy:
        sqlite_database.connection.backup(copy)
    script = f'cp ../a.db .; cat /dev/zero > filler 2>/dev/null; "$0" -m explorer {command}'
    result = subprocess.run([*small_disk, "sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert result.returncode == 2 and "full" in result.stderr.splitlines()[-1], result.stderr
    assert "database or disk" not in result.stderr
