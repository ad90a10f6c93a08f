import json
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

import explorer
from explorer.errors import BadInput
from explorer.history import times
from explorer.housekeeping.delete import wiping
from explorer.storage import maintenance
from tests.housekeeping.graphs import run, with_subgraphs, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import See, Type, drive, explorer_on


def rows(database):
    """The number of rows of each thread, in all tables."""
    others = ["writes"] if "://" not in database.location else ["checkpoint_writes", "checkpoint_blobs"]
    every = " UNION ALL ".join(f"SELECT thread_id FROM {table}" for table in ["checkpoints", *others])
    return dict(database.execute(f"SELECT thread_id, count(*) FROM ({every}) found GROUP BY 1"))


def on_disk(database):
    path = Path(database.location)
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


@pytest.fixture
def db(database):
    with explorer.open(database.location) as opened:
        yield opened


def test_a_users_threads_go_with_their_subgraphs(cli, database):
    graph = with_subgraphs(database.saver)
    for thread_id, user in (("t", "user-17"), ("u", "user-17"), ("v", "user-99"), ("edited", "user-17")):
        graph.invoke({"title": ""}, config(thread_id, user_id=user))
    graph.invoke({"title": ""}, config("edited"))
    before, command = rows(database), ("delete", database.location, "--where", "user_id=user-17")
    assert "Deletes 2 threads" in cli(*command, "--dry-run").stdout
    assert "--yes" in cli.refusal(*command)
    assert rows(database) == before
    document = cli.json(*command, "--yes")
    assert (document["deleted"]["threads"], document["plan"]["matched_earlier"]) == (["t", "u"], ["edited"])
    assert rows(database) == {name: before[name] for name in ("v", "edited")}


def test_it_must_be_told_which_threads(cli, database, db):
    run(worker(database.saver))
    assert "Name the threads" in cli.refusal("delete", database.location, "--yes")
    assert "nope" in cli.refusal("delete", database.location, "nope", "--yes")
    with pytest.raises(BadInput):
        db.delete(where={})
    assert db.delete(ids=[]).threads == db.delete(ids="t", status="failed").threads == []
    assert cli.json("delete", database.location, "t", "nope", "--yes")["plan"]["missing"] == ["nope"]
    assert rows(database) == {}


def test_old_threads_and_leftover_rows_go_by_age_or_id(cli, database, monkeypatch):
    zoo.breakpoint_before(database.saver).invoke({"log": []}, config("abandoned"))
    for thread_id in ("old", "left", "named"):
        run(worker(database.saver), thread_id)
    database.execute("DELETE FROM checkpoints WHERE thread_id IN ('left', 'named')")
    cli.json("delete", database.location, "named", "--yes")
    assert cli.json("delete", database.location, "--older-than", "30d", "--yes")["deleted"] is None
    assert set(rows(database)) == {"abandoned", "old", "left"}
    later = times.now() + timedelta(31)
    monkeypatch.setattr(times, "now", lambda: later)
    cli.json("delete", database.location, "--older-than", "30d", "--yes")
    assert rows(database) == {}


def test_a_thread_that_may_be_running_or_has_moved_stays(cli, database, db):
    zoo.breakpoint_before(database.saver).invoke({"log": []}, config("pending"))
    result = cli("delete", database.location, "pending", "--yes", "--json")
    assert (result.exit_code, json.loads(result.stdout)["plan"]["running"]) == (1, ["pending"])
    run(worker(database.saver))
    plan = db.delete(ids=["t", "pending"], idle="0")
    run(worker(database.saver))
    before, deleted = rows(database), plan.run()
    assert (deleted.threads, deleted.moved, deleted.is_complete) == (["pending"], ["t"], False)
    assert rows(database) == {"t": before["t"]}


def test_no_byte_remains_in_the_file_or_its_wal(cli, sqlite_database):
    sqlite_database.execute("PRAGMA secure_delete = OFF")
    for number in range(8):
        worker(sqlite_database.saver, item="pin-0000" * 900).invoke({"log": []}, config(openai_api_key="sk-made-up-12"))
        run(worker(sqlite_database.saver), f"other-{number}")
    sqlite_database.execute("DELETE FROM writes WHERE thread_id = 't'")  # leaves copies in free pages
    assert b"sk-made-up" in on_disk(sqlite_database)
    assert "no longer in the file" in cli("delete", sqlite_database.location, "t", "--yes").stdout
    assert b"sk-made-up" not in on_disk(sqlite_database)
    assert b"pin-0000" not in on_disk(sqlite_database)


def test_it_says_why_bytes_remain(cli, sqlite_database, monkeypatch):
    location = sqlite_database.location
    for thread_id in "abc":
        run(worker(sqlite_database.saver, item=f"pin-of-{thread_id}"), thread_id)
    with closing(sqlite3.connect(location)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM checkpoints").fetchall()
        assert "middle of a read" in cli.json("delete", location, "a", "--yes")["deleted"]["bytes_remain"]
    monkeypatch.setattr(wiping, "QUICK_BYTES", 0)
    assert "would block the application" in cli("delete", location, "b", "--yes").stdout
    cli.json("prune", location, "--vacuum", "--yes")
    assert [name for name in "abc" if f"pin-of-{name}".encode() in on_disk(sqlite_database)] == ["c"]
    assert len(cli.json("history", location, "c")) == 5


_KILLED = """
import os, sys, explorer
from explorer.housekeeping.delete import plan
plan.BYTES_AT_ONCE = 1
explorer.open(sys.argv[1]).delete(status="done").run(lambda done, _: done and os.kill(os.getpid(), 9))
"""


def test_a_kill_leaves_threads_whole_and_a_live_writer_goes_on(cli, database):
    graph = worker(database.saver)
    for thread_id in "abc":
        run(graph, thread_id)
    before = rows(database)
    assert subprocess.run([sys.executable, "-c", _KILLED, database.location]).returncode == -signal.SIGKILL
    assert rows(database) == {name: before[name] for name in "bc"}
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [graph.invoke({"log": []}, config("live")) for _ in range(15)])
        cli.json("delete", database.location, *"abc", "--yes")
        assert len(writing.result()[-1]["log"]) == 45
    assert set(rows(database)) == {"live"}


def test_the_palette_deletes_the_selected_or_the_filtered(sqlite_database):
    for thread_id in ("keep", "spam-1", "spam-2", "newest"):
        run(worker(sqlite_database.saver), thread_id)

    def palette(name):
        return ["ctrl+p", Type(name), See("Erase"), "enter", See("y delete"), "enter", See("y delete"), "y"]

    script = [*palette("delete this thread"), See("Deleted 1 thread"), "escape"]
    drive(explorer_on(sqlite_database.location), *script)
    script = ["/", Type("spam"), "enter", *palette("delete filtered threads"), See("Deleted 2 threads")]
    drive(explorer_on(sqlite_database.location), *script)
    assert set(rows(sqlite_database)) == {"keep"}


_KILLED_IN_STEPS = """
import os, sys, explorer
from explorer.storage import maintenance
from explorer.storage.sqlite import eraser
maintenance.HUGE_WEIGHT, eraser._STEP_BYTES = 0, 1
transaction, left = eraser.SqliteEraser._transaction, iter(range(int(sys.argv[2])))
def dying(self):
    return os.kill(os.getpid(), 9) if next(left, None) is None else transaction(self)
eraser.SqliteEraser._transaction = dying
explorer.open(sys.argv[1]).delete(ids=["t"]).run()
"""


@pytest.mark.parametrize("transactions", [1, 3, 8])
def test_a_huge_thread_goes_in_steps_and_half_of_it_never_looks_whole(cli, sqlite_database, transactions):
    graph, location = worker(sqlite_database.saver), sqlite_database.location
    graph.invoke({"log": []}, config(user="ada"))
    run(graph, "other")
    before = rows(sqlite_database)
    killed = subprocess.run([sys.executable, "-c", _KILLED_IN_STEPS, location, str(transactions)])
    assert killed.returncode == -signal.SIGKILL and 0 < rows(sqlite_database)["t"] <= before["t"] - transactions + 1
    with pytest.raises(NotImplementedError, match="partly deleted"):
        graph.invoke({"log": []}, config())
    [half] = cli.json("threads", location, "--status", "unknown")
    assert "run forge-explorer delete again" in half["error"]
    assert cli.json("delete", location, "--where", "user=ada", "--yes")["deleted"]["threads"] == ["t"]
    assert rows(sqlite_database) == {"other": before["other"]}


def test_a_huge_thread_that_has_moved_or_that_a_trigger_keeps_stays_whole(sqlite_database, monkeypatch):
    monkeypatch.setattr(maintenance, "HUGE_WEIGHT", 0)
    run(graph := worker(sqlite_database.saver))
    with explorer.open(sqlite_database.location) as db:
        plan = db.delete(ids=["t"])
        run(graph)
        assert plan.run().moved == ["t"]
        sqlite_database.execute("CREATE TRIGGER kept BEFORE DELETE ON writes BEGIN SELECT RAISE(IGNORE); END")
        assert db.delete(ids=["t"]).run().protected == ["t"]
        assert len(list(graph.get_state_history(config()))) == 10
        sqlite_database.execute("DROP TRIGGER kept")
        assert db.delete(ids=["t"]).run().is_complete and rows(sqlite_database) == {}
